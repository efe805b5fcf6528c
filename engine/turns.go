package engine

import (
	"bytes"
	"time"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
)

// A Turn is a scheduled reset of a large board with a window, which changes all of its rows. Each node should
// precompute Call shortly before. The entry that reaches the boundary then takes that result.
type Turn struct {
	DB   int
	Call Call
	Time int // Unix milliseconds
}

// A turn is near from this long before its time, plus turnLeadPerRow for each row. That is several times as
// long as the precomputation takes.
const (
	leastTurnLead  = 15 * time.Second
	turnLeadPerRow = 10 * time.Microsecond
)

// NearTurns lists the turns whose precomputations should have started by a time, in Unix milliseconds.
func (e *Engine) NearTurns(now int) (turns []Turn) {
	const leastRowBytes = 32
	horizon := now + turnLead(e.SizeBytes()/leastRowBytes)
	turns = e.nearTurnsOfParts(now)
	if int(e.nextReset.Load()) > horizon {
		return turns
	}
	for db := range Databases {
		for from, more := 0, true; more; from += timersPerStep {
			turns, more = e.appendNearTurns(turns, db, from, now, horizon)
		}
	}
	return turns
}

func turnLead(rows int) (milliseconds int) {
	return int((leastTurnLead + time.Duration(rows)*turnLeadPerRow).Milliseconds())
}

const timersPerStep = 1024

// appendNearTurns looks at the timers from a rank on. A board that it misses because ranks have shifted is found by the next search.
func (e *Engine) appendNearTurns(turns []Turn, db, from, now, horizon int) (extended []Turn, more bool) {
	e.stepLock.Lock()
	defer e.stepLock.Unlock()
	if !leaderboard.MayHaveWindows(e.space) {
		return turns, false
	}
	seen := 0
	for name, content := range e.space.TimersBy(db, horizon, from) {
		if seen == timersPerStep {
			return turns, true
		}
		seen++
		turns = e.appendIfNear(turns, db, name, content, now)
	}
	return turns, false
}

// nearTurnsOfParts lists the turns of parts, which have no timer because their heads end their seasons.
func (e *Engine) nearTurnsOfParts(now int) (turns []Turn) {
	if e.Slots() == nil {
		return nil
	}
	for key := range e.walkSpreadKeys {
		if config := sets.Config(key); config.Spread.IsPart && config.NextReset != 0 {
			turns = e.appendIfNear(turns, key.DB(), key.Name(), key.Content(), now)
		}
	}
	return turns
}

func (e *Engine) appendIfNear(turns []Turn, db int, name []byte, content keyspace.Content, now int) []Turn {
	config, members := sets.ConfigOf(content), sets.BoardOf(content)
	if config.Window > 0 && command.IsLongConversion(members, e.longCost) && config.NextReset <= now+turnLead(members.Len()) {
		return append(turns, Turn{db, commandByName[command.RotateName].call(bytes.Clone(name)), config.NextReset})
	}
	return turns
}
