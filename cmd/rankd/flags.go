package main

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/server"
)

// serverFlags are spelled as redis-server spells them.
type serverFlags struct {
	port, maxClients       int
	bind, dir, outputLimit string
}

func (f *serverFlags) declare() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "port", Value: 6379, Destination: &f.port, Usage: "the TCP `port` for clients"},
		&cli.StringFlag{Name: "bind", Value: "127.0.0.1", Destination: &f.bind, Usage: "the `addresses` to listen on, separated by spaces"},
		&cli.StringFlag{Name: "dir", Value: "./rankd-data", Destination: &f.dir, Usage: "the `folder` for the log and snapshots"},
		&cli.IntFlag{Name: "maxclients", Value: 10000, Destination: &f.maxClients, Usage: "the `number` of clients past which more are refused"},
		&cli.StringFlag{Name: "client-output-limit", Value: "512mb", Destination: &f.outputLimit, Usage: "the largest `size` of one reply, and of a client's unread replies"},
	}
}

func (f *serverFlags) options() (o server.Options, err error) {
	o = server.Options{Version: version, Port: f.port, Bind: f.bind, MaxClients: f.maxClients}
	if o.OutputLimitBytes, err = memory.Parse(f.outputLimit); err != nil {
		return o, fmt.Errorf("--client-output-limit: %w", err)
	}
	switch {
	case f.port < 1 || f.port > math.MaxUint16:
		return o, errors.New("--port must be from 1 to 65535")
	case f.maxClients < 1:
		return o, errors.New("--maxclients must be at least 1")
	case o.OutputLimitBytes < 1<<20:
		return o, errors.New("--client-output-limit must be at least 1mb")
	}
	o.Dir, err = filepath.Abs(f.dir)
	return o, err
}
