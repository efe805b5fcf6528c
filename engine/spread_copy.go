package engine

import (
	"bytes"
	"errors"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// copyLimits bounds the work and the memory of a RowCopy. Tests use tiny limits.
type copyLimits struct {
	// A round has up to changedRows members that have changed, walkedRows of the walk, and about roundBytes of each kind.
	changedRows, walkedRows, roundBytes int
	// journalBytes bounds the names of the members that have yet to be sent again.
	journalBytes int
}

// A round of this size holds up a group for a few milliseconds, and fits an entry that is not cut into parts.
var defaultCopyLimits = copyLimits{changedRows: 16 << 10, walkedRows: 8 << 10, roundBytes: 384 << 10, journalBytes: 64 << 20}

// The errors of a RowCopy start with RESTART if a new copy may succeed, as those of its calls do, and with MOVED
// if another group must make that copy.
const (
	errCopyReplaced command.Error = "RESTART its season has ended, or its rules or all of its rows were replaced"
	errCopyOverrun  command.Error = "RESTART its rows change faster than they can be copied"
	errCopyDiffers  command.Error = "RESTART its parts did not get as many rows as it has"
	errHeadMoving   command.Error = "TRYAGAIN the board is moving to another group"
	errHeadMoved    command.Error = "MOVED the board has moved to another group"
	errNotCopying   command.Error = "ERR the board was deleted or replaced while it was being spread"
)

// RowCopy is one attempt to fill the parts of a board that is being spread, while that board goes on changing. It is local to
// the leader of the board's group, and makes calls that its owner must run, each in the group of its key.
//
// After Begin the owner runs rounds, and passes the replies of each to Confirm. When few rows are Left it runs Freeze,
// further rounds until IsComplete, and Commit. Thaw lets writes through again. Close must be called in the end.
// A RowCopy is not safe for concurrent use.
type RowCopy struct {
	engine *Engine
	name   []byte
	serial int
	config rules.BoardConfig // that of the parts
	limits copyLimits
	parts  []copiedPart

	// A writer changes these fields too, so they need the engine's lock.
	visible, hidden board.Trail
	journal         keyspace.NameSet
	isOverrun       bool

	round copyRound
}

type copiedPart struct {
	key       []byte
	confirmed int // see stageHeader
	// The rows of the running round are encoded here.
	changed, walked []byte
}

// copyRound describes the latest round.
type copyRound struct {
	number, sharedNumber int
	parts                []int // the part of each call
	// isLast says that the round has left nothing to send of a frozen board. That board had so many rows after the entry readAt.
	isLast       bool
	readAt, rows int
	isConfirmed  bool
}

// StartRowCopy reads no row yet. It fails unless the key is a board whose spreading has begun and is not committed.
func (e *Engine) StartRowCopy(name []byte) (*RowCopy, error) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	c := &RowCopy{engine: e, name: bytes.Clone(name), limits: defaultCopyLimits}
	head, err := c.findHead()
	if err != nil {
		return nil, err
	}
	c.serial, c.config = sets.Serial(&head), sets.CopyOfConfig(&head)
	layout := c.config.Spread.Layout
	c.config.Archived, c.config.Spread = nil, &rules.Spread{Layout: layout, IsPart: true, Phase: rules.Dormant, Version: c.config.Spread.Version + 1}
	for i := range layout.Slots {
		c.parts = append(c.parts, copiedPart{key: layout.Key(name, i)})
	}
	c.visible.Changed, c.hidden.Changed = c.note, c.note
	return c, nil
}

func (c *RowCopy) findHead() (head keyspace.Key, err error) {
	space := c.engine.space
	switch n := slot.Of(c.name); {
	case space.Slots == nil || !new(space.Slots.Owned()).Has(n):
		return head, errHeadMoved
	case !space.Slots.Serves(n):
		return head, errHeadMoving
	}
	head = space.Find(0, c.name)
	if spread := sets.Config(&head).Spread; spread == nil || spread.IsSpread() || c.parts != nil && spread.Layout.ID != c.config.Spread.Layout.ID {
		return head, errNotCopying
	}
	return head, nil
}

func (c *RowCopy) note(member []byte) {
	if c.journal.SizeBytes() > c.limits.journalBytes {
		c.isOverrun = true
	} else {
		c.journal.Add(member)
	}
}

