package spread

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

const (
	maxCopyAttempts = 8
	// maxFreeze leaves the rest of a second to the commit and to the parts' activation.
	maxFreeze = 500 * time.Millisecond
	// A board freezes once at most freezeRows changed members are left, which is one round. Under writes that
	// keep it above that, the limit rises with each round, up to what takes well under maxFreeze.
	freezeRows, freezeRowsPerRound, maxFreezeRows = 16 << 10, 2 << 10, 96 << 10
	// A copy gives up after copyPatience without a round that succeeds, and after catchUpPatience from the end of the walk.
	copyPatience, catchUpPatience    = 10 * time.Second, time.Minute
	copyRetryPause, frozenRetryPause = 20 * time.Millisecond, 2 * time.Millisecond
	// thawPause lets the writes that have waited through, before the next freeze.
	thawPause = maxFreeze
	// movePause is the wait for a board whose slot is frozen by a move.
	movePause = 250 * time.Millisecond

	restartPrefix = "RESTART "
)

// errHeadMoved means that the spreading goes on in another group.
var errHeadMoved = errors.New("TRYAGAIN the board has moved to another group, which goes on spreading it")

var errLeaderChanged = errors.New("TRYAGAIN the board's group has changed its leader")

// runCalls sends each call to the group of its key, and returns their replies. It is safe for concurrent use.
type runCalls func(calls []engine.Call) (replies [][]byte)

// copyRows fills the parts of a board whose spreading has begun, and commits the spreading. The parts are then still dormant.
// After an error the board may be frozen, and if the group has lost its leader, the spreading may be committed.
func copyRows(ctx context.Context, e *engine.Engine, run runCalls, name []byte) (err error) {
	for range maxCopyAttempts {
		if ctx.Err() != nil {
			return errLeaderChanged
		}
		var rows *engine.RowCopy
		if rows, err = e.StartRowCopy(name); err == nil {
			err = (&copyAttempt{rows: rows, run: run}).complete(ctx)
			rows.Close()
		} else if mayPass(err) && groups.Sleep(ctx, movePause) {
			continue
		}
		if hasCode(err, "MOVED") {
			return errHeadMoved
		} else if !hasCode(err, restartPrefix) {
			return err
		}
	}
	_, reason, _ := strings.Cut(err.Error(), " ")
	return fmt.Errorf("ERR the board was not spread, after %d attempts: %s", maxCopyAttempts, reason)
}

type copyAttempt struct {
	rows *engine.RowCopy
	run  runCalls
}

func hasCode(err error, codes ...string) bool {
	return err != nil && slices.ContainsFunc(codes, func(code string) bool { return strings.HasPrefix(err.Error(), code) })
}

// mayPass reports whether the same attempt may succeed later.
func mayPass(err error) bool { return hasCode(err, "TRYAGAIN", "CLUSTERDOWN", "UNKNOWN", "LOADING") }

func (a *copyAttempt) complete(ctx context.Context) error {
	if err := a.step(a.rows.Begin()); hasCode(err, "UNKNOWN") {
		return errors.New(restartPrefix + "its group did not answer")
	} else if err != nil {
		return err
	}
	// The first round reaches every part. A group that is down from the start is not waited for.
	err := a.round()
	if hasCode(err, "CLUSTERDOWN") {
		return err
	}
	var walkedAt time.Time
	for limit, succeededAt := freezeRows, time.Now(); ; {
		if err == nil {
			succeededAt = time.Now()
		} else if !mayPass(err) || time.Since(succeededAt) > copyPatience || !groups.Sleep(ctx, copyRetryPause) {
			return notSpread(err)
		}
		unwalked, changed, errLeft := a.rows.Left()
		if unwalked == 0 && errLeft == nil {
			walkedAt, limit = cmp.Or(walkedAt, time.Now()), min(limit+freezeRowsPerRound, maxFreezeRows)
		}
		switch {
		case ctx.Err() != nil:
			return errLeaderChanged
		case !walkedAt.IsZero() && time.Since(walkedAt) > catchUpPatience:
			return fmt.Errorf("ERR the board was not spread: for %v it changed too fast to send its last rows within %v", catchUpPatience, maxFreeze)
		case errLeft != nil:
			err = errLeft
		case err != nil || unwalked > 0 || changed > limit:
			err = a.round()
		default:
			if err = a.finish(ctx); err == nil {
				return nil
			}
		}
	}
}

// notSpread turns an unknown outcome into a known one, because a lost chunk or freeze leaves the board ordinary either way.
func notSpread(err error) error {
	if reason, isUnknown := strings.CutPrefix(err.Error(), "UNKNOWN "); isUnknown {
		return errors.New("TRYAGAIN the board was not spread, because a group did not answer: " + reason)
	}
	return err
}

func (a *copyAttempt) round() error {
	calls, err := a.rows.Round()
	if err != nil || len(calls) == 0 {
		return err
	}
	return a.rows.Confirm(a.run(calls))
}

func (a *copyAttempt) step(call engine.Call) error {
	if message, failed := bytes.CutPrefix(a.run([]engine.Call{call})[0], []byte("-")); failed {
		return errors.New(string(bytes.TrimSpace(message)))
	}
	return nil
}

var errThawed = errors.New("TRYAGAIN the board was not spread, because its last rows did not reach the parts in time")

// finish freezes the board, sends the rest and commits. A timer thaws the board, because a round may hang on a group that has stalled.
func (a *copyAttempt) finish(ctx context.Context) error {
	thaw, thawed := a.rows.Thaw(), make(chan struct{})
	var errThaw error
	timer := time.AfterFunc(maxFreeze, func() {
		errThaw = a.step(thaw)
		close(thawed)
	})
	err := a.commitFrozen(time.Now().Add(maxFreeze))
	if timer.Stop() {
		if err == nil {
			return nil
		}
		timer.Reset(0)
	}
	<-thawed
	switch {
	case err == nil || a.rows.IsCommitted():
		return nil
	case mayPass(errThaw): // The next attempt starts with a thaw.
		return errors.New(restartPrefix + "its group did not answer")
	case mayPass(err):
		groups.Sleep(ctx, thawPause)
	}
	return err
}

func (a *copyAttempt) commitFrozen(deadline time.Time) error {
	if err := a.step(a.rows.Freeze()); err != nil {
		return err
	}
	for time.Now().Before(deadline) {
		err := a.round()
		if err == nil && a.rows.IsComplete() {
			if err = a.step(a.rows.Commit()); err == nil {
				return nil
			}
		}
		// A ban still reaches a frozen board, and its groups then need a moment to agree.
		if err != nil && !hasCode(err, "TRYAGAIN") {
			return err
		} else if err != nil {
			time.Sleep(frozenRetryPause)
		}
	}
	return errThawed
}
