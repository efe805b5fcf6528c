package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// A cluster is a set of rankd nodes on this machine.
type cluster struct {
	nodes       []*server
	raftAddress string // the Raft address of the first node
}

func (b *bench) startCluster(ctx context.Context, c *cluster) error {
	var addresses, peers []string
	for i := range 3 {
		port, err := freePort()
		if err != nil {
			return err
		}
		addresses = append(addresses, loopback+":"+port)
		peers = append(peers, fmt.Sprintf("n%d=%s", i+1, addresses[i]))
	}
	for _, address := range addresses {
		if err := b.addNode(ctx, c, address, "--peers", strings.Join(peers, ",")); err != nil {
			return err
		}
	}
	c.raftAddress = addresses[0]
	_, _, err := c.roles(ctx)
	return err
}

func (b *bench) addNode(ctx context.Context, c *cluster, raftAddress string, flags ...string) error {
	p := b.servers[0]
	p.name = fmt.Sprint("n", len(c.nodes)+1)
	p.args = append([]string{"--node-id", p.name, "--raft-addr", raftAddress}, flags...)
	s, err := newServer(p, b.workDir)
	if err == nil {
		err = s.launch(ctx)
	}
	if err == nil {
		c.nodes = append(c.nodes, s)
	}
	return err
}

func (c *cluster) discard() {
	for _, s := range c.nodes {
		s.discard()
	}
	c.nodes = nil
}

// roles waits until every node serves, and returns the leader and one follower.
func (c *cluster) roles(ctx context.Context) (leader, follower *server, err error) {
	for _, s := range c.nodes {
		if err := s.waitUntilServing(ctx); err != nil {
			return nil, nil, s.explain(err)
		}
		if s.info(ctx, "replication", "role") == "master" {
			leader = s
		} else {
			follower = s
		}
	}
	if leader == nil {
		return nil, nil, errors.New("no node leads")
	}
	return leader, follower, nil
}

// failover times the gap from a kill -9 of the leader to the first write that a follower acknowledges.
func (c *cluster) failover(ctx context.Context) (time.Duration, error) {
	leader, follower, err := c.roles(ctx)
	if err != nil {
		return 0, err
	}
	killed := time.Now()
	leader.kill()
	err = follower.poll(ctx, startTimeout, func() error { return follower.client.Incr(ctx, "failovers").Err() })
	gap := time.Since(killed)
	return gap, cmp.Or(err, leader.launch(ctx))
}

// rollingRestart restarts each node in turn, and counts the errors that a Sentinel client with default
// retries sees.
func (c *cluster) rollingRestart(ctx context.Context) (summary string, err error) {
	options := &redis.FailoverOptions{MasterName: "mymaster"}
	for _, s := range c.nodes {
		options.SentinelAddrs = append(options.SentinelAddrs, s.address())
	}
	client := redis.NewFailoverClient(options)
	defer func() { _ = client.Close() }()
	var done, failed atomic.Int64
	var stopping atomic.Bool
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for !stopping.Load() {
				if client.ZIncrBy(ctx, "rolling", 1, "a").Err() == nil {
					done.Add(1)
				} else {
					failed.Add(1)
				}
			}
		})
	}
	for _, s := range slices.Repeat(c.nodes, 3) {
		if err == nil {
			time.Sleep(200 * time.Millisecond)
			s.stop()
			err = cmp.Or(s.launch(ctx), s.waitUntilServing(ctx))
		}
	}
	stopping.Store(true)
	writers.Wait()
	score := client.ZScore(ctx, "rolling", "a").Val()
	return fmt.Sprintf("%d errors; %d increments were acknowledged, and the score is %.0f", failed.Load(), done.Load(), score), err
}

