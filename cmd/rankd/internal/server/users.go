package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/acl"
	"rankd/engine"
)

// Users holds a node's view of the users, and changes them through the log. It is safe for concurrent use.
type Users struct {
	server *Server
	table  atomic.Pointer[userTable]
	log    acl.Log
	// sharing is nil if the server has no Groups.
	sharing *sharing
	// editMu makes this node's edits take turns, so that only those of different nodes can conflict.
	editMu sync.Mutex

	mu           sync.Mutex // is held to replace the table, and guards the fields below
	stored       *engine.Users
	hasRecovered bool
	isInDoubt    bool // the node has lost its leader, and has not caught up since
	// awaitsFirstUsers says that the node belongs to a new group, which may have yet to hear that there are users.
	awaitsFirstUsers bool
	changed          chan struct{} // is closed and replaced with the table
}

func (u *Users) init(s *Server) {
	u.server, u.stored, u.changed = s, s.node.SavedUsers(), make(chan struct{})
	u.table.Store(new(userTable))
	if s.Groups != nil {
		u.sharing = s.startSharing()
		u.sharing.settings.OnCurrentChange(u.followGroups)
	}
	u.awaitsFirstUsers = s.Settings().Meet != "" && u.stored.Version == 0 && s.Settings().UnlockDefaultUser != "yes"
	u.rebuild(func() {})
}

// followGroups is called when this node's group has fetched the changes that it missed, or may be missing some again.
func (u *Users) followGroups() {
	if u.server.sharesWithGroups() {
		u.rebuild(func() { u.awaitsFirstUsers = u.awaitsFirstUsers && !u.sharing.settings.IsCurrent() })
	}
}

// rebuild calls change under the lock, and then replaces the table.
func (u *Users) rebuild(change func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	change()
	settings := u.server.Settings()
	t := newUserTable(u.stored, u.current(), u.server)
	t.localizeDefault(settings.Password, settings.UnlockDefaultUser == "yes")
	t.isProvisional = !u.hasRecovered || u.isInDoubt || u.isGroupBehind()
	if u.awaitsFirstUsers {
		t.isLocked, t.isOpen, t.isProvisional = true, false, true
	}
	u.table.Store(t)
	close(u.changed)
	u.changed = make(chan struct{})
}

func (u *Users) isGroupBehind() bool {
	return u.server.sharesWithGroups() && !u.sharing.settings.IsCurrent()
}

func (u *Users) current() *userTable { return u.table.Load() }

// Users returns the server's users.
func (s *Server) Users() *Users { return &s.users }

// UsersChanged returns a channel that is closed when any user, or the password of --requirepass, may next have changed.
func (s *Server) UsersChanged() <-chan struct{} {
	s.users.mu.Lock()
	defer s.users.mu.Unlock()
	return s.users.changed
}

// Get returns nil if there is no such user. The default user is as this node's flags make it.
func (u *Users) Get(name string) *acl.User {
	if a := u.current().byName[name]; a != nil {
		return a.User
	}
	return nil
}

// List returns all users, sorted by name.
func (u *Users) List() (users []*acl.User) {
	for a := range maps.Values(u.current().byName) {
		users = append(users, a.User)
	}
	slices.SortFunc(users, func(a, b *acl.User) int { return strings.Compare(a.Name(), b.Name()) })
	return users
}

// Log holds this node's refusals.
func (u *Users) Log() *acl.Log { return &u.log }

// CatchUp applies the changes that any node has answered. It may block. A node
// that is loading or has no leader goes on with the users that it knows.
func (u *Users) CatchUp() {
	if !u.current().isProvisional && u.server.node.CatchUp() != nil {
		u.setInDoubt(true)
	}
}

// mayLag reports whether a sign-in or an admin command has to catch up first. A cluster that stores no users is spared that.
func (u *Users) mayLag() bool {
	return u.current().version > 0 && u.server.Settings().RaftAddress != ""
}

func (u *Users) setInDoubt(isInDoubt bool) { u.rebuild(func() { u.isInDoubt = isInDoubt }) }

// watchLeader keeps the table provisional from the loss of a leader until the node has caught up again.
func (u *Users) watchLeader() {
	const retryInterval = 100 * time.Millisecond
	s := u.server
	for {
		usersChanged := s.UsersChanged()
		leader, leaderChanged := s.node.Leader()
		var retry <-chan time.Time
		switch isProvisional := u.current().isProvisional; {
		case leader.ID == "" && !isProvisional:
			u.setInDoubt(true)
		case leader.ID == "" || !isProvisional:
		case !s.node.Status().Loading && !u.isGroupBehind() && s.node.CatchUp() == nil:
			u.setInDoubt(false)
		default:
			retry = time.After(retryInterval)
		}
		select {
		case <-s.closed:
			return
		case <-usersChanged:
		case <-leaderChanged:
		case <-retry:
		}
	}
}

// wakeClients has idle and blocked clients look at each new table, since it may end their connections.
func (u *Users) wakeClients() {
	s := u.server
	for seen := u.current(); ; {
		changed, t := s.UsersChanged(), u.current()
		if t.version != seen.version || seen.isProvisional && !t.isProvisional {
			for _, h := range s.clients.connected() {
				h.transport.Wake()
			}
		}
		seen = t
		select {
		case <-s.closed:
			return
		case <-changed:
		}
	}
}
