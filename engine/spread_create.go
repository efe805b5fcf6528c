package engine

import (
	"math"
	"slices"
	"strings"

	"rankd/engine/internal/command"
)

// spreadOut runs LB.CREATE or LB.ALTER with PARTS or PARTSOF. Creating a spread board is converting an ordinary one that may be empty.
func (t *spreadTask) spreadOut(want intent) (reply []byte, err error) {
	var option command.PartsOption
	want.Args, option, err = command.CutParts(want.Args)
	if err != nil {
		return nil, err
	}
	name := want.Args[1]
	var slots []uint16
	if option.Count == 0 {
		model, err := inspectStep.ask(t, option.Of, struct{}{})
		if err != nil {
			return nil, err
		}
		if !model.spread().IsSpreadHead() {
			return nil, command.Errorf("ERR PARTSOF must name a spread board, and '%.128s' is none", option.Of)
		}
		slots = model.spread().Layout.Slots
		option.Count = len(slots)
	}
	for range maxSpreadAttempts {
		head, err := t.catchUp(name, nil)
		isDone := false
		switch spread := head.spread(); {
		case err != nil:
		case spread == nil:
			reply, isDone, err = t.convert(name, &head, start{want.clientCall, slots}, option.Count)
		case len(spread.Layout.Slots) != option.Count:
			err = command.Errorf("SPREAD the board has %d parts, and their number cannot change", len(spread.Layout.Slots))
		case slots != nil && !slices.Equal(slots, spread.Layout.Slots):
			err = command.Error("SPREAD the board has its parts in other slots, and they cannot change")
		default:
			want.Repairs = want.Command == "lb.alter"
			reply, isDone, err = t.attempt(name, &head, nil, want)
		}
		if isDone || err != nil {
			return reply, err
		}
	}
	return nil, errSpreadBusy
}

// convert is like attempt, for a name that is no head.
func (t *spreadTask) convert(name []byte, head *headState, s start, parts int) (reply []byte, isDone bool, err error) {
	// A new layout would supersede the parts of a board that has only lost its head, and their rows would be dropped.
	switch lost, err := t.newestLivePart(name, head.Now); {
	case err != nil:
		return nil, false, err
	case lost != nil && head.Exists:
		return nil, false, command.Error("SPREAD a spread board of this name has lost its head; rename or delete the key, and that board comes back")
	case lost != nil:
		_, err := adoptStep.ask(t, name, adoption{Part: *lost, MayCreate: true})
		return nil, false, err
	}
	if s.Slots == nil {
		s.Slots, err = t.link.Place(parts)
	}
	if err == nil {
		err = t.link.Reach(s.Slots)
	}
	if err == nil && head.Exists && len(s.Args) > 2 {
		err = t.link.Prepare([]Call{{Command: commandByName[s.Command], Args: s.Args}})
	}
	if err != nil {
		return nil, false, err
	}
	started, err := startStep.ask(t, name, s)
	if err != nil || !started.IsTaken {
		return started.Reply, started.Reply != nil, err
	}
	_, errFinish := t.finish(name, nil)
	switch after, err := inspectStep.ask(t, name, struct{}{}); {
	case err != nil && errFinish == nil, after.spread().IsSpreadHead():
		return started.Reply, true, nil
	case err != nil || after.spread() != nil:
		return nil, false, errSpreadUnknown
	case errFinish != nil:
		return nil, false, errFinish
	}
	return nil, false, errNotCopying
}

// copyRows takes a head past the phases Copying and Frozen, in one direction or the other.
func (t *spreadTask) copyRows(name []byte, head *headState) error {
	errCopy := t.link.Copy(name)
	if errCopy == nil || strings.HasPrefix(errCopy.Error(), "UNKNOWN ") {
		return errCopy
	}
	isAbandoned, err := abandonStep.ask(t, name, head.ref())
	if err != nil || !isAbandoned {
		return err
	}
	_, _ = dropStep.askEach(t, partKeys(name, head.spread().Layout), drop{DormantUpTo: math.MaxInt}) // CheckParts drops any that are left.
	return errCopy
}
