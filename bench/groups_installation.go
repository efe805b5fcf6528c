package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rankd/engine/slot"
)

const masterCount = 3

// An installation is several masters that share the slots. None of them has a replica.
type installation struct {
	program
	kind    installationKind
	masters []*server
	// clusterPorts holds the same processes, as a cluster client reaches them.
	clusterPorts []*server
	// linkPorts holds the ports on which the masters talk to each other.
	linkPorts []string
}

// An installationKind has the steps in which rankd and Redis differ.
type installationKind interface {
	// addMaster starts the next master and introduces it to the others.
	addMaster(ctx context.Context, in *installation, workDir string) error
	// assignSlots gives each master the slots of firstSlotsOf.
	assignSlots(ctx context.Context, in *installation) error
	// startMove does not wait for the move.
	startMove(ctx context.Context, in *installation, first, last, target int) error
	// checkNoMove fails while a master is moving slots, or has yet to delete those that it gave away.
	checkNoMove(ctx context.Context, in *installation) error
}

func firstSlotsOf(master int) (first, last int) {
	perMaster := (slot.Count + masterCount - 1) / masterCount
	return master * perMaster, min((master+1)*perMaster, slot.Count) - 1
}

func firstMasterOf(key string) int { return firstMasterOfSlot(slot.Of([]byte(key))) }

func firstMasterOfSlot(n int) int {
	_, last := firstSlotsOf(0)
	return n / (last + 1)
}

// start returns once every master serves its share of the slots. The caller must call discard even if it fails.
func (in *installation) start(ctx context.Context, workDir string) error {
	for range masterCount {
		if err := in.grow(ctx, workDir); err != nil {
			return err
		}
	}
	if err := in.kind.assignSlots(ctx, in); err != nil {
		return in.masters[0].explain(err)
	}
	return in.eachBoard(func(s *server, key string) error { return s.awaitServed(ctx, key) })
}

// grow adds a master that has no slots.
func (in *installation) grow(ctx context.Context, workDir string) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	in.linkPorts = append(in.linkPorts, port)
	return in.kind.addMaster(ctx, in, workDir)
}

func (s *server) awaitServed(ctx context.Context, key string) error {
	return s.poll(ctx, idleTimeout, func() error { return s.client.Exists(ctx, key).Err() })
}

func (in *installation) launch(ctx context.Context, workDir string, flags ...string) (*server, error) {
	p := in.program
	p.args = slices.Concat(p.args, flags)
	s, err := startServer(ctx, p, workDir)
	if err == nil {
		in.masters = append(in.masters, s)
	}
	return s, err
}

func (in *installation) awaitNoMove(ctx context.Context) error {
	return in.masters[0].poll(ctx, idleTimeout, func() error { return in.kind.checkNoMove(ctx, in) })
}

func (in *installation) discard() {
	for _, s := range in.clusterPorts {
		_ = s.client.Close()
	}
	for _, s := range in.masters {
		s.discard()
	}
	in.masters, in.clusterPorts, in.linkPorts = nil, nil, nil
}

type rankdGroups struct{}

func groupName(master int) string { return fmt.Sprint("g", master+1) }

func (rankdGroups) addMaster(ctx context.Context, in *installation, workDir string) error {
	clusterPort, err := freePort()
	if err != nil {
		return err
	}
	i := len(in.masters)
	raftAddress := loopback + ":" + in.linkPorts[i]
	flags := []string{"--node-id", "n1", "--raft-addr", raftAddress, "--peers", "n1=" + raftAddress, "--cluster-port", clusterPort}
	if i > 0 {
		flags = append(flags, "--group", groupName(i), "--meet", loopback+":"+in.linkPorts[0])
	}
	s, err := in.launch(ctx, workDir, flags...)
	if err != nil {
		return err
	}
	other := *s
	other.port, other.client = clusterPort, newClient(clusterPort)
	in.clusterPorts = append(in.clusterPorts, &other)
	if i > 0 {
		return nil
	}
	return s.poll(ctx, startTimeout, func() error { return s.call(ctx, "SHARDING", "ENABLE").Err() })
}

func (k rankdGroups) assignSlots(ctx context.Context, in *installation) error {
	for i := 1; i < masterCount; i++ {
		first, last := firstSlotsOf(i)
		if err := k.startMove(ctx, in, first, last, i); err != nil {
			return err
		}
		if err := in.awaitNoMove(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (rankdGroups) startMove(ctx context.Context, in *installation, first, last, target int) error {
	return in.masters[0].call(ctx, "SHARDING", "MOVE", fmt.Sprint(first, "-", last), groupName(target)).Err()
}

func (rankdGroups) checkNoMove(ctx context.Context, in *installation) error {
	var status struct {
		Groups []struct {
			Name, Error string
			Moving      bool
			Moves       []struct{ Step, Failure string }
		}
	}
	text, err := in.masters[0].call(ctx, "SHARDING", "STATUS").Text()
	if err := cmp.Or(err, json.Unmarshal([]byte(text), &status)); err != nil {
		return err
	}
	for _, group := range status.Groups {
		if group.Error != "" || group.Moving || len(group.Moves) > 0 && group.Moves[len(group.Moves)-1].Step == "failed" {
			return fmt.Errorf("the status is %+v", group)
		}
	}
	return nil
}

type redisCluster struct{}

func (redisCluster) addMaster(ctx context.Context, in *installation, workDir string) error {
	// Without the last flag, a move would begin with a wait of five seconds.
	s, err := in.launch(ctx, workDir, "--cluster-enabled", "yes", "--cluster-port", in.linkPorts[len(in.masters)], "--repl-diskless-sync-delay", "0")
	if err != nil {
		return err
	}
	in.clusterPorts = append(in.clusterPorts, s)
	if err := s.call(ctx, "CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(len(in.masters))).Err(); err != nil {
		return err
	}
	for i, other := range in.masters[:len(in.masters)-1] {
		if err := s.call(ctx, "CLUSTER", "MEET", loopback, other.port, in.linkPorts[i]).Err(); err != nil {
			return err
		}
	}
	return nil
}

func (redisCluster) assignSlots(ctx context.Context, in *installation) error {
	for i, s := range in.masters {
		first, last := firstSlotsOf(i)
		if err := s.client.ClusterAddSlotsRange(ctx, first, last).Err(); err != nil {
			return err
		}
	}
	return nil
}

// startMove uses the atomic slot migration of Redis 8.4 and later. MIGRATE would block for the whole board.
func (redisCluster) startMove(ctx context.Context, in *installation, first, last, target int) error {
	return in.masters[target].call(ctx, "CLUSTER", "MIGRATION", "IMPORT", strconv.Itoa(first), strconv.Itoa(last)).Err()
}

func (redisCluster) checkNoMove(ctx context.Context, in *installation) error {
	for _, s := range in.masters {
		info, err := s.client.ClusterInfo(ctx).Result()
		if err != nil {
			return err
		}
		if !strings.Contains(info, "active_tasks:0\r") || !strings.Contains(info, "active_trim_running:0\r") {
			return errors.New("CLUSTER INFO reports a migration")
		}
	}
	return nil
}
