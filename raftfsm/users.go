package raftfsm

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"rankd/engine"
	"rankd/raftfsm/internal/datadir"
	"rankd/raftfsm/internal/peer"
)

// learnUsersMethod answers once the node has caught up with the leader, and has saved its users.
const learnUsersMethod peer.Method[peer.Empty, peer.Empty] = "/users"

// usersCopy keeps the users in a file of their own, because a node must judge its clients before it has
// loaded its snapshot, and while it has no quorum to tell it which entries are committed. It is safe for concurrent use.
type usersCopy struct {
	folder *datadir.Dir
	mu     sync.Mutex // is held to write the file
	saved  atomic.Pointer[engine.Users]
}

func (c *usersCopy) open(folder *datadir.Dir) error {
	users, err := folder.ReadUsers()
	c.folder = folder
	c.saved.Store(users)
	return err
}

// advance saves the users unless the file has later ones, as it does during a replay.
func (c *usersCopy) advance(users *engine.Users) error {
	if users.Version <= c.saved.Load().Version {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if users.Version <= c.saved.Load().Version {
		return nil
	}
	return c.write(users)
}

// reset saves the users of an engine that has caught up. The file has later ones only if it was left over from other data.
func (c *usersCopy) reset(e *engine.Engine) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if users := e.Users(); users.Version != c.saved.Load().Version {
		return c.write(users)
	}
	return nil
}

func (c *usersCopy) write(users *engine.Users) error {
	err := c.folder.WriteUsers(users)
	if err == nil {
		c.saved.Store(users)
	}
	return err
}

// SavedUsers returns the latest users that the node has known, even before Recover.
func (n *Node) SavedUsers() *engine.Users { return n.storage.users.saved.Load() }

// SpreadUsers returns once every node has applied and saved the changes of users that were answered
// before the call. It waits for another node only as long as a silent node counts as up. That node learns of them later, from the log.
func (n *Node) SpreadUsers() {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(n.lifetime, timeout)
	defer cancel()
	var answers sync.WaitGroup
	if link := n.cluster.Link; link != nil {
		status := n.cluster.Group.Status()
		for _, member := range status.Members {
			if member.ID != status.Self.ID {
				answers.Go(func() { _, _ = learnUsersMethod.Ask(ctx, link, member.Member, peer.Empty{}) })
			}
		}
	}
	_, _ = n.learnUsers(peer.Empty{}) // The change is committed, whether or not this node can follow the leader.
	answers.Wait()
}

func (n *Node) learnUsers(peer.Empty) (peer.Empty, error) {
	if !n.serving.Load() {
		return peer.Empty{}, ErrLoading
	}
	if err := n.CatchUp(); err != nil {
		return peer.Empty{}, err
	}
	return peer.Empty{}, n.storage.users.advance(n.engine.Users())
}

// saveSeededUsers lets a restored node know its users from its first start on.
func (s *storage) saveSeededUsers() error {
	meta, _, _ := s.Snapshots.Latest()
	_, file, err := s.Snapshots.Open(meta.ID)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // The file was only read.
	users, err := engine.ReadUsers(file)
	if err != nil {
		return err
	}
	return s.users.advance(users)
}
