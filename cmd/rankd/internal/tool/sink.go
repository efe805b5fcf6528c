package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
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
	command.Flags = append(command.Flags, &cli.StringFlag{Name: "metrics-addr", Usage: "serve /metrics for Prometheus on this `host:port`"})
	command.Action = func(ctx context.Context, command *cli.Command) error {
		// A node that does not answer within a poll and a failover counts as down.
		const nodeTimeout = 15 * time.Second
		logging.Disable() // The sink reports a failure itself.
		s := &sink.Sink{Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
		secure, errTLS := loadTLS(command, "")
		target, errTarget := newTarget(command, s.Log)
		if err := cmp.Or(errTLS, errTarget); err != nil {
			return err
		}
		s.Target = target
		for address := range strings.SplitSeq(command.String("addr"), ",") {
			s.Servers = append(s.Servers, &redis.Options{
				Addr: address, Password: command.String("pass"), TLSConfig: secure,
				Protocol: 2, MaxRetries: -1, DialerRetries: 1, ReadTimeout: nodeTimeout, WriteTimeout: nodeTimeout,
			})
		}
		if address := command.String("metrics-addr"); address != "" {
			stop, err := serveMetrics(ctx, address, s.Meter.Handler())
			if err != nil {
				return err
			}
			defer stop()
		}
		return s.Run(ctx)
	}
	return command
}

func serveMetrics(ctx context.Context, address string, metrics http.Handler) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics-addr: %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", metrics)
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It only returns when stop closes it.
	return func() { _ = server.Close() }, nil
}
