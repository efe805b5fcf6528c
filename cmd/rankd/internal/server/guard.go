package server

import (
	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
)

const (
	errUserDeleted  reply.Error = "NOPERM the connection's user has been deleted"
	errUsersChanged reply.Error = "TRYAGAIN the command was not done: the users have changed while this node was out of touch"
)

// guard implements engine.Guard. It works from the users' IDs alone, because a request may come from a client of another node.
type guard struct{ server *Server }

func (g guard) UsersChanged(stored *engine.Users, hasRecovered bool) {
	u := &g.server.users
	// A replay passes through earlier states than the one that the node has saved.
	if hasRecovered || stored.Version > u.current().version {
		u.rebuild(func() { u.stored, u.hasRecovered = stored, hasRecovered })
	}
}

func (g guard) CheckCall(user engine.User, caller engine.Caller, call *engine.Call, place engine.Place) error {
	a, err := g.find(user)
	if err != nil {
		return err
	}
	if denial := a.Check(g.server.Commands.byIndex[call.Command.Index].Rights, call.Args); denial != nil {
		return g.refuse(denial, caller, place)
	}
	return nil
}

func (g guard) CheckArchive(user engine.User, caller engine.Caller, name []byte, place engine.Place) error {
	a, err := g.find(user)
	if err != nil || a.MayAccess(name, acl.Write) {
		return err
	}
	denial := &acl.Denial{Reason: acl.DeniedKey, User: a.Name(), Object: string(name)}
	if place == engine.InTransaction { // No rule has changed, so the words of EXEC would mislead.
		g.log(denial, caller, acl.Multi)
		return denial
	}
	return g.refuse(denial, caller, place)
}

func (g guard) Allows(user engine.User, args [][]byte) (bool, error) {
	command, err := g.server.Commands.Resolve(args)
	switch {
	case command == nil:
		return false, reply.Error("ERR Invalid command passed to redis.acl_check_cmd()")
	case err != nil:
		return false, reply.Error("ERR Wrong number of args for redis.acl_check_cmd()")
	case user.ID == uncheckedID:
		return true, nil
	}
	a, err := g.find(user)
	return err == nil && a.Check(command.Rights, args) == nil, err
}

func (g guard) find(user engine.User) (*account, error) {
	t := g.server.users.current()
	a := t.byID[user.ID&^provisionalBit]
	switch {
	case user.ID&provisionalBit != 0 && user.Version != t.version:
		return nil, errUsersChanged
	case a == nil:
		return nil, errUserDeleted
	}
	return a, nil
}

// refuse logs a denial, and returns its reply.
func (g guard) refuse(denial *acl.Denial, caller engine.Caller, place engine.Place) error {
	switch place {
	case engine.InScript:
		g.log(denial, caller, acl.Lua)
		return reply.Error("ERR ACL failure in script: " + denial.Message())
	case engine.InTransaction:
		g.log(denial, caller, acl.Multi)
		return errRevokedInTransaction(denial)
	default:
		g.log(denial, caller, acl.TopLevel)
		return denial
	}
}

func (g guard) log(denial *acl.Denial, caller engine.Caller, where acl.Context) {
	client := "user=" + denial.User + " (not a Redis client of this node)"
	if m, isLocal := caller.(*meter); isLocal {
		client = describeClient(m.handle)
	}
	g.server.logDenial(denial, where, client)
}