// joinUnderLoad measures how long a new node takes to start serving, and counts the snapshots that it
// loads.
func (b *bench) joinUnderLoad(ctx context.Context, c *cluster, leader *server) (summary string, err error) {
	port, err := freePort()
	if err != nil {
		return "", err
	}
	err = b.driver.underLoad(ctx, leader, pipelinedIncrements, func() error {
		started := time.Now()
		if err := b.addNode(ctx, c, loopback+":"+port, "--join", c.raftAddress); err != nil {
			return err
		}
		newcomer := c.nodes[len(c.nodes)-1]
		if err := newcomer.waitUntilServing(ctx); err != nil {
			return newcomer.explain(err)
		}
		text, err := os.ReadFile(newcomer.logPath)
		summary = fmt.Sprintf("serves after %.0f s and %d snapshot", time.Since(started).Seconds(), strings.Count(string(text), "loading a snapshot from"))
		return err
	})
	return summary, err
}

func (b *bench) runCluster(ctx context.Context) (string, error) {
	var c cluster
	defer c.discard()
	if err := b.startCluster(ctx, &c); err != nil {
		return "", err
	}
	log.Print("cluster: failovers and a rolling restart")
	var gaps []float64
	for range 10 {
		gap, err := c.failover(ctx)
		if err != nil {
			return "", err
		}
		gaps = append(gaps, gap.Seconds())
	}
	if _, _, err := c.roles(ctx); err != nil {
		return "", err
	}
	restart, err := c.rollingRestart(ctx)
	leader, follower, errRoles := c.roles(ctx)
	err = cmp.Or(err, errRoles)
	if err != nil {
		return "", err
	}
	t := newTable("Case", "Result")
	t.add("writes resume after kill -9 of the leader, 10 times", fmt.Sprintf("median %.2f s, longest %.2f s", median(gaps), slices.Max(gaps)))
	t.add("three rolling restarts under a retrying client", restart)
	if err := b.compareReplicated(ctx, t, c.nodes, leader, follower); err != nil {
		return "", err
	}
	log.Print("cluster: a node joins")
	joined, err := b.joinUnderLoad(ctx, &c, leader)
	t.add("a fourth node joins under full write load", joined)
	return t.String(), err
}

// compareReplicated compares the cluster with a Redis that has two replicas. Unlike rankd, Redis
// acknowledges a write before it replicates it. The CPU time is that of the node which the clients call.
func (b *bench) compareReplicated(ctx context.Context, t *table, nodes []*server, leader, follower *server) error {
	c := comparison{bench: b, servers: []*server{leader, follower}, unmeasured: nodes}
	loaded := []*server{leader}
	if i := slices.IndexFunc(b.servers, func(p program) bool { return p.name == redisPeer.name }); i >= 0 {
		for n, p := 0, b.servers[i]; n < 3; n++ {
			p.name = fmt.Sprint(redisPeer.name, n)
			s, err := startServer(ctx, p, b.workDir)
			if err != nil {
				return err
			}
			defer s.discard()
			if n == 0 {
				c.servers, loaded = append(c.servers, s), append(loaded, s)
				p.args = append(slices.Clone(p.args), "--replicaof", loopback, s.port)
				if err := s.client.ConfigSet(ctx, "repl-diskless-sync-delay", "0").Err(); err != nil {
					return err
				}
			} else if err := s.awaitInfo(ctx, "replication", "master_link_status", "up"); err != nil {
				return s.explain(err)
			}
		}
	}
	for _, s := range loaded {
		log.Printf("cluster: loading %s", s.name)
		if err := s.fill(ctx, boardKey, playerGenerator{paddedName, scattered(b.members)}, 0, b.members); err != nil {
			return s.explain(err)
		}
	}
	results := c.emptyResults()
	for _, w := range []workload{pipelinedIncrements, unpipelinedIncrements, unpipelinedRanks, oneClientRanks} {
		if err := c.runRounds(ctx, w, results); err != nil {
			return err
		}
		atLeader := results[0].summarize(w).median
		t.add(w.name+" at the leader", atLeader.String())
		t.add(w.name+" through a follower", results[1].summarize(w).median.String())
		if len(results) > 2 {
			atPeer := results[2].summarize(w).median
			t.add(w.name+" on Redis with two replicas", fmt.Sprintf("%v; the leader has %.2fx", atPeer, atLeader.requestsPerSecond/atPeer.requestsPerSecond))
		}
	}
	return nil
}
