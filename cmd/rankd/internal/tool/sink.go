package tool

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/sink"
)

// Sink returns the `rankd sink` subcommand.
func Sink() *cli.Command {
	return &cli.Command{
		Name: "sink", Usage: "copy the boards to another store, and keep following the change feed", HideHelpCommand: true,
		Commands: []*cli.Command{mysqlSink(), kafkaSink(), jsonlSink()},
		Action: func(context.Context, *cli.Command) error {
			return errors.New("usage: rankd sink mysql|kafka|jsonl [flags]")
		},
	}
}

func mysqlSink() *cli.Command {
	return withSink(&cli.Command{
		Name: "mysql", Usage: "keep a table of MySQL or MariaDB equal to the boards",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "dsn", Usage: "the database, as `user:password@tcp(host:3306)/name`", Required: true, Sources: cli.EnvVars("RANKD_MYSQL_DSN")},
			&cli.StringFlag{Name: "table", Value: "rankd_scores", Usage: "the table's `name`"},
		},
	}, func(command *cli.Command, log *slog.Logger) (sink.Target, error) {
		return sink.NewMySQL(command.String("dsn"), command.String("table"), log)
	})
}

func kafkaSink() *cli.Command {
	return withSink(&cli.Command{
		Name: "kafka", Usage: "write each change to a Kafka topic as JSON, at least once",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "brokers", Usage: "some brokers, as `host:port,...`", Required: true},
			&cli.StringFlag{Name: "topic", Usage: "the topic's `name`", Required: true},
			&cli.StringFlag{Name: "cursor-file", Usage: "the `file` that keeps the sink's place", DefaultText: "the topic's name and .cursor"},
			&cli.BoolFlag{Name: "kafka-tls", Usage: "connect to the brokers with TLS"},
			&cli.StringFlag{Name: "kafka-cacert", Usage: "the `file` of the authority that signs the brokers' certificates; implies --kafka-tls"},
			&cli.StringFlag{Name: "kafka-cert", Usage: "the `file` of a client certificate for the brokers; implies --kafka-tls"},
			&cli.StringFlag{Name: "kafka-cert-key", Usage: "the `file` of that certificate's private key"},
			oneOf(&cli.StringFlag{Name: "sasl", Usage: "log in by `" + strings.Join(sink.SASLMechanisms, "|") + "`"}, sink.SASLMechanisms...),
			&cli.StringFlag{Name: "sasl-user", Usage: "the `user` for --sasl"},
			&cli.StringFlag{Name: "sasl-pass", Usage: "the `password` for --sasl", Sources: cli.EnvVars("RANKD_SASL_PASS")},
		},
	}, func(command *cli.Command, _ *slog.Logger) (sink.Target, error) {
		if command.IsSet("sasl") != command.IsSet("sasl-user") {
			return nil, errors.New("--sasl and --sasl-user must be given together")
		}
		secure, err := loadTLS(command, "kafka-")
		return sink.NewKafka(sink.KafkaOptions{
			Brokers: command.StringSlice("brokers"), Topic: command.String("topic"), TLS: secure,
			CursorPath: cmp.Or(command.String("cursor-file"), command.String("topic")+".cursor"),
			Mechanism:  command.String("sasl"), User: command.String("sasl-user"), Password: command.String("sasl-pass"),
		}), err
	})
}

func jsonlSink() *cli.Command {
	return withSink(&cli.Command{
		Name: "jsonl", Usage: "write each change to standard output as a line of JSON, at least once",
		Flags: []cli.Flag{&cli.StringFlag{Name: "cursor-file", Value: "rankd-sink.cursor", Usage: "the `file` that keeps the sink's place"}},
	}, func(command *cli.Command, _ *slog.Logger) (sink.Target, error) {
		return sink.NewJSONLines(os.Stdout, command.String("cursor-file")), nil
	})
}

// withSink adds the flags that all sinks have, and makes a subcommand run a sink until a signal ends it.
func withSink(command *cli.Command, newTarget func(*cli.Command, *slog.Logger) (sink.Target, error)) *cli.Command {
	command.Before = needArguments(0, 0)
	command.Flags = append(command.Flags, connectionFlags("the `host:port` of a node, or of several with commas between them")...)
	command.Flags = append(command.Flags, metricsFlag())
	command.Action = func(ctx context.Context, command *cli.Command) error {
		debug.SetGCPercent(400) // A sink keeps only a batch or two, so by default it would collect many times a second.
		s := &sink.Sink{Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
		nodes, errNodes := nodesToFollow(command)
		target, errTarget := newTarget(command, s.Log)
		if err := cmp.Or(errNodes, errTarget); err != nil {
			return err
		}
		s.Servers, s.Target = nodes, target
		return runWithMetrics(ctx, command, s.Meter.Handler(), s.Run)
	}
	return command
}
