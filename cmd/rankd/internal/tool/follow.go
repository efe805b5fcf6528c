package tool

// This file has what the subcommands share that follow a server until a signal ends them.

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/urfave/cli/v3"
)

func nodesToFollow(command *cli.Command) (nodes []*redis.Options, err error) {
	// A node that does not answer within a poll and a failover counts as down.
	const nodeTimeout = 15 * time.Second
	logging.Disable() // The subcommand reports a failure itself.
	secure, err := loadTLS(command, "")
	for address := range strings.SplitSeq(command.String("addr"), ",") {
		node := serverOptions(command, address, secure)
		node.Protocol, node.MaxRetries, node.DialerRetries = 2, -1, 1
		node.ReadTimeout, node.WriteTimeout = nodeTimeout, nodeTimeout
		nodes = append(nodes, node)
	}
	return nodes, err
}

func metricsFlag() cli.Flag {
	return &cli.StringFlag{Name: "metrics-addr", Usage: "serve /metrics for Prometheus on this `host:port`"}
}

func runWithMetrics(ctx context.Context, command *cli.Command, metrics http.Handler, run func(context.Context) error) error {
	if address := command.String("metrics-addr"); address != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
		if err != nil {
			return fmt.Errorf("--metrics-addr: %w", err)
		}
		routes := http.NewServeMux()
		routes.Handle("GET /metrics", metrics)
		server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }() // It only returns when the server is closed.
		defer func() { _ = server.Close() }()
	}
	return run(ctx)
}
