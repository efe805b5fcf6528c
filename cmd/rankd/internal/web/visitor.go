package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
)

// errNotAllowed means that the user lacks a right which does not depend on the board.
var errNotAllowed = errors.New("not allowed")

// visitor is the user as whom a request has signed in. Its methods go by the rights of the moment, and log nothing.
type visitor struct {
	login *server.Login
	name  string
	// gavePassword is false if the user needs none, whatever the request has sent.
	gavePassword bool
	// isSharded says that only database 0 exists.
	isSharded bool
}

type visitorKey struct{}

// visitorOf returns the user of a request that has passed the guard.
func visitorOf(r *http.Request) *visitor { return r.Context().Value(visitorKey{}).(*visitor) }

// may reports whether the user may run a command with these arguments.
func (v *visitor) may(args ...string) bool { return v.login.Check(args...) == nil }

// mayRead reports whether the console may show that a key exists.
func (v *visitor) mayRead(key string) bool {
	// The pattern that matches may be in a selector that allows only other commands.
	return v.login.MayRead(key) && !isKeyDenial(v.login.Check("zcard", key))
}

// mayUse reports whether the user may read in a database.
func (v *visitor) mayUse(db int) bool {
	return db == 0 || !v.isSharded && v.may("select", strconv.Itoa(db))
}

func isKeyDenial(err error) bool {
	denial, isDenial := errors.AsType[*acl.Denial](err)
	return isDenial && denial.Reason == acl.DeniedKey
}

// checkReads returns errNoBoard for a key or a database that the user may not read, so that it looks like a missing one.
func (v *visitor) checkReads(db int, commands ...[]string) error {
	var hidden error
	if !v.mayUse(db) {
		hidden = errNoBoard
	}
	for _, args := range commands {
		err := v.login.Check(args...)
		denial, isDenial := errors.AsType[*acl.Denial](err)
		switch {
		case isKeyDenial(err) && readCommand(args).Keys != engine.Keys{}:
			hidden = errNoBoard
		case isDenial:
			return fmt.Errorf("%w: %s", errNotAllowed, denial.Message())
		case err != nil:
			return err
		}
	}
	return hidden
}

// forRequest returns a copy of the site that answers one request that has passed the guard. The caller
// must call release afterwards.
func (s *site) forRequest(r *http.Request) (_ *site, release func()) {
	own, account := *s, s.server.OpenAccount()
	own.user, own.quota = visitorOf(r), &quota{charge: account.NewCharge()}
	own.account, own.sharding = account, s.server.Groups.View()
	return &own, account.Close
}
