package tool

import (
	"errors"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/engine/glob"
)

// sourceOptions reads --from and the flags of the source's TLS. namesDB says that the URL picks one database.
func sourceOptions(command *cli.Command) (options *redis.Options, namesDB bool, err error) {
	options, err = redis.ParseURL(command.String("from"))
	if err != nil { // The error is not shown, because it could contain the password.
		return nil, false, errors.New("--from must be a URL such as redis://host:6379")
	}
	return options, options.DB != 0, nil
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
	return matches(f.match) && !slices.ContainsFunc(f.exclude, matches)
}
