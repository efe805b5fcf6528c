package main

import (
	"context"
	"fmt"
	"log"
	"slices"
)

const (
	boardsPerMaster = 10
	// groupConnections is the nearest number to the other suites' 50 that gives each master an even share.
	groupConnections = 17 * masterCount
)

var groupCases = []gameCase{
	{"groups-speed", gameRun.compareGroups},
	{"groups-move", gameRun.compareMoves},
}

func (b *bench) runGroups(ctx context.Context) (string, error) { return b.runCases(ctx, b.groupCases) }

// installations returns rankd's, and Redis's if Redis was found. They have yet to be started.
func (g gameRun) installations() []*installation {
	all := []*installation{{kind: rankdGroups{}, program: g.servers[0]}}
	if i := slices.IndexFunc(g.servers, func(p program) bool { return p.name == redisPeer.name }); i >= 0 {
		p := g.servers[i]
		p.name = "Redis Cluster"
		all = append(all, &installation{kind: redisCluster{}, program: p})
	}
	return all
}

// compareGroups gives rankd's cluster port and Redis Cluster the same load, in which each pipeline holds the
// boards of one master. On the ordinary port, each pipeline mixes the boards of all groups.
func (g gameRun) compareGroups(ctx context.Context) error {
	c := comparison{bench: g.bench}
	all := g.installations()
	for _, in := range all {
		defer in.discard()
		if err := in.start(ctx, g.workDir); err != nil {
			return err
		}
		if err := g.fillBoards(ctx, in); err != nil {
			return err
		}
		c.servers = append(c.servers, in.throughClusterPorts())
		c.unmeasured = append(c.unmeasured, in.masters...)
	}
	c.servers = append(c.servers, all[0].throughOrdinaryPorts())
	results := c.emptyResults()
	for _, w := range []workload{
		{name: "zincrby-p32", command: []string{"ZINCRBY", randomBoard, randomInt, randomMember}},
		{name: "zrevrank-p32", command: []string{"ZREVRANK", randomBoard, randomMember}},
	} {
		w.pipeline, w.connections, w.keyspace, w.names = 32, groupConnections, g.groupMembers, g.names
		if err := c.runRounds(ctx, w, results); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		direct, forwarded := results[0].summarize(w).median, results[len(all)].summarize(w).median
		name := fmt.Sprintf("%s on %d boards of %s", w.name, masterCount*boardsPerMaster, withCommas(g.groupMembers))
		g.note(name+", cluster port", direct.String())
		g.note(name+", ordinary port", fmt.Sprintf("%v; %.2fx the cluster port", forwarded, forwarded.requestsPerSecond/direct.requestsPerSecond))
		if len(all) > 1 {
			atPeer := results[1].summarize(w).median
			g.note(name+", "+all[1].name, fmt.Sprintf("%v; the cluster port has %.2fx", atPeer, direct.requestsPerSecond/atPeer.requestsPerSecond))
		}
	}
	// A board has grown if the load drew a member that it did not have.
	for _, in := range all {
		if err := in.eachBoard(func(s *server, key string) error { return s.expectMembers(ctx, key, g.groupMembers) }); err != nil {
			return err
		}
	}
	return nil
}

func (g gameRun) fillBoards(ctx context.Context, in *installation) error {
	log.Printf("%s: loading %d boards", in.name, masterCount*boardsPerMaster)
	players := playerGenerator{g.names.appendName, scattered(g.groupMembers)}
	return in.eachBoard(func(s *server, key string) error { return s.fill(ctx, key, players, 0, g.groupMembers) })
}

// boardsAt returns the names of the boards whose slots a master has at the start.
func boardsAt(master int) (boards []string) {
	for n := 0; len(boards) < boardsPerMaster; n++ {
		if key := fmt.Sprintf("board:%03d", n); firstMasterOf(key) == master {
			boards = append(boards, key)
		}
	}
	return boards
}

func (in *installation) eachBoard(visit func(s *server, key string) error) error {
	for i, s := range in.clusterPorts {
		for _, key := range boardsAt(i) {
			if err := visit(s, key); err != nil {
				return s.explain(err)
			}
		}
	}
	return nil
}

func (in *installation) throughClusterPorts() *server {
	s := in.asOneServer(in.name)
	for i, master := range in.clusterPorts {
		s.routes = append(s.routes, route{master.port, boardsAt(i)})
	}
	return s
}

func (in *installation) throughOrdinaryPorts() *server {
	var boards []string
	for i := range in.masters {
		boards = append(boards, boardsAt(i)...)
	}
	s := in.asOneServer(in.name + ", ordinary port")
	for _, master := range in.masters {
		s.routes = append(s.routes, route{master.port, boards})
	}
	return s
}

func (in *installation) asOneServer(name string) *server {
	s := *in.masters[0]
	s.name, s.others = name, in.masters[1:]
	return &s
}
