package server

import (
	"bytes"
	"slices"
	"time"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/shared"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

const (
	usersLevel = 2
	// editTimeout bounds the attempts of an edit that keeps conflicting with those of other nodes.
	editTimeout = 10 * time.Second
)

// Update stores the user that change returns. It gives change the stored user, or nil if there is none, and calls it
// again if another node has changed that user meanwhile. Update blocks until the nodes have the change. Its errors are replies.
func (u *Users) Update(name string, change func(old *acl.User) (*acl.User, error)) error {
	return u.edit(func(t *userTable) ([]engine.UserEdit, error) {
		old := t.byName[name]
		switch {
		case name == acl.DefaultName:
			old = t.byID[engine.DefaultUserID]
		case old == nil && len(t.byName) >= acl.MaxUsers:
			return nil, acl.ErrTooManyUsers
		case old == nil:
			old = new(account)
		}
		changed, err := change(old.User)
		if err != nil {
			return nil, err
		}
		encoded := changed.Encode()
		if old.User != nil && encoded == old.Encode() {
			return nil, nil
		}
		return []engine.UserEdit{{Name: name, Old: old.stored, New: encoded}}, nil
	})
}

// Delete removes users in one step, and counts those that existed. It blocks as Update does.
func (u *Users) Delete(names []string) (deleted int, err error) {
	if slices.Contains(names, acl.DefaultName) {
		return 0, reply.Error("ERR The 'default' user cannot be removed")
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	err = u.edit(func(t *userTable) (edits []engine.UserEdit, _ error) {
		for _, name := range names {
			if a := t.byName[name]; a != nil {
				edits = append(edits, engine.UserEdit{Name: name, Old: a.stored})
			}
		}
		deleted = len(edits)
		return edits, nil
	})
	return deleted, err
}

// An editPlan works out the edits that a command makes to a table.
type editPlan func(*userTable) ([]engine.UserEdit, error)

func (u *Users) edit(plan editPlan) error {
	node := u.server.node
	if node.Status().Loading {
		return reply.Error(engine.Loading)
	}
	for deadline := time.Now().Add(editTimeout); time.Now().Before(deadline); {
		if err := u.catchUpForEdit(); err != nil {
			return reply.Errorf("TRYAGAIN the users were not changed: %v", err)
		}
		// The leader would refuse the call too, but a leader of the first version could not even decode it.
		if level := node.Engine().Level(); level < usersLevel {
			return reply.Errorf("ERR changing users needs feature level %d, and the data is at level %d; the level rises once every node "+
				"runs a version that has it, without --hold-level", usersLevel, level)
		}
		isDone, err := u.tryEdit(plan)
		if err != nil {
			return err
		}
		if isDone {
			if !u.server.sharesWithGroups() { // Otherwise the home has waited for the nodes of every group.
				node.SpreadUsers()
			}
			return nil
		}
	}
	return reply.Error("TRYAGAIN the users were not changed, because other clients kept changing them")
}

func (u *Users) catchUpForEdit() error {
	if u.server.sharesWithGroups() {
		return u.sharing.settings.CatchUp(u.sharing.lifetime)
	}
	return u.server.node.CatchUp()
}

// tryEdit returns false if another edit came first.
func (u *Users) tryEdit(plan editPlan) (isDone bool, err error) {
	const maxReplyBytes = 1 << 10
	u.editMu.Lock()
	defer u.editMu.Unlock()
	edits, err := plan(u.current())
	if len(edits) == 0 {
		return true, err
	}
	if u.server.sharesWithGroups() {
		answer, err := u.sharing.settings.Make(u.sharing.lifetime, shared.Change{Args: engine.EditUsers(edits).Args})
		return string(answer) == ":1\r\n", err
	}
	out := &resp.Writer{LimitBytes: maxReplyBytes}
	request := &raftfsm.Request{Request: engine.Request{Calls: []engine.Call{engine.EditUsers(edits)}, Out: out}}
	for answered := 0; answered == 0; {
		answered = u.server.node.Run(request)
	}
	if message, failed := bytes.CutPrefix(out.Buffer, []byte("-")); failed {
		return false, reply.Error(bytes.TrimSpace(message))
	}
	return string(out.Buffer) == ":1\r\n", nil
}
