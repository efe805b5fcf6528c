package engine

import (
	"cmp"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/users"
	"rankd/engine/internal/wire"
)

// The server checks a call against its user's rights before the call reaches the engine. The engine has
// its Guard check only what the server cannot: the calls of scripts, the archives that a board lists, and
// calls that were checked against other users than the engine has now. A write is checked before it is
// logged, so the log knows nothing of rights.

// User says on whose behalf a request runs. The zero value may do anything, and is never checked.
type User struct {
	ID int // is DefaultUserID or the ID of a UserRecord
	// Version is that of the users against which the request's calls have been checked.
	Version int
	// IsRestricted is false if the user could make any call at that version.
	IsRestricted bool
}

// DefaultUserID stands for the default user, who exists without being stored.
const DefaultUserID = users.FirstID - 1

// Place says where a call is made.
type Place int

// These are the places.
const (
	AtTopLevel Place = iota
	InTransaction
	InScript
)

// Guard knows what users may do. Its methods may be called with the engine locked. Their
// errors are replies, and caller is nil for a request that another node has forwarded.
type Guard interface {
	// UsersChanged is given each new state of the users. They may be outdated until hasRecovered is true.
	UsersChanged(users *Users, hasRecovered bool)
	// CheckCall returns an error unless the user may make the call.
	CheckCall(user User, caller Caller, call *Call, place Place) error
	// CheckArchive returns an error unless the user may change the archive.
	CheckArchive(user User, caller Caller, name []byte, place Place) error
	// Allows answers redis.acl_check_cmd, which can ask about the host's commands too.
	Allows(user User, args [][]byte) (bool, error)
}

// SetGuard must be called before the first entry or snapshot. Without a guard, every call is allowed.
func (e *Engine) SetGuard(guard Guard) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.guard = guard
}

type noGuard struct{}

func (noGuard) UsersChanged(*Users, bool)                      {}
func (noGuard) CheckCall(User, Caller, *Call, Place) error     { return nil }
func (noGuard) CheckArchive(User, Caller, []byte, Place) error { return nil }
func (noGuard) Allows(User, [][]byte) (bool, error)            { return true, nil }

// isOutdated reports whether the users have changed since a request's calls were checked.
func (e *Engine) isOutdated(user User) bool { return user.Version != e.Users().Version && user.ID != 0 }

// recheck replaces with an error each call that the request's user may no longer make. It
// spares SELECT, because the rest of a pipeline would otherwise reach the wrong database.
func (e *Engine) recheck(request *Request) {
	request.refuseEach(func(call *Call, place Place) error {
		call = call.covered()
		if call.Command.Index < 0 || call.Command.definition.SurvivesFailure {
			return nil
		}
		return e.guard.CheckCall(request.User, request.Caller, call, place)
	})
}

// refuseEach replaces each call that fails a check with its error. The other calls of its transaction still run, as in Redis.
func (r *Request) refuseEach(check func(*Call, Place) error) {
	for i := range r.Calls {
		place := AtTopLevel
		if r.Calls[i].Transaction != nil {
			place = InTransaction
		}
		r.Calls[i].each(func(call *Call) {
			if err := check(call, place); err != nil {
				call.refuse(err.Error())
			}
		})
	}
}

// checkRights is the leader's check of a request that is about to be logged.
func (e *Engine) checkRights(request *Request, view *dataView) {
	if e.isOutdated(request.User) {
		e.recheck(request)
	} else if !request.User.IsRestricted {
		return
	}
	request.refuseEach(func(call *Call, place Place) (err error) {
		if !call.Command.definition.ReachesArchives {
			return nil
		}
		// A transaction may abort before its SELECT, so after any SELECT the call could meet any database.
		from, to := request.DB, request.DB+1
		if anyHasFlags(request.Calls, command.Selects) {
			from, to = 0, Databases
		}
		for db := from; db < to; db++ {
			err = cmp.Or(err, e.checkArchives(request, view.open().Find(db, call.Args[1]), place))
		}
		return err
	})
}

// checkArchives is needed because archives keep their names when their board is renamed or restored.
func (e *Engine) checkArchives(request *Request, board keyspace.Key, place Place) error {
	for _, name := range leaderboard.Archives(&board) {
		if err := e.guard.CheckArchive(request.User, request.Caller, name, place); err != nil {
			return err
		}
	}
	return nil
}

// checkScriptCall checks a call that the running script makes.
func (x *executor) checkScriptCall(call *Call) error {
	e, request := x.engine, x.request
	if !request.User.IsRestricted && !e.isOutdated(request.User) {
		return nil
	}
	err := e.guard.CheckCall(request.User, request.Caller, call, InScript)
	if err == nil && call.Command.definition.ReachesArchives {
		err = e.checkArchives(request, x.ctx.Space.Find(x.ctx.DB, call.Args[1]), InScript)
	}
	return err
}

func appendUser(data []byte, user User) []byte {
	return wire.AppendFlag(wire.AppendInt(wire.AppendInt(data, user.ID), user.Version), user.IsRestricted)
}

func (d *decoder) user() User { return User{ID: d.Int(), Version: d.Int(), IsRestricted: d.Flag()} }
