package web

import (
	"errors"
	"net/http"
	"strconv"
)

// errNotAllowed means that the user may not run a command on any key.
var errNotAllowed = errors.New("not allowed")

// visitor is the user as whom a request has signed in.
type visitor struct {
	name string
	// gavePassword is false if the user needs none.
	gavePassword bool
}

// visitorOf returns the user of a request that has passed the guard.
func visitorOf(r *http.Request) *visitor {
	_, password, _ := r.BasicAuth()
	return &visitor{name: "default", gavePassword: password != ""}
}

// may reports whether the user may run a command with these arguments.
func (v *visitor) may(...string) bool { return true }

// mayRead reports whether the user may read a key.
func (v *visitor) mayRead(string) bool { return true }

// mayUse reports whether the user may read in a database.
func (v *visitor) mayUse(db int) bool { return db == 0 || v.may("select", strconv.Itoa(db)) }

// forRequest returns a copy of the site that answers one request that has passed the guard. The caller
// must call release afterwards.
func (s *site) forRequest(r *http.Request) (_ *site, release func()) {
	own, account := *s, s.server.OpenAccount()
	own.user, own.quota = visitorOf(r), &quota{charge: account.NewCharge()}
	return &own, account.Close
}
