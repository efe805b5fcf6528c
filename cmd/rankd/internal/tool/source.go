package tool

import (
	"bytes"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/engine/glob"
)

func sourceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "from", Category: fromRedis, Usage: "the `URL` of a Redis, Valkey or rankd: redis[s]://[user:password@]host:port[/db]", Sources: cli.EnvVars("RANKD_FROM")},
		&cli.StringFlag{Name: "from-cacert", Category: fromRedis, Usage: "the `file` of the authority that signs the source's certificate; implies TLS"},
		&cli.StringFlag{Name: "from-cert", Category: fromRedis, Usage: "the `file` of a client certificate for the source; implies TLS"},
		&cli.StringFlag{Name: "from-cert-key", Category: fromRedis, Usage: "the `file` of that certificate's private key"},
		&cli.StringFlag{Name: "match", Category: fromRedis, Value: "*", Usage: "copy only the keys that match this `pattern`"},
		&cli.StringSliceFlag{Name: "exclude", Category: fromRedis, Usage: "leave out the keys that match this `pattern`; can be repeated"},
	}
}

// sourceOptions reads --from and the flags of the source's TLS. namesDB says that the URL picks one database.
func sourceOptions(command *cli.Command) (options *redis.Options, namesDB bool, err error) {
	options, errOptions := redis.ParseURL(command.String("from"))
	parsed, errURL := url.Parse(command.String("from"))
	if errOptions != nil || errURL != nil { // The errors are not shown, because they could contain the password.
		return nil, false, errors.New("--from must be a URL such as redis://host:6379")
	}
	// The options cannot tell database 0 from no database. The path of a unix URL is that of the socket.
	numbers := parsed.Query()["db"]
	if path := strings.Trim(parsed.Path, "/"); path != "" && options.Network != "unix" {
		numbers = append(numbers, path)
	}
	if slices.Contains(numbers, "") || len(slices.Compact(numbers)) > 1 {
		return nil, false, errors.New("the URL of --from must give one number for the database, or none")
	}
	return options, len(numbers) > 0, addSourceTLS(command, options)
}

func addSourceTLS(command *cli.Command, options *redis.Options) error {
	if command.IsSet("from-cert") != command.IsSet("from-cert-key") {
		return errors.New("give both --from-cert and --from-cert-key")
	}
	secure, err := loadTLS(command, "from-")
	if err != nil || secure == nil {
		return err
	}
	secure.ServerName, _, _ = net.SplitHostPort(options.Addr) // The path of a socket has no host.
	secure.InsecureSkipVerify = options.TLSConfig != nil && options.TLSConfig.InsecureSkipVerify
	options.TLSConfig = secure
	return nil
}

// keyFilter says which keys an import takes.
type keyFilter struct {
	match   string
	exclude []string
}

func newKeyFilter(command *cli.Command) keyFilter {
	return keyFilter{command.String("match"), command.StringSlice("exclude")}
}

func (f keyFilter) takes(key []byte) bool {
	matches := func(pattern string) bool { return glob.Match([]byte(pattern), key) }
	// An empty name does not match a star, though SCAN lists it for that pattern.
	isSelected := f.match == "*" || matches(f.match)
	return isSelected && !bytes.HasPrefix(key, []byte(ownKeyPrefix)) && !slices.ContainsFunc(f.exclude, matches)
}
