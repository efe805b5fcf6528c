package handover

import (
	"cmp"
	"fmt"
	"time"
)

// These limits only ever lead to an abort or to a question, so safety does not depend on any clock.
const (
	// maxFrozen bounds how long the slots stay frozen while the target does not answer.
	maxFrozen = 2 * time.Second
	// patience is how long a copy may make no progress. It covers an election in the target.
	patience = 10 * time.Second
	// askInterval is how long a target hears nothing before it asks the source.
	askInterval = time.Second
	// maxSilence is how long a target keeps an unfinished copy from a source that it cannot reach.
	maxSilence = time.Minute
	// retryInterval is the wait after an action that has failed.
	retryInterval = 50 * time.Millisecond
	maxAttempts   = 5
	// freezeBytes is how little must be left to copy before the freeze. It takes one chunk.
	freezeBytes = 256 << 10
)

// Verb says what an Action does.
type Verb uint8

// The verbs.
const (
	Wait   Verb = iota // wait until the table changes, or until the deadline
	Log                // log Step in this group
	Send               // have Group log Step
	Read               // read the next chunk; the first Read of an attempt starts a copy of Step.Move.Slots
	Ask                // get the table of Group
	Gather             // get the tables of all groups, as they were at one moment
)

// Action is what a Leader wants done next.
type Action struct {
	Verb     Verb
	Group    string
	Step     Step
	Deadline time.Time // after which the action should be given up; zero for none
}

// Result says how an Action went.
type Result struct {
	// Err is nil if the action was done. Otherwise it may have been done, or may still be, unless Refused is set.
	Err     error
	Refused bool // a repetition would fail too, or the group does not exist

	// These are for Read. Chunk is nil if the target has everything, and Checksum is then set.
	Chunk, Checksum []byte
	Walked          bool // every key has been read once
	LeftBytes       int

	Tables []*Table // for Ask and Gather
}

// Leader makes the decisions of one group's leader. It holds only what is lost with the leadership,
// and its zero value is a leader that has just been elected. Nothing breaks if a deposed one goes on.
//
// The caller alternates between Next and Done.
type Leader struct {
	version, chunks int       // of the table that Next saw last
	changed         time.Time // when that table was new
	id              MoveID
	action          Action    // the latest
	followUp        *Action   // is done once, whatever the table says
	notBefore       time.Time // delays a repetition
	trouble         error

	copy       copyState
	isOwned    bool // the target has confirmed Own
	isStranded bool // only the tables of all groups can end the move
}

// copyState is the attempt that a leader of the source holds.
type copyState struct {
	attempt          int
	chunks           int   // how many the target has confirmed
	unsent           *Step // is repeated until the target confirms it
	mayFreeze        bool
	isReady          bool
	failure          string
	progress, frozen time.Time
	leastLeftBytes   int
	leastLeftAt      time.Time
}

// Trouble returns why the latest action has failed, or nil.
func (l *Leader) Trouble() error { return l.trouble }

// Next decides what to do. The table must hold every step for which Done has reported success.
func (l *Leader) Next(t *Table, now time.Time) Action {
	l.observe(t, now)
	switch {
	case l.followUp != nil:
		l.action, l.followUp = *l.followUp, nil
	case now.Before(l.notBefore):
		l.action = Action{Deadline: l.notBefore}
	case t.Paused || l.isStranded:
		l.action = Action{Verb: Gather, Group: t.Group}
	case t.IsSource():
		l.action = l.nextOfSource(t.Move, now)
	case t.IsTarget():
		l.action = l.nextOfTarget(t.Move, now)
	default:
		l.action = Action{}
	}
	if l.action.Verb != Wait && l.action.Deadline.IsZero() {
		l.action.Deadline = now.Add(patience)
	}
	return l.action
}

func (l *Leader) observe(t *Table, now time.Time) {
	var m Move
	if t.Move != nil {
		m = *t.Move
	}
	if m.MoveID != l.id {
		*l = Leader{id: m.MoveID, followUp: l.followUp}
	}
	if l.changed.IsZero() || t.Version != l.version || m.Chunks != l.chunks {
		l.version, l.chunks, l.changed = t.Version, m.Chunks, now
	}
}

func logging(kind Kind, m *Move, reason string) Action {
	return Action{Verb: Log, Step: Step{Kind: kind, Move: *m, Reason: reason}}
}

func (l *Leader) nextOfSource(m *Move, now time.Time) Action {
	c := &l.copy
	switch {
	case m.Phase == Released && l.isOwned:
		return logging(Finish, m, "")
	case m.Phase == Released:
		return Action{Verb: Send, Group: m.Target, Step: Step{Kind: Own, Move: *m}}
	case c.attempt == 0 || c.attempt != m.Attempt:
		if m.Attempt >= maxAttempts {
			return logging(Abort, m, fmt.Sprintf("the copy was started %d times, because the leader of %s kept changing", m.Attempt, m.Source))
		}
		next := *m
		next.Attempt++
		return logging(Attempt, &next, "")
	case c.isReady && c.failure == "":
		return logging(Release, m, "")
	}
	deadline := c.progress.Add(patience)
	if m.Phase == Freezing {
		c.frozen = cmp.Or(c.frozen, now)
		deadline = c.frozen.Add(maxFrozen)
	}
	if c.failure == "" && !now.Before(deadline) {
		c.failure = l.describeTimeout(m)
	}
	switch {
	case c.failure != "":
		return logging(Abort, m, c.failure)
	case c.unsent != nil:
		return Action{Verb: Send, Group: m.Target, Step: *c.unsent, Deadline: deadline}
	case c.mayFreeze && m.Phase == Copying:
		return logging(Freeze, m, "")
	}
	return Action{Verb: Read, Step: Step{Move: *m}, Deadline: deadline}
}

