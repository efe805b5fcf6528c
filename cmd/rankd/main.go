// Command rankd is a durable leaderboard server that speaks the Redis protocol.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"rankd/cmd/rankd/internal/logging"
	"rankd/cmd/rankd/internal/tool"

	"github.com/urfave/cli/v3"
)

const version = "0.2.0"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	command := &cli.Command{
		Name:            "rankd",
		Usage:           "a durable leaderboard server that speaks the Redis protocol",
		Version:         version,
		Flags:           serverFlags(),
		Commands:        []*cli.Command{tool.Import(), tool.Export(), tool.Backup(), tool.Restore(exit), tool.Sink(), tool.Cluster(exit), tool.Demo()},
		HideHelpCommand: true,
		Before: func(ctx context.Context, command *cli.Command) (context.Context, error) {
			if name := command.Args().First(); command.Command(name) != nil && os.Args[1] != name {
				return ctx, fmt.Errorf("flags go after %s, and --addr picks the server; see rankd %[1]s --help", name)
			}
			return ctx, nil
		},
		Action: func(ctx context.Context, command *cli.Command) error {
			if command.Args().Present() {
				return fmt.Errorf("unexpected argument %q; see rankd --help", command.Args().First())
			}
			settings, err := readSettings(command)
			if err != nil {
				return err
			}
			log := logging.New(os.Stderr, settings.LogLevel, settings.LogFormat)
			if err := serve(ctx, settings, log); err != nil {
				logAndExit(log, err)
			}
			log.Flush()
			return nil
		},
	}
	reportUsageInOneLine(command)
	if err := command.Run(ctx, os.Args); err != nil {
		if len(os.Args) > 1 && command.Command(os.Args[1]) != nil {
			exit(err) // Subcommands have no --log-format.
		}
		logAndExit(logging.New(os.Stderr, "error", command.String("log-format")), err)
	}
}

func reportUsageInOneLine(command *cli.Command) {
	command.OnUsageError = func(_ context.Context, command *cli.Command, err error, _ bool) error {
		return fmt.Errorf("%w; see %s --help", err, command.FullName())
	}
	for _, sub := range command.Commands {
		reportUsageInOneLine(sub)
	}
}

func exit(err error) { logAndExit(logging.New(os.Stderr, "error", "text"), err) }

func logAndExit(log *logging.Log, err error) {
	log.Failure(err)
	os.Exit(1)
}
