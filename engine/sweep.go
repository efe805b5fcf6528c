package engine

import (
	"bytes"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// Backlog returns two rising numbers: those of the oldest and the latest ban, unban or erasure that
// may not have reached every key and the change feed yet. Both are 0 if there is none.
func (e *Engine) Backlog() (oldest, latest int) {
	if !e.hasBacklog.Load() {
		return 0, 0
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	oldest, latest = leaderboard.BacklogRange(e.space)
	oldestInFeed, latestInFeed := feed.Backlog(e.space)
	if oldest == 0 || oldestInFeed != 0 && oldestInFeed < oldest {
		oldest = oldestInFeed
	}
	return oldest, max(latest, latestInFeed)
}

// Sweep takes the present backlog to every key, in short steps. It calls log with each request that must go through
// the log, and stops if log returns false. The requests have no reply unless they fail. Only the leader need sweep.
func (e *Engine) Sweep(log func(Request) (applied bool)) {
	if !e.hasBacklog.Load() {
		return
	}
	e.mu.RLock()
	s := sweeper{engine: e, space: e.space, log: log}
	latest := leaderboard.SweepSerial(e.space)
	databases := leaderboard.BacklogDatabases(e.space)
	e.mu.RUnlock()
	if latest == 0 {
		return
	}
	for db, isListed := range databases {
		if isListed && !s.sweepDatabase(db) {
			return
		}
	}
	s.logCall(0, Call{Command: finishSweepCommand, Args: [][]byte{[]byte(finishSweepCommand.Name), strconv.AppendInt(nil, int64(latest), 10)}})
}

// A sweeper's scan may miss a key that comes or is renamed meanwhile. That is safe, because the call that did so has made the key catch up.
type sweeper struct {
	engine *Engine
	space  *keyspace.Keyspace
	log    func(Request) bool
}

// A step looks at about this many keys, and an entry changes about this many. Either takes a few milliseconds at most.
const keysPerSweepStep, keysPerSweepEntry = 256, 256

func (s *sweeper) sweepDatabase(db int) (ok bool) {
	var behind [][]byte
	for cursor, isDone := uint64(0), false; !isDone; {
		cursor, behind, ok = s.step(db, cursor, behind)
		isDone = cursor == 0
		if ok && len(behind) > 0 && (isDone || len(behind) >= keysPerSweepEntry) {
			ok, behind = s.logCall(db, catchUpCall(behind)), nil
		}
		if !ok {
			return false
		}
	}
	return true
}

// step returns false if a restore has replaced the keyspace, in which the cursor means nothing.
func (s *sweeper) step(db int, cursor uint64, behind [][]byte) (next uint64, extended [][]byte, ok bool) {
	s.engine.stepLock.Lock()
	defer s.engine.stepLock.Unlock()
	if s.engine.space != s.space {
		return 0, nil, false
	}
	for budget := keysPerSweepStep; budget > 0; budget-- {
		cursor = s.space.Scan(db, cursor, func(name []byte, kind keyspace.Kind) {
			budget--
			if kind == sets.SortedSet && leaderboard.NeedsSweep(new(s.space.Find(db, name))) {
				behind = append(behind, bytes.Clone(name))
			}
		})
		if cursor == 0 {
			break
		}
	}
	return cursor, behind, true
}

func (s *sweeper) logCall(db int, call Call) (applied bool) {
	return s.log(Request{DB: db, Calls: []Call{call}, Out: new(resp.Writer)})
}