func (l *Leader) describeTimeout(m *Move) string {
	text := fmt.Sprintf("the copy to %s made no progress for %v", m.Target, patience)
	if m.Phase == Freezing {
		text = fmt.Sprintf("%s was not ready %v after the freeze", m.Target, maxFrozen)
	}
	if l.trouble != nil {
		text += ": " + l.trouble.Error()
	}
	return text
}

func (l *Leader) nextOfTarget(m *Move, now time.Time) Action {
	if due := l.changed.Add(askInterval); now.Before(due) {
		return Action{Deadline: due}
	}
	if m.Phase == Staging && l.trouble != nil && now.Sub(l.changed) > maxSilence {
		return logging(Discard, m, fmt.Sprintf("%s sent nothing for %v", m.Source, maxSilence))
	}
	return Action{Verb: Ask, Group: m.Source, Step: Step{Move: *m}}
}

// Done takes the result of the action that Next returned last.
func (l *Leader) Done(result Result, now time.Time) {
	action := &l.action
	if action.Verb == Wait {
		return
	}
	l.trouble = result.Err
	if result.Err != nil {
		l.failed(result, now)
		return
	}
	switch action.Verb {
	case Log, Send:
		l.logged(&action.Step, now)
	case Read:
		l.read(&action.Step.Move, result, now)
	case Ask:
		l.heard(&action.Step.Move, result.Tables[0], now)
	default:
		l.isStranded = false
		if step := settlement(result.Tables, action.Group, int(now.UnixMilli())); step != nil {
			l.followUp = &Action{Verb: Log, Step: *step}
		} else {
			l.notBefore = now.Add(askInterval)
		}
	}
}

func (l *Leader) failed(result Result, now time.Time) {
	l.notBefore = now.Add(retryInterval)
	switch action := &l.action; {
	case action.Verb == Gather:
		l.isStranded = false // The partner may have something new to say.
		l.notBefore = now.Add(askInterval / 4)
	case action.Verb == Read: // A chunk may be lost, and cannot be read again.
		l.copy.failure, l.notBefore = result.Err.Error(), now
	case !result.Refused && action.Verb == Ask:
		l.notBefore = now.Add(askInterval)
	case !result.Refused:
	case action.Verb == Ask || action.Verb == Send && action.Step.Kind == Own:
		l.isStranded = true
	case action.Verb == Send && action.Step.Kind != Discard, action.Step.Kind == Freeze, action.Step.Kind == Release:
		l.copy.failure, l.notBefore = result.Err.Error(), now
	}
}

func (l *Leader) logged(step *Step, now time.Time) {
	c := &l.copy
	switch step.Kind {
	case Attempt:
		*c = copyState{attempt: step.Move.Attempt, unsent: &Step{Kind: Accept, Move: step.Move}, progress: now}
	case Accept, Chunk:
		c.chunks, c.unsent, c.progress = step.Move.Chunks, nil, now
	case Verify:
		c.isReady = true
	case Own:
		l.isOwned = true
	case Abort: // This only saves the target the wait before it asks.
		discard := Step{Kind: Discard, Move: Move{MoveID: step.Move.MoveID}, Reason: step.Reason}
		l.followUp = &Action{Verb: Send, Group: step.Move.Target, Step: discard, Deadline: now.Add(askInterval)}
	default:
	}
}

// read takes the move as it was before the read, so the end of a frozen copy is the end of all changes.
func (l *Leader) read(m *Move, result Result, now time.Time) {
	c := &l.copy
	switch {
	case result.Chunk != nil:
		c.unsent = &Step{Kind: Chunk, Move: Move{MoveID: m.MoveID, Attempt: m.Attempt, Chunks: c.chunks + 1}, Data: result.Chunk}
	case m.Phase == Freezing:
		c.unsent = &Step{Kind: Verify, Move: *m, Data: result.Checksum}
		c.unsent.Move.Chunks = c.chunks
	}
	if c.unsent == nil {
		c.progress = now // The target lacks nothing.
	}
	if !result.Walked || m.Phase != Copying {
		return
	}
	leftBytes := result.LeftBytes + len(result.Chunk)
	c.mayFreeze = leftBytes <= freezeBytes
	if c.leastLeftAt.IsZero() || leftBytes < c.leastLeftBytes-c.leastLeftBytes/16 {
		c.leastLeftBytes, c.leastLeftAt = leftBytes, now
	}
	if !c.mayFreeze && now.Sub(c.leastLeftAt) > patience {
		c.failure = fmt.Sprintf("writes to the slots outrun the copy: %d bytes are left, and that has not fallen for %v", leftBytes, patience)
	}
}

// heard decides for a target what the source's table means for its move.
func (l *Leader) heard(m *Move, source *Table, now time.Time) {
	l.notBefore = now.Add(askInterval)
	reason := m.Source + " has ended the move"
	if outcome := source.Outcome(m.MoveID); outcome != nil {
		reason = cmp.Or(outcome.Failure, reason)
	}
	switch {
	case source.Paused && m.Phase == Ready:
		l.isStranded, l.notBefore = true, now
	case source.Paused:
		l.followUp = new(logging(Discard, m, m.Source+" has come back from older data"))
	case source.isAt(m, Released) && m.Phase == Ready:
		l.followUp = new(logging(Own, source.Move, ""))
	case source.has(m.MoveID):
	case m.Phase == Staging || contains(source.Owned(), m.Slots):
		l.followUp = new(logging(Discard, m, reason))
	default:
		l.isStranded, l.notBefore = true, now
	}
}
