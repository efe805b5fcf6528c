package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/admin"
	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/conn"
	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/logging"
	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/metrics"
	"rankd/cmd/rankd/internal/move"
	"rankd/cmd/rankd/internal/server"
	"rankd/cmd/rankd/internal/spread"
	"rankd/cmd/rankd/internal/web"
	"rankd/raftfsm"
)

// quickStart is how long the server waits for recovery before it accepts clients and tells them LOADING.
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
	sharding, err := readSharding(settings, cluster.Self)
	if err != nil {
		return err
	}
	monitor, fatal := metrics.New(), func(err error) { logAndExit(log, err) }
	secure := certificates{onLoad: monitor.SetCertificateExpiries}
	cluster.TLS = reloadable(&secure.forNodes, cluster.TLS)
	for _, e := range endpoints {
		current := &secure.forClients
		if e.isWeb {
			current = &secure.forConsole
		}
		e.secure = reloadable(current, e.secure)
	}
	secure.reportExpiries(settings)
	go secure.reloadOn(ctx, hangups, settings, logger)

	node, err := openNode(ctx, raftfsm.Options{
		Dir: settings.Dir, Logger: logger, Fatal: fatal, Cluster: cluster, Observer: monitor,
		Version: version, HoldLevel: settings.HoldLevel == "yes", TrustClock: settings.TrustClock == "yes", Frozen: settings.Frozen == "yes",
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
	if settings.UnlockDefaultUser == "yes" {
		logger.Warn("--unlock-default-user gives the user default all rights on this node; repair the users, and restart without it",
			"needs_password", settings.Password != "")
	}
	ctx, stopFor := context.WithCancelCause(ctx)
	shutdown := func() { stopFor(nil) }
	defer shutdown()
	sharding.Logger, sharding.Stop = logger, func(err error) { stopFor(expulsion{err}) }
	allGroups := groups.New(node, sharding)
	mover := move.New(node, allGroups, logger)
	administration := admin.New(admin.Options{
		Mover:         mover,
		Shutdown:      shutdown,
		CheckSettings: func(next *config.Values) error { return checkNewSettings(next, endpoints) },
	})
	clients := server.New(node, settings, server.Options{
		Version: version, Commands: server.NewCommandTable(administration.Commands()),
		Groups:       allGroups,
		StartupBytes: startupBytes, Logger: logger, ObserveRequest: monitor.ObserveRequest,
	})
	spreader := spread.New(node, allGroups, clients.Router, logger)
	clients.Router.Hooks.Change = spreader.Do
	mover.Hooks = moveHooks(allGroups, clients.SharedSettings(), spreader)
	allGroups.DescribeMaxMemory(func() int { return clients.Settings().MaxMemoryBytes })
	allGroups.DescribeGuard(clients.Guard)
	driver, err := conn.NewDriver(clients)
	if err != nil {
		return errors.Join(err, node.Close())
	}
	defer driver.Close()
	go administration.AnnounceFailovers(clients, node)

	recovered := make(chan error, 1)
	go func() { recovered <- node.Recover(ctx, clients) }()
	select {
	case err := <-recovered:
		recovered <- err
	case <-time.After(quickStart):
	}
	var stopListening []func()
	for _, e := range endpoints {
		if e.isWeb {
			site := web.Serve(e.listener, e.secure, clients, node, monitor)
			defer func() { _ = site.Close() }() // The site only reads, so closing it loses nothing.
			logger.Info("the console is at " + e.url())
		} else if e.isCluster {
			stopListening = append(stopListening, driver.ServeCluster(e.listener, e.secure))
		} else {
			stopListening = append(stopListening, driver.Serve(e.listener, e.secure))
		}
	}
	err = <-recovered
	if err == nil {
		warnOfCgroupLimit(logger, settings.MaxMemoryBytes, memory.CgroupLimit)
		if node.Frozen {
			logger.Info("serving read-only because of --frozen; no key expires and no season ends", "log_time", time.UnixMilli(int64(node.Engine().Time())).UTC())
		}
		logger.Info("ready to accept connections", "version", version, "bind", settings.Bind, "port", settings.Port,
			"dir", settings.Dir, "took", time.Since(started).Round(time.Millisecond))
		<-ctx.Done()
	}
	if ctx.Err() != nil {
		logger.Info("stopping")
		err = nil
	}
	if cause, isExpelled := errors.AsType[expulsion](context.Cause(ctx)); isExpelled {
		err = cause
	}
	node.HandOver()
	for _, stop := range stopListening {
		stop()
	}
	clients.Close()
	spreader.Close()
	mover.Close()
	allGroups.Close()
	return errors.Join(err, node.Close())
}

// checkNewSettings refuses a CONFIG SET that the open files or the listeners do not allow.
func checkNewSettings(next *config.Values, endpoints []*endpoint) error {
	if capacity := clientCapacity(); next.MaxClients > capacity {
		return fmt.Errorf("the limit on open files allows %d clients", capacity)
	}
	return checkProtection(next, endpoints)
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
