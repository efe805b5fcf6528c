package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/logging"
	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/metrics"
	"rankd/cmd/rankd/internal/server"
	"rankd/cmd/rankd/internal/web"
	"rankd/raftfsm"
)

// quickStart is how long clients are kept waiting before they are told LOADING.
const quickStart = 500 * time.Millisecond

// serve runs a node until ctx ends or a client sends SHUTDOWN.
func serve(ctx context.Context, settings *config.Values, log *logging.Log) error {
	started, startupBytes, logger := time.Now(), memory.Heap(), log.Logger
	signal.Ignore(syscall.SIGPIPE) // Go would end the process when the log's reader goes away.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	endpoints, err := listen(settings)
	if err != nil {
		return err
	}
	cluster, err := listenForNodes(settings)
	if err != nil {
		return err
	}
	var secure certificates
	cluster.TLS = reloadable(&secure.forNodes, cluster.TLS)
	for _, e := range endpoints {
		e.secure = reloadable(&secure.forClients, e.secure)
	}
	go secure.reloadOn(ctx, hangups, settings, logger)

	figures, fatal := metrics.New(), func(err error) { exitThrough(log, err) }
	node, err := openNode(ctx, raftfsm.Options{
		Dir: settings.Dir, Logger: logger, Fatal: fatal, Cluster: cluster, Observer: figures,
		Version: version, HoldLevel: settings.HoldLevel == "yes", TrustClock: settings.TrustClock == "yes",
	})
	if errors.Is(err, context.Canceled) {
		logger.Info("stopping")
		return nil
	} else if err != nil {
		return err
	}
	if capacity := clientCapacity(); settings.MaxClients > capacity {
		settings.MaxClients = capacity
		logger.Warn("the limit on open files lowers maxclients; raise it with ulimit -n", "maxclients", capacity)
	}
	ctx, shutdown := context.WithCancel(ctx)
	defer shutdown()
	clients := server.New(node, settings, server.Options{
		Version: version, StartupBytes: startupBytes, Logger: logger, Shutdown: shutdown, ObserveRequest: figures.ObserveRequest,
		Check: func(next *config.Values) error {
			if capacity := clientCapacity(); next.MaxClients > capacity {
				return fmt.Errorf("the limit on open files allows %d clients", capacity)
			}
			return checkProtection(next, endpoints)
		},
	})

	recovered := make(chan error, 1)
	go func() { recovered <- node.Recover(ctx, clients) }()
	select {
	case err := <-recovered:
		recovered <- err
	case <-time.After(quickStart):
	}
	for _, e := range endpoints {
		if e.isWeb {
			site := web.Serve(e.listener, clients, node, figures)
			defer func() { _ = site.Close() }() // It has nothing to lose.
			logger.Info("the console is at http://" + e.listener.Addr().String())
		} else {
			clients.Serve(e.listener, e.secure)
		}
	}
	if err = <-recovered; err == nil {
		warnOfCgroupLimit(logger, settings.MaxMemoryBytes, memory.CgroupLimit)
		logger.Info("ready to accept connections", "version", version, "bind", settings.Bind, "port", settings.Port,
			"dir", settings.Dir, "took", time.Since(started).Round(time.Millisecond))
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		logger.Info("stopping")
		err = nil
	}
	node.HandOver()
	clients.Close()
	return errors.Join(err, node.Close())
}

// openNode gives up when ctx ends, as checking a long log takes time. The process must
// then exit, which is no worse for the folder than a crash.
func openNode(ctx context.Context, options raftfsm.Options) (*raftfsm.Node, error) {
	var node *raftfsm.Node
	opened := make(chan error, 1)
	go func() {
		var err error
		node, err = raftfsm.Open(options)
		opened <- err
	}()
	select {
	case err := <-opened:
		return node, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func listen(settings *config.Values) ([]*endpoint, error) {
	endpoints, err := resolveEndpoints(settings)
	if err == nil {
		err = checkProtection(settings, endpoints)
	}
	for i := 0; i < len(endpoints) && err == nil; i++ {
		err = endpoints[i].listen()
	}
	return endpoints, err
}
