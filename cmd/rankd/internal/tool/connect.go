// Package tool holds the subcommands, which work on a running server or a stopped node's folder.
package tool

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/rights"
)

// replyTimeout is long enough for a command that copies a whole board.
const replyTimeout = 30 * time.Minute

// withConnection adds the connection flags to a subcommand, and makes it call run with a connected client.
func withConnection(command *cli.Command, run func(context.Context, *cli.Command, *redis.Client) error) *cli.Command {
	command.Flags = append(command.Flags, connectionFlags("the server's `host:port`")...)
	command.Action = func(ctx context.Context, command *cli.Command) error {
		secure, err := loadTLS(command, "")
		if err != nil {
			return err
		}
		client, err := dialAny(ctx, command, secure)
		if err != nil {
			return err
		}
		defer func() { _ = client.Close() }() // Every reply has arrived.
		err = run(ctx, command, client)
		if _, isFromDrain := errors.AsType[drainError](err); err != nil && ctx.Err() != nil && !isFromDrain {
			return errInterrupted
		}
		return err
	}
	return command
}

// dialAny connects to the first node that answers, since --addr may list several.
func dialAny(ctx context.Context, command *cli.Command, secure *tls.Config) (client *redis.Client, err error) {
	for address := range strings.SplitSeq(command.String("addr"), ",") {
		options := serverOptions(command, address, secure)
		options.DB = command.Int("db")
		client, err = dial(ctx, options)
		if err == nil {
			break
		}
	}
	return client, err
}

// serverOptions signs in even with an empty password, or else --user would be ignored in favour of default.
func serverOptions(command *cli.Command, address string, secure *tls.Config) *redis.Options {
	return &redis.Options{Addr: address, Username: command.String("user"), Password: command.String("pass"), AuthEmptyPassword: true, TLSConfig: secure}
}

// sameLogin returns the options for another client of the same server and user.
func sameLogin(o *redis.Options) *redis.Options {
	return &redis.Options{Addr: o.Addr, Username: o.Username, Password: o.Password, AuthEmptyPassword: o.AuthEmptyPassword, TLSConfig: o.TLSConfig}
}

func connectionFlags(addressUsage string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "addr", Value: "127.0.0.1:6379", Usage: addressUsage, Sources: cli.EnvVars("RANKD_ADDR")},
		&cli.StringFlag{Name: "user", Usage: "the `name` of the user to sign in as", DefaultText: "default", Sources: cli.EnvVars("RANKD_USER")},
		&cli.StringFlag{Name: "pass", Usage: "the user's `password`", Sources: cli.EnvVars("RANKD_PASS", "RANKD_REQUIREPASS")},
		&cli.BoolFlag{Name: "tls", Usage: "connect with TLS"},
		&cli.StringFlag{Name: "cacert", Usage: "the `file` of the authority that signs the server's certificate; implies --tls"},
		&cli.StringFlag{Name: "cert", Usage: "the `file` of a client certificate; implies --tls"},
		&cli.StringFlag{Name: "cert-key", Usage: "the `file` of that certificate's private key"},
	}
}

var errInterrupted = errors.New("interrupted")

// drainError comes from a subcommand that goes on working after a signal, so the signal is not its cause.
type drainError struct{ error }

// isReply reports whether the server sent an error, as opposed to no answer.
func isReply(err error) bool {
	_, isReply := errors.AsType[redis.Error](err)
	return isReply
}

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }

// closeOnSignal closes the client when a signal cancels ctx. That ends the wait for a reply, which
// go-redis would otherwise end only at a deadline.
func closeOnSignal(ctx context.Context, client *redis.Client) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = client.Close() })
}

func databaseFlag() cli.Flag {
	return &cli.IntFlag{Name: "db", Usage: "the `number` of rankd's database"}
}

func dial(ctx context.Context, options *redis.Options) (*redis.Client, error) {
	logging.Disable() // The subcommand reports a failure itself, in one line.
	// Retries are off, because repeating a write whose reply was lost could apply it twice.
	options.Protocol, options.MaxRetries, options.DialerRetries = 2, -1, 1
	options.ReadTimeout, options.WriteTimeout, options.ContextTimeoutEnabled = replyTimeout, replyTimeout, true
	client := rights.NewClient(options)
	greeting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := greet(greeting, client); err != nil && !redis.HasErrorPrefix(err, "LOADING") {
		_ = client.Close()
		if rights.IsRefusal(err) {
			return nil, fmt.Errorf("%s: %w", options.Addr, err)
		}
		if _, isNetwork := errors.AsType[net.Error](err); isNetwork {
			return nil, fmt.Errorf("cannot reach %s: %w", options.Addr, err)
		}
		return nil, fmt.Errorf("%s refuses the connection; check the password, user, database and TLS: %w", options.Addr, err)
	}
	return client, nil
}

// greet prefers HELLO, which needs no right. Servers that are too old for it have no users either.
func greet(ctx context.Context, client *redis.Client) error {
	if !hasNamedUser(client.Options()) {
		if err := client.Ping(ctx).Err(); !rights.IsRefusal(err) {
			return err
		}
	}
	return client.Do(ctx, "HELLO", 2).Err()
}

// loadTLS reads the TLS flags whose names start with a prefix.
func loadTLS(command *cli.Command, prefix string) (secure *tls.Config, err error) {
	authority, certificate := command.String(prefix+"cacert"), command.String(prefix+"cert")
	if !command.Bool(prefix+"tls") && authority == "" && certificate == "" {
		return nil, nil
	}
	secure = new(tls.Config)
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, command.String(prefix+"cert-key"))
		if err != nil {
			return nil, fmt.Errorf("--%scert and --%[1]scert-key: %w", prefix, err)
		}
		secure.Certificates = []tls.Certificate{pair}
	}
	if authority != "" {
		secure.RootCAs, err = config.LoadAuthorities(authority)
	}
	return secure, err
}

// needArguments checks the number of arguments that are not flags.
func needArguments(least, most int) cli.BeforeFunc {
	return func(ctx context.Context, command *cli.Command) (context.Context, error) {
		if n := command.NArg(); n < least || n > most {
			return ctx, fmt.Errorf("usage: %s [flags] %s", command.FullName(), command.ArgsUsage)
		}
		return ctx, nil
	}
}
