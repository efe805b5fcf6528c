package raftfsm

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/clock"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/saver"
)

const (
	expiryInterval = 50 * time.Millisecond
	pollInterval   = time.Second
)

// maintenance runs the periodic work of a node that serves.
type maintenance struct {
	lifetime    context.Context
	engine      *engine.Engine
	clock       *clock.Clock
	queue       *writeQueue
	limits      *resourceLimits
	saver       *saver.Saver
	cluster     *cluster.Cluster
	clockWatch  *clockWatch
	upgrader    *upgrader
	sweeper     *sweeper
	precomputer *precomputer
	logger      *slog.Logger
}

// start needs a running committer. The goroutines that it starts end with the node's lifetime.
func (m *maintenance) start(workers *sync.WaitGroup) {
	// A leader reviews the members before it serves, so that the first client of a new cluster finds the newest level.
	if m.cluster.Router.IsLeader() {
		m.reviewMembers()
	}
	workers.Go(m.watchMembers)
	workers.Go(m.reclaimSpace)
	workers.Go(m.sweeper.run)
	workers.Go(func() { m.precomputer.precomputeTurns(m.clock) })
	workers.Go(func() { m.saver.CheckStored(m.lifetime) })
}

// reclaimSpace frees the expired keys that nobody reads, and the log's space if the disk is nearly full.
// Its entries also end the seasons that are due.
func (m *maintenance) reclaimSpace() {
	for await.Sleep(m.lifetime, expiryInterval) {
		m.checkDisk()
		m.sweeper.wakeIfNeeded()
		for m.cluster.Router.IsLeader() && m.engine.HasExpired(m.clock.Now()) {
			if err := m.queue.logTime(); err != nil {
				break
			}
			m.checkDisk()
		}
	}
}

func (m *maintenance) checkDisk() {
	m.limits.measureDisk()
	if m.limits.isDiskLow() {
		m.saver.ReclaimLog()
	}
}

// watchMembers runs on every node, so that a new leader knows already whether its clock is right.
func (m *maintenance) watchMembers() {
	for await.Sleep(m.lifetime, pollInterval) {
		m.reviewMembers()
		m.clockWatch.logChanges()
		if err := m.clockWatch.noteRunning(); err != nil {
			m.logger.Error("cannot store the node's identity", "error", err)
		}
	}
}

func (m *maintenance) reviewMembers() {
	status := m.cluster.Group.Status()
	reports := m.cluster.Monitor.Poll(status)
	if m.cluster.Router.IsLeader() {
		m.upgrader.review(status, reports)
	}
}
