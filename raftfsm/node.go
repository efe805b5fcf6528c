// Package raftfsm makes an engine durable. Writes are gathered into Raft log
// entries, synced, and only then applied. A single node is a Raft group of one.
package raftfsm

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"rankd/engine"
	"rankd/raftfsm/internal/datadir"
	"rankd/raftfsm/internal/snapstore"
	"rankd/wal"
)

// Options configures Open. Every field must be set.
type Options struct {
	Dir    string
	Logger *slog.Logger
	// Fatal is called, on any goroutine, when the log cannot be written or
	// replayed. It must not return.
	Fatal func(error)
}

// Node is an engine with its log and snapshots. It is safe for concurrent use.
type Node struct {
	Options
	engine    *engine.Engine
	dir       *datadir.Dir
	log       *wal.Store
	snapshots *snapstore.Store

	raft    *raft.Raft // nil until Recover
	machine *stateMachine
	queue   *writeQueue
	saver   *saver
	room    *room

	ready   atomic.Bool
	closing chan struct{}
	workers sync.WaitGroup
}

// Open claims a data folder, creating it if need be, and checks its log. The
// node serves nothing until Recover has returned.
func Open(options Options) (*Node, error) { return open(options, vfs.Default, defaultSavePolicy) }

func open(options Options, fs vfs.FS, policy savePolicy) (n *Node, err error) {
	n = &Node{Options: options, engine: engine.New(), queue: newWriteQueue(), closing: make(chan struct{})}
	n.room = newRoom(n.engine, fs, options.Dir)
	if n.dir, err = datadir.Open(fs, options.Dir); err != nil {
		return nil, err
	}
	if err := n.openStores(fs); err != nil {
		_ = n.dir.Close() // the refusal is the error to report
		return nil, err
	}
	n.saver = newSaver(n.snapshots, policy, options.Logger)
	n.machine = &stateMachine{engine: n.engine, saver: n.saver, room: n.room, fatal: options.Fatal}
	return n, nil
}

func (n *Node) openStores(fs vfs.FS) (err error) {
	if n.snapshots, err = snapstore.Open(fs, n.dir.SnapshotPath()); err != nil {
		return err
	}
	latest, _, _ := n.snapshots.Latest()
	n.log, err = wal.Open(n.dir.LogPath(), wal.Options{FS: fs, Logger: n.Logger, SnapshotIndex: latest.Index, Fatal: n.Fatal})
	return err
}

// Close finishes the writes that were accepted and releases the folder. It must
// not run during Recover.
func (n *Node) Close() error {
	n.ready.Store(false)
	close(n.closing)
	n.queue.close()
	n.saver.close()
	n.workers.Wait()
	n.machine.stopping.Store(true)
	var err error
	if n.raft != nil {
		shutdown := n.raft.Shutdown()
		n.engine.Close() // Raft waits for a running snapshot, and this ends it.
		err = shutdown.Error()
	}
	n.engine.Close()
	return errors.Join(err, n.log.Close(), n.dir.Close())
}

// Status describes a node.
type Status struct {
	Loading       bool
	FreeDiskBytes int
	SaveStatus
}

// Status describes the node now. It never waits for a command.
func (n *Node) Status() Status {
	return Status{Loading: !n.ready.Load(), FreeDiskBytes: int(n.room.freeBytes.Load()), SaveStatus: n.saver.status()}
}

// Engine is the node's engine, for its figures and its scripts. Commands go through Run.
func (n *Node) Engine() *engine.Engine { return n.engine }