// Begin makes the call that ends any earlier attempt, and thaws the board.
func (c *RowCopy) Begin() Call { return c.step(beginCopy) }

// Freeze makes the call after which writes to the board wait.
func (c *RowCopy) Freeze() Call { return c.step(freezeCopy) }

// Thaw makes the call that undoes Freeze, unless Commit has come first.
func (c *RowCopy) Thaw() Call { return c.step(thawCopy) }

// Commit makes the call that empties the board and hands it to its parts. It needs IsComplete.
// The call fails with TRYAGAIN if the board has changed or thawed since the last round.
func (c *RowCopy) Commit() Call { return c.step(commitCopy) }

func (c *RowCopy) step(action copyAction) Call {
	step := copyStep{action: action, layoutID: c.config.Spread.Layout.ID, version: c.config.Spread.Version}
	if action == commitCopy {
		step.readAt, step.lastChunk = c.round.readAt, c.round.number
	}
	return copyStepCommand.call(c.name, step.encode())
}

// IsCommitted tells the outcome of a Commit whose reply was lost, once a later call has been answered.
func (c *RowCopy) IsCommitted() bool {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	head := c.engine.space.Find(0, c.name)
	spread := sets.Config(&head).Spread
	return spread.IsSpreadHead() && spread.Layout.ID == c.config.Spread.Layout.ID
}

// IsComplete reports whether the parts have confirmed all rows of the frozen board.
func (c *RowCopy) IsComplete() bool { return c.round.isLast && c.round.isConfirmed }

// withHead runs one step of work under the shared lock, if the board is still the one whose copy has begun.
func (c *RowCopy) withHead(work func(head *keyspace.Key)) error {
	c.engine.stepLock.Lock()
	defer c.engine.stepLock.Unlock()
	head, err := c.findHead()
	if err != nil {
		return err
	}
	switch now, then := sets.Config(&head), &c.config; {
	case now.Spread.Version != then.Spread.Version:
		return errCopyOutdated
	case sets.Serial(&head) != c.serial, now.Rules != then.Rules, now.Season != then.Season, now.Period != then.Period, now.NextReset != then.NextReset,
		!c.visible.Sync(sets.Board(&head)), !c.hidden.Sync(sets.Hidden(&head)):
		return errCopyReplaced
	case c.isOverrun:
		return errCopyOverrun
	}
	work(&head)
	return nil
}

// Left counts the rows that the walk has yet to reach, and those that must be sent again.
func (c *RowCopy) Left() (unwalked, changed int, err error) {
	err = c.withHead(func(head *keyspace.Key) { unwalked, changed = c.unwalked(head), c.journal.Len() })
	return unwalked, changed, err
}

func (c *RowCopy) unwalked(head *keyspace.Key) int {
	return c.visible.Left(sets.Board(head)) + c.hidden.Left(sets.Hidden(head))
}

