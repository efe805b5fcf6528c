package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/move"
	"rankd/cmd/rankd/internal/shared"
	"rankd/cmd/rankd/internal/spread"
	"rankd/engine/handover"
	"rankd/raftfsm"
)

// expulsion stops a node whose group has lost its place in the installation.
type expulsion struct{ error }

// readSharding checks the flags for an installation of several groups.
func readSharding(settings *config.Values, self raftfsm.Member) (options groups.Options, err error) {
	options.Name, options.Meet = settings.Group, settings.Meet
	switch {
	case settings.Group != "" && !groups.IsName(settings.Group):
		return options, fmt.Errorf("--group %q: use up to 63 letters, digits, dots, dashes and underscores", settings.Group)
	case settings.Meet != "" && settings.Group == "":
		return options, errors.New("--meet needs --group, the name of the new group")
	case settings.Meet != "" && settings.RaftAddress == "":
		return options, errors.New("--meet needs --raft-addr, at which the other groups reach this node")
	case settings.ClusterPort == 0 && (settings.ClusterAdvertised != "" || settings.ClusterTLS == "yes"):
		return options, errors.New("--cluster-advertise and --cluster-tls need --cluster-port")
	}
	if err := groups.CheckFolder(settings.Dir); err != nil && settings.Frozen != "yes" {
		return options, err
	}
	if settings.Meet != "" {
		if _, err := reachableHost("--meet", settings.Meet); err != nil {
			return options, err
		}
	}
	if settings.ClusterPort != 0 {
		host, _, _ := net.SplitHostPort(self.ClientAddress) // readCluster has checked the address.
		options.ClusterAddress = cmp.Or(settings.ClusterAdvertised, net.JoinHostPort(host, strconv.Itoa(settings.ClusterPort)))
		_, err = reachableHost("--cluster-advertise", options.ClusterAddress)
	}
	return options, err
}

// moveHooks has the target of a move learn what it must know before it owns the slots.
func moveHooks(allGroups *groups.Groups, settings *shared.Settings, spreader *spread.Driver) move.Hooks {
	beforeReady := func(ctx context.Context, m *handover.Move) error {
		if m.Slots.Has(0) {
			if err := allGroups.CopyDirectory(ctx, m.Source); err != nil {
				return err
			}
		}
		return settings.BeforeReady(ctx, m)
	}
	return move.Hooks{BeforeFreeze: settings.BeforeFreeze, BeforeReady: beforeReady, BeforeGain: spreader.ReclaimBoards}
}
