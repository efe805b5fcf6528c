package server

import "rankd/engine"

// KnowsUsers is false while a new node lets nobody in, because it has yet to get the users.
func (s *Server) KnowsUsers() bool { return !s.users.current().isLocked }

// EngineUser is for a request that may go to another group, which checks it again if that group has later users.
// It must be called before the request's calls are checked.
func (l *Login) EngineUser() (engine.User, error) {
	t := l.server.users.current()
	a := t.authenticate(l.name, l.password)
	if a == nil {
		return engine.User{}, ErrWrongPassword
	}
	signedIn := newLogin(t, a, l.password)
	return signedIn.engineUser(), nil
}