// Round reads the next rows, and returns a call for each part that must hear of them. The calls may run at the same time.
// It holds the engine's shared lock for about a millisecond at a time.
func (c *RowCopy) Round() (calls []Call, err error) {
	c.round = copyRound{number: c.round.number + 1, sharedNumber: -1}
	budget := copyBudget{c.limits.changedRows, c.limits.roundBytes}
	for more := true; more && err == nil; {
		err = c.withHead(func(head *keyspace.Key) {
			// All rows of a round reflect the same bans and erasures, so that the parts can tell which ones they lack.
			state := shared.Read(head.Space())
			isBehind := !state.IsSettled() || leaderboard.NeedsSweep(head)
			more = !isBehind && (c.round.sharedNumber < 0 || c.round.sharedNumber == state.Number)
			if more {
				c.round.sharedNumber = state.Number
				more = c.readStep(head, &budget)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	if c.round.sharedNumber < 0 {
		return []Call{c.step(sweepHead)}, nil
	}
	for i := range c.parts {
		if p := &c.parts[i]; c.round.isLast || p.confirmed == 0 || len(p.changed)+len(p.walked) > 0 {
			header := stageHeader{c.config.Spread.Version, c.round.number, p.confirmed, c.round.sharedNumber, c.config}
			calls, c.round.parts = append(calls, stageRowsCommand.call(p.key, header.encode(), p.changed, p.walked)), append(c.round.parts, i)
		}
	}
	return calls, nil
}

// copyBudget is what a round may still take.
type copyBudget struct{ rows, sizeBytes int }

func (b *copyBudget) spend(sizeBytes int) (more bool) {
	b.rows, b.sizeBytes = b.rows-1, b.sizeBytes-sizeBytes
	return b.isLeft()
}

func (b *copyBudget) isLeft() bool { return b.rows > 0 && b.sizeBytes > 0 }

// readStep reads some changed members. The round's last step also goes on with the walk, so that the walk gives no member twice.
func (c *RowCopy) readStep(head *keyspace.Key, budget *copyBudget) (more bool) {
	const lookupsPerStep = 2048
	looked := 0
	for member := range c.journal.Take {
		looked++
		if !budget.spend(c.addChanged(c.stateOf(head, member))) || looked == lookupsPerStep {
			break
		}
	}
	if budget.isLeft() && c.journal.Len() > 0 {
		return true
	}
	walk := copyBudget{c.limits.walkedRows, c.limits.roundBytes}
	c.hidden.Walk(sets.Hidden(head), func(entry board.Entry) bool { return walk.spend(c.addChanged(changedRow{Entry: entry})) })
	c.visible.Walk(sets.Board(head), func(entry board.Entry) bool {
		p := c.partOf(entry.Member)
		before := len(p.walked)
		p.walked = sets.AppendMember(p.walked, entry)
		return walk.spend(len(p.walked) - before)
	})
	c.round.isLast = sets.Config(head).Spread.Phase == rules.Frozen && c.unwalked(head)+c.journal.Len() == 0
	c.round.readAt, c.round.rows = head.Watch().Entry, sets.CountRows(head)
	return false
}

// stateOf takes a member that is now ahead of the walk out of its part, because nothing would tell of its next change.
func (c *RowCopy) stateOf(head *keyspace.Key, member []byte) changedRow {
	if ref := sets.Board(head).Find(member); ref.Found && c.visible.HasPassed(ref.Entry) {
		return changedRow{Entry: ref.Entry}
	}
	if ref := sets.Hidden(head).Find(member); ref.Found && c.hidden.HasPassed(ref.Entry) {
		return changedRow{Entry: ref.Entry}
	}
	return changedRow{board.Entry{Member: member}, true}
}

func (c *RowCopy) partOf(member []byte) *copiedPart { return &c.parts[part.Of(member, len(c.parts))] }

func (c *RowCopy) addChanged(row changedRow) (sizeBytes int) {
	p := c.partOf(row.Member)
	before := len(p.changed)
	p.changed = row.appendTo(p.changed)
	return len(p.changed) - before
}

// Confirm takes the reply to each call of the latest round, and returns the error of one that has failed.
// The rows of such a call go out again in a later round, whether or not the call has had its effect.
func (c *RowCopy) Confirm(replies [][]byte) (err error) {
	rows, isComparable := 0, c.round.isLast
	for i, reply := range replies {
		text := string(bytes.TrimSpace(reply[min(1, len(reply)):]))
		hasFailed := len(reply) == 0 || reply[0] == '-'
		if hasFailed {
			err = errors.New(text)
		}
		if i >= len(c.round.parts) {
			break // The round only had the head catch up.
		}
		p := &c.parts[c.round.parts[i]]
		if hasFailed {
			c.sendAgain(p)
		} else {
			n, _ := strconv.Atoi(text) // A wrong count shows in the sum.
			p.confirmed, rows, isComparable = c.round.number, rows+n, isComparable && n >= 0
		}
		p.changed, p.walked = nil, nil // The log may still refer to these bytes.
	}
	if err == nil && isComparable && rows != c.round.rows {
		err = errCopyDiffers
	}
	c.round.isConfirmed = err == nil
	return err
}

func (c *RowCopy) sendAgain(p *copiedPart) {
	changed, walked, _ := decodeChunkRows(p.changed, p.walked, int(c.config.Format.Len)) // This copy has encoded them.
	c.engine.stepLock.Lock()
	defer c.engine.stepLock.Unlock()
	for i := range changed {
		c.note(changed[i].Member)
	}
	for i := range walked {
		c.note(walked[i].Member)
	}
}

// Close stops following the board.
func (c *RowCopy) Close() {
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	c.visible.Close()
	c.hidden.Close()
}
