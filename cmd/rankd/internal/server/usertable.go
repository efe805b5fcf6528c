package server

import (
	"rankd/cmd/rankd/internal/acl"
	"rankd/engine"
)

// account is a user as this node sees it.
type account struct {
	*acl.User
	id     int    // is that of engine.User
	stored string // is empty for a default user that has never been changed
}

// userTable is all users at one moment. It never changes, so a client may keep it without a lock.
type userTable struct {
	version int
	byName  map[string]*account
	byID    map[int]*account
	// defaultAccount has this node's --requirepass and --unlock-default-user.
	defaultAccount *account
	isOpen         bool // a client is the default user without signing in
	// isProvisional says that the cluster may have later users, because this node is loading or has lost its leader.
	isProvisional bool
	// isLocked lets nobody in, because the node cannot know yet who may.
	isLocked bool
}

// newUserTable parses only the records that differ from those of the previous table.
func newUserTable(stored *engine.Users, previous *userTable, server *Server) *userTable {
	t := &userTable{version: stored.Version, byName: map[string]*account{}, byID: map[int]*account{}}
	t.add(&account{User: acl.Default(), id: engine.DefaultUserID})
	for _, record := range stored.Records {
		if record.Name == acl.DefaultName {
			record.ID = engine.DefaultUserID
		}
		a := previous.byID[record.ID]
		if a == nil || a.stored != record.Data || a.Name() != record.Name {
			a = parseAccount(record, server)
		}
		t.add(a)
	}
	return t
}

func parseAccount(record engine.UserRecord, server *Server) *account {
	user, err := acl.Decode(record.Name, record.Data)
	if err != nil {
		server.Logger.Error("a stored user cannot be read, and has no rights on this node", "user", record.Name, "error", err)
		user, _ = acl.NewUser(record.Name) // The name was checked before it was stored.
	}
	return &account{User: user.FollowSharding(server.isSharded), id: record.ID, stored: record.Data}
}

func (t *userTable) add(a *account) { t.byName[a.Name()], t.byID[a.id] = a, a }

// localizeDefault applies this node's flags. The stored default user keeps its ID, by which other nodes forward its calls.
func (t *userTable) localizeDefault(password string, isUnlocked bool) {
	local := *t.byID[engine.DefaultUserID]
	if isUnlocked {
		local = account{User: acl.Default(), id: uncheckedID}
	}
	local.User = local.WithPassword(password)
	t.defaultAccount, t.byName[acl.DefaultName] = &local, &local
	t.isOpen = local.Enabled() && local.NoPass()
}

const (
	// uncheckedID is the ID whose requests the engine never checks.
	uncheckedID = 0
	// provisionalBit marks the ID of a provisional login, whose calls fail if the users have changed before they run.
	provisionalBit = 1 << 48
)

// authenticate returns nil unless the user exists, is on and has the password.
func (t *userTable) authenticate(name string, password []byte) *account {
	a := t.byName[name]
	if a == nil || t.isLocked {
		t.defaultAccount.Accepts(password) // The time of a failure then does not tell whether the user exists.
		return nil
	}
	if !a.Accepts(password) {
		return nil
	}
	return a
}
