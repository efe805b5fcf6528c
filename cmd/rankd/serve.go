package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// quickStart is how long clients are kept waiting before they are told LOADING.
const quickStart = 500 * time.Millisecond

// serve runs a node until ctx ends or a client sends SHUTDOWN.
func serve(ctx context.Context, flags serverFlags) error {
	started, logger := time.Now(), slog.New(slog.NewTextHandler(os.Stderr, nil))
	options, err := flags.options()
	if err != nil {
		return err
	}
	listeners, err := listen(options.Bind, options.Port)
	if err != nil {
		return err
	}
	node, err := raftfsm.Open(raftfsm.Options{Dir: flags.dir, Logger: logger, Fatal: exit})
	if err != nil {
		return err
	}
	ctx, options.Shutdown = context.WithCancel(ctx)
	defer options.Shutdown()
	options.MaxClients = fitOpenFileLimit(options.MaxClients, logger)
	clients := server.New(node, logger, options)

	recovered := make(chan error, 1)
	go func() { recovered <- node.Recover(ctx) }()
	select {
	case err := <-recovered:
		recovered <- err
	case <-time.After(quickStart):
	}
	for _, listener := range listeners {
		clients.Serve(listener)
	}
	if err = <-recovered; err == nil {
		logger.Info("ready to accept connections", "version", version, "bind", options.Bind, "port", options.Port,
			"dir", options.Dir, "took", time.Since(started).Round(time.Millisecond))
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		logger.Info("stopping")
		err = nil
	}
	clients.Close()
	return errors.Join(err, node.Close())
}
