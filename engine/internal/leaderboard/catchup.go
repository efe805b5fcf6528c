package leaderboard

import (
	"rankd/engine/internal/keyspace"
)

// MayBeBehind reports whether any key of a database may have deferred work at a time. It takes no lookup.
func MayBeBehind(space *keyspace.Keyspace, db, time int) bool {
	return space.HasTimerDueBy(db, time) || space.HasBacklog()
}

// IsBehind reports whether a read of a key at a time must wait for a CatchUp of that key.
func IsBehind(key *keyspace.Key, time int) bool {
	for range dueBoards(key.Space(), key.DB(), key.Name(), time) {
		return true
	}
	return NeedsSweep(key)
}

// CatchUp does the deferred work on a key: it ends a season that is due, and applies the bans and erasures
// of the backlog. It must be called on every node alike, for each key that a call names and before
// the call runs. mayWrite says that the call may change the key.
func (s *Seasons) CatchUp(db int, name []byte, mayWrite bool) {
	for key := range dueBoards(s.Space, db, name, s.Space.Time()) {
		s.endOnTime(key)
	}
	if s.Space.HasBacklog() {
		key := s.Space.Find(db, name)
		Sweep(&key, mayWrite)
	}
}
