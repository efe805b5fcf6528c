package engine

import (
	"bytes"
	"time"

	"rankd/engine/internal/command"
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
	if int(e.nextReset.Load()) > horizon {
		return nil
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
		config := sets.ConfigOf(content)
		if seen == timersPerStep {
			return turns, true
		}
		seen++
		members := sets.BoardOf(content)
		if config.Window > 0 && command.IsLongConversion(members, e.longCost) && config.NextReset <= now+turnLead(members.Len()) {
			call := Call{Command: commandByName[command.RotateName], Args: [][]byte{[]byte(command.RotateName), bytes.Clone(name)}}
			turns = append(turns, Turn{db, call, config.NextReset})
		}
	}
	return turns, false
}
