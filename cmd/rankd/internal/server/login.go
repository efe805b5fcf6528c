package server

import (
	"rankd/cmd/rankd/internal/acl"
	"rankd/engine"
)

// login says who a client is, as of one table of users.
type login struct {
	table   *userTable
	account *account // is the default user's until the client signs in
	// isRestricted copies what the account says, so that dispatch follows no pointer for it.
	isRestricted  bool
	authenticated bool
	// isProvisional says that a provisional table has let the client in, so it is judged again when the users change.
	isProvisional bool
	password      []byte // is kept only for that purpose, and is nil if the client gave none
}

func defaultLogin(t *userTable) login {
	l := login{authenticated: t.isOpen, isProvisional: t.isProvisional}
	return l.as(t, t.defaultAccount)
}

func newLogin(t *userTable, a *account, password []byte) login {
	l := login{authenticated: true, isProvisional: t.isProvisional}
	if t.isProvisional {
		l.password = append([]byte{}, password...)
	}
	return l.as(t, a)
}

func (l login) as(t *userTable, a *account) login {
	l.table, l.account, l.isRestricted = t, a, !a.Unrestricted()
	if !t.isProvisional {
		l.isProvisional, l.password = false, nil
	}
	return l
}

// under returns the login as of a later table, or false if its connection must end.
func (l login) under(t *userTable) (_ login, isValid bool) {
	a := t.byName[l.account.Name()]
	switch {
	case l.table.isLocked:
		return defaultLogin(t), true
	case !l.isProvisional || t.version == l.table.version:
		isValid = a != nil && a.id == l.account.id
	case l.password == nil:
		return defaultLogin(t), true
	default:
		isValid = a != nil && a.Accepts(l.password)
	}
	if !isValid {
		return l, false
	}
	return l.as(t, a), true
}

func (l *login) needsAuth() bool { return !l.authenticated && !l.table.isOpen }

// isLimited is false if every call is allowed.
func (l *login) isLimited() bool { return l.isRestricted || !l.authenticated }

func (l *login) engineUser() engine.User {
	user := engine.User{ID: l.account.id, Version: l.table.version, IsRestricted: l.isRestricted}
	if l.isProvisional && user.ID != uncheckedID {
		user.ID |= provisionalBit
	}
	return user
}

// ErrWrongPassword says that a user is unknown, is off, or has other passwords.
var ErrWrongPassword error = &acl.Denial{Reason: acl.DeniedAuth}

// Login is a user who has signed in without a connection, as on the console. Unlike a
// connection, it ends with its password. It is safe for concurrent use.
type Login struct {
	server   *Server
	name     string
	password []byte
}

// IsOpen reports whether the default user needs no password on this node.
func (s *Server) IsOpen() bool { return s.users.current().isOpen }

// SignIn is AUTH without a connection. An empty name is the default user's. The text client describes
// the caller in ACL LOG. SignIn may block before it fails.
func (s *Server) SignIn(name, password, client string) (*Login, error) {
	if name == "" {
		name = acl.DefaultName
	}
	l := &Login{server: s, name: name, password: []byte(password)}
	if s.users.mayLag() && !l.IsValid() { // A success needs no catch-up, because each later use checks the password again.
		s.users.CatchUp()
	}
	if !l.IsValid() {
		s.logDenial(&acl.Denial{Reason: acl.DeniedAuth, User: name, Object: "AUTH"}, acl.TopLevel, client)
		return nil, ErrWrongPassword
	}
	return l, nil
}

func (l *Login) account() *account { return l.server.users.current().authenticate(l.name, l.password) }

// IsValid reports whether the name and the password would still sign in.
func (l *Login) IsValid() bool { return l.account() != nil }

// Check returns nil if the user may make a call now. A missing right is an *acl.Denial, which is not logged.
func (l *Login) Check(args ...string) error {
	call := make([][]byte, len(args))
	for i, arg := range args {
		call[i] = []byte(arg)
	}
	command, err := l.server.Commands.Resolve(call)
	if err != nil {
		return err
	}
	a := l.account()
	if a == nil {
		return ErrWrongPassword
	}
	if denial := a.Check(command.Rights, call); denial != nil {
		return denial
	}
	return nil
}

// MayRead reports whether the user's key patterns allow reading a key.
func (l *Login) MayRead(key string) bool {
	a := l.account()
	return a != nil && a.MayAccess([]byte(key), acl.Read)
}
