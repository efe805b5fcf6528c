package engine

import (
	"slices"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// A call that has passed the check of ownership is checked against the heads and parts that it names.
//
// A replay must leave the same data, although the log has only the keys of reads. So the verdict on a transaction
// depends only on its keys and its writes, and no call of a client changes a head whose rows are in its parts.

// callCheck is what the check of a call depends on.
type callCheck struct {
	space  *keyspace.Keyspace
	finder *keyspace.Finder
	now    int
	// unserved lists the earlier calls of the request that did nothing, which later calls must not overtake.
	unserved []Unserved
	// holdsSlot is set by a check that sends a write on a head elsewhere, whatever came before it.
	holdsSlot bool
}

func (x *executor) callCheck() callCheck {
	return callCheck{space: x.ctx.Space, finder: x.ctx.Finder(), now: x.ctx.Now, unserved: x.request.Unserved}
}

// keepOrder has a call wait if an earlier write of the request on a head in its slot has yet to be done,
// because that write may decide what the call does. Only writes hold a slot, since a replay has no reads.
func (x *executor) keepOrder(call *Call, holdsSlot bool, err error) error {
	switch {
	case holdsSlot && !slices.Contains(x.heldSlots, x.slot.number):
		x.heldSlots = append(x.heldSlots, x.slot.number)
	case x.slot.isUnserved, call.Command.Index < 0 && call.Transaction == nil:
	case x.slot.number == ManySlots && call.Splits():
		var buffer keyBuffer
		for _, key := range call.keys(&buffer) {
			if n := slot.Of(key); slices.Contains(x.heldSlots, n) {
				x.slot = callSlot{number: n, isUnserved: true}
				return errBoardWaits
			}
		}
	case slices.Contains(x.heldSlots, x.slot.number):
		x.slot.isUnserved = true
		return errBoardWaits
	}
	return err
}

// mayMeetSpread lets most calls of clients skip checkSpread. It takes the call's keys and their slot.
func (c *callCheck) mayMeetSpread(call *Call, keys [][]byte, n int) bool {
	return len(keys) != 1 || c.space == nil || c.space.MayHaveHead(n) || call.Command.spread.mayAskForParts || part.IsKey(keys[0])
}

// checkSpread takes the call's keys and their slot. If the call is to be listed as unserved, it changes bound to say so.
func (c *callCheck) checkSpread(call *Call, keys [][]byte, bound *callSlot) error {
	switch {
	case c.space == nil, call.Command.definition.Spread == command.SpreadStep:
		return nil
	case call.Command.definition.Spread == command.OnParts:
		return c.checkParts(keys, bound)
	case call.Transaction != nil:
		return c.checkTransaction(call, bound)
	}
	if slices.ContainsFunc(keys, part.IsKey) {
		return errNamedLikePart
	}
	if c.space.HasSpreadKeys() {
		if err := c.checkHeads(call, keys, bound); err != nil {
			return err
		}
	}
	if call.AsksForParts() {
		bound.isUnserved, c.holdsSlot = true, true
		return errAsksForParts
	}
	return nil
}

func (c *callCheck) checkParts(keys [][]byte, bound *callSlot) error {
	for _, name := range keys {
		if err := c.checkPart(sets.Config(c.finder.Find(c.space, 0, name))); err != nil {
			*bound = callSlot{number: slot.Of(name), isUnserved: true}
			return err
		}
	}
	return nil
}

func (c *callCheck) checkPart(config *rules.BoardConfig) error {
	switch spread, now := config.Spread, max(c.now, c.space.Time()); {
	case !spread.IsSpread():
		return errPartIsGone
	case !spread.IsPart && spread.Phase != rules.Deleting:
		return nil
	case spread.Phase != rules.Serving:
		return errBoardWaits
	case spread.Deadline != 0 && spread.Deadline < now:
		return errPartIsGone
	case isResetDue(config, now): // The head has yet to end the season.
		return errBoardWaits
	}
	return nil
}

// headOf returns nil unless a key of slot n is a head, in any phase.
func (c *callCheck) headOf(name []byte, n int) *rules.Spread {
	if !c.space.MayHaveHead(n) {
		return nil
	}
	key := c.finder.Find(c.space, 0, name)
	if deadline := key.Deadline(); deadline != 0 && deadline < c.now {
		return nil // Only a read gets here. Its handler finds the key overdue, and has the read repeated.
	}
	return sets.Config(key).Spread
}

// isDueArchive reports whether a name of slot n may become that of an archive, because a spread board's reset is due.
// The key of an ordinary board's archive is made before any call can miss it, but this one has to wait for the driver.
func (c *callCheck) isDueArchive(name []byte, n int) bool {
	if !c.space.MayHaveHead(n) {
		return false
	}
	prefix, hasSeason := rules.CutSeason(name)
	if !hasSeason {
		return false
	}
	for _, board := range slot.Boards(prefix) {
		config := sets.Config(new(c.space.Find(0, board)))
		if config.Spread.IsSpreadHead() && isResetDue(config, max(c.now, c.space.Time())) && rules.SeasonInName(name) >= config.Season {
			return !c.finder.Find(c.space, 0, name).Exists()
		}
	}
	return false
}

func (c *callCheck) isBehindUnserved(n int) bool {
	return slices.ContainsFunc(c.unserved, func(mark Unserved) bool { return mark.Slot == n })
}

func (c *callCheck) checkHeads(call *Call, keys [][]byte, bound *callSlot) error {
	for i, name := range keys {
		n := bound.number
		if n == ManySlots {
			n = slot.Of(name)
		}
		head := c.headOf(name, n)
		if head == nil && c.isDueArchive(name, n) {
			*bound, c.holdsSlot = callSlot{number: n, isUnserved: true}, call.flags()&command.Write != 0
			return errBoardWaits
		}
		if head == nil {
			continue
		}
		isStandIn, err := c.checkHead(call, head, i, len(keys), n)
		if isStandIn {
			*bound = callSlot{number: n, isUnserved: true}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkHead judges a call by one of its keys, which is in slot n.
func (c *callCheck) checkHead(call *Call, head *rules.Spread, index, keys, n int) (isStandIn bool, err error) {
	mayWrite := call.flags()&(command.Write|command.LogsEffects) != 0
	if !head.IsSpread() {
		if head.Phase == rules.Frozen && (mayWrite || c.isBehindUnserved(n)) {
			c.holdsSlot = call.flags()&command.Write != 0
			return true, errBoardWaits
		}
		return false, checkRename(call, index)
	}
	kind := call.SpreadKind()
	// A write of several keys might change the others before it meets the head.
	runs := call.Command.spread.runs && (keys == 1 || !mayWrite)
	if call.Command.Name == "lb.restore" && index > 0 {
		kind, runs = AtHead, !command.HasKeyword(call.Args[3:4], "replace")
	}
	// A layout can be a hundred times as long as a call, so a long pipeline does not get one for each.
	const maxLayouts = 256
	c.holdsSlot = kind != AtHead && mayWrite
	switch {
	case kind != AtHead && len(c.unserved) >= maxLayouts:
		return true, errBoardWaits
	case kind == AtHead && c.isBehindUnserved(n), kind != AtHead && kind != ForDriver && head.Phase == rules.Deleting:
		return true, errBoardWaits
	case kind != AtHead:
		return true, spreadStandIn(head)
	case runs:
		return false, nil
	}
	return false, spreadRefusal(call.Command)
}

// checkRename keeps a board under the name that its dormant parts have.
func checkRename(call *Call, index int) error {
	if name := call.Command.Name; index == 0 && (name == "rename" || name == "renamenx" || name == "lb.restore") {
		return errRenameInCopy
	}
	return nil
}

func (c *callCheck) checkTransaction(call *Call, bound *callSlot) error {
	for i := range call.Transaction.Calls {
		// A transaction that only reads waits too, because a replay cannot know what it has to stay behind.
		waits, err := c.checkInner(&call.Transaction.Calls[i], bound.number, true)
		if waits || err == errSpreadInTransaction && c.isBehindUnserved(bound.number) { //nolint:errorlint // It is never wrapped.
			bound.isUnserved, c.holdsSlot = true, waits && call.flags()&command.Write != 0
			return errBoardWaits
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkInner checks a call of a transaction or a script, whose keys are in slot n.
func (c *callCheck) checkInner(call *Call, n int, waitsForThaw bool) (waits bool, err error) {
	var buffer keyBuffer
	for i, name := range call.keys(&buffer) {
		if part.IsKey(name) {
			return false, errNamedLikePart
		}
		switch head := c.headOf(name, n); {
		case head == nil && c.isDueArchive(name, n):
			return false, errSpreadInTransaction
		case head == nil:
		case head.IsSpread():
			return false, errSpreadInTransaction
		case head.Phase == rules.Frozen && waitsForThaw:
			return true, nil
		case checkRename(call, i) != nil:
			return false, errRenameInCopy
		}
	}
	if call.AsksForParts() {
		return false, errPartsInTransaction
	}
	return false, nil
}

const errFrozenInTransaction command.Error = "ERR the script reached a board that is being spread; declare that key, so that the transaction can wait for it"

// checkScriptSpread checks a call of the running script, whose slot n is served.
func (x *executor) checkScriptSpread(call *Call, n int) error {
	check := x.callCheck()
	waits, err := check.checkInner(call, n, call.flags()&command.Write != 0)
	switch {
	case !waits:
		return err
	case x.depth > 1: // The earlier calls of the transaction cannot be taken back.
		return errFrozenInTransaction
	}
	x.slot.isUnserved = true
	return errUnserved
}
