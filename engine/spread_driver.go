package engine

import (
	"bytes"
	"cmp"
	"math"

	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
)

// A change of a spread board goes through these steps:
//
//  1. The head goes to Fencing, under a new Version.
//  2. Every part is fenced, and reports what it holds.
//  3. The head commits, and goes to Publishing or Deleting. Until then the change can be given up.
//  4. Every part takes the head's state and serves again, or is dropped.
//  5. The head settles, or is deleted.
//
// A driver keeps no state, and each step checks the Version in the log that applies it. So any driver can take over
// from another at any moment, and two that run at once can only make each other start again.

// SpreadLink is how a SpreadDriver reaches all groups. The texts of its errors are replies.
type SpreadLink interface {
	// Run answers each call at the group that serves its first key, even if that key is a spread board.
	Run(request *Request)
	// Reach returns an error if the group of any of the slots is known to be down.
	Reach(slots []uint16) error
	// Place picks different slots for the parts of a board, evenly over the groups.
	Place(parts int) ([]uint16, error)
	// Copy takes a head from the phase Copying to Publishing. An error that starts with UNKNOWN leaves the copy to another driver.
	Copy(board []byte) error
	// Prepare has the group of each call admit it with SpreadDriver.Admit, and precompute it.
	Prepare(calls []Call) error
	// Survey returns what SpreadDriver.Describe gives in each group.
	Survey(board []byte) ([][]byte, error)
}

// SpreadDriver makes the changes that concern a spread board as a whole. It has no clock and does no I/O of its own.
// It is safe for concurrent use, but the caller should run one change of a board at a time, on the leader of the head's group.
type SpreadDriver struct {
	engine *Engine
	link   SpreadLink
	// headless has the time since when each board's parts have been seen without a head. It belongs to CheckParts.
	headless map[string]int
}

// NewSpreadDriver makes a driver for the engine's group.
func NewSpreadDriver(e *Engine, link SpreadLink) *SpreadDriver {
	return &SpreadDriver{engine: e, link: link}
}

// spreadTask is one piece of a driver's work.
type spreadTask struct {
	link SpreadLink
	time int // the latest log time of any group that has answered
}

// maxSpreadAttempts bounds how often a task looks at a head again, because another driver or a reset has come between.
const maxSpreadAttempts = 6

const (
	errSpreadBusy    command.Error = "TRYAGAIN another change of the spread board is under way; nothing was done"
	errSpreadUnknown command.Error = "UNKNOWN the leader of the board's group changed, so the command may or may not have been done"
)

// Change runs the only call of a request, and returns its reply. An error means that the call was not done, unless its
// text starts with UNKNOWN. Once a change is committed Change returns the reply, even if some parts have yet to learn of it.
func (d *SpreadDriver) Change(request *Request) (reply []byte, err error) {
	view := dataView{engine: d.engine, awaitApplied: func() {}}
	d.engine.checkRights(request, &view)
	view.close()
	call, t := &request.Calls[0], &spreadTask{link: d.link}
	if call.Command == refusalCommand {
		return nil, command.Error(call.Args[0])
	}
	if call.Slot() < 0 {
		return nil, command.ErrCrossSlot
	}
	want := intent{clientCall: clientCall{Command: call.Command.Name, Args: call.Args, RESP3: request.Out.RESP3}}
	if (want.Command == "lb.create" || want.Command == "lb.alter") && command.AsksForParts(call.Args) {
		return t.spreadOut(want)
	}
	if want.Command == "lb.restore" { // The restored board would supersede the parts of one that has only lost its head.
		t.rebuildIfLost(call.Args[2])
	}
	return t.change(call.Args[1], want)
}

// Due lists the heads of this group for which Finish has work at a time, and gives the next time at which another will.
func (d *SpreadDriver) Due(now int) (boards [][]byte, next int) {
	next = math.MaxInt
	for key := range d.engine.walkSpreadKeys {
		switch config := sets.Config(key); {
		case config.Spread.IsPart, activeOwner(key) != nil:
		case config.Spread.Phase != rules.Settled || isResetDue(config, now):
			boards = append(boards, bytes.Clone(key.Name()))
		case config.NextReset != 0:
			next = min(next, config.NextReset)
		}
	}
	return boards, next
}

// Finish carries on what another driver has left of a change, and ends the board's season if that is due.
func (d *SpreadDriver) Finish(board []byte) error {
	_, err := (&spreadTask{link: d.link}).catchUp(board, nil)
	return err
}

// Admit returns an error if this group lacks the memory for its parts' share in a change, which the calls stand for.
func (d *SpreadDriver) Admit(calls []Call) error {
	e := d.engine
	if !e.hasMemoryLimit() {
		return nil
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	estimate := command.NewEstimate(e.space, 0)
	for i := range calls {
		if err := e.admitCall(estimate, &calls[i], 1, false); err != nil {
			return err
		}
	}
	return nil
}

// catchUp returns the state of a name once nothing is left to do for it.
func (t *spreadTask) catchUp(name, owner []byte) (headState, error) {
	head, err := t.finish(name, owner)
	for attempt := 0; err == nil && head.Config != nil && isResetDue(&head.Config.BoardConfig, head.Now); attempt++ {
		if attempt == maxSpreadAttempts {
			return head, errSpreadBusy
		}
		if _, _, err := t.attempt(name, &head, nil, intent{EndsSeason: true}); err != nil {
			return head, notDone(err)
		}
		head, err = t.finish(name, owner)
	}
	return head, err
}

// change runs a call or the driver's own work on a name, which may turn out not to be a head.
func (t *spreadTask) change(name []byte, want intent) (reply []byte, err error) {
	for range maxSpreadAttempts {
		head, err := t.catchUp(name, want.Owner)
		var source *headState
		if err == nil && want.Command == "lb.load" && !bytes.Equal(name, want.Args[2]) {
			source = new(headState)
			*source, err = t.catchUp(want.Args[2], nil)
			if source.Config == nil {
				source = nil
			}
		}
		isDone := false
		switch {
		case err != nil:
		case head.Config != nil || source != nil:
			reply, isDone, err = t.attempt(name, &head, source, want)
		case want.Command == "":
			return nil, nil
		case !head.Exists && (want.Command == "del" || want.Command == "unlink") && t.rebuildIfLost(name):
		default:
			reply, isDone = t.runOrdinary(want.clientCall)
		}
		if isDone || err != nil {
			return reply, err
		}
	}
	return nil, errSpreadBusy
}

func (t *spreadTask) runOrdinary(call clientCall) (reply []byte, isDone bool) {
	request := Request{Calls: []Call{{Command: commandByName[call.Command], Args: call.Args}}, Out: newUnlimitedWriter(call.RESP3)}
	t.link.Run(&request)
	return request.Out.Buffer, ReadStandIn(request.Out.Buffer).Reason == NoStandIn
}

// attempt takes a change through all of its steps. If it is not done and there is no error, the caller should try again.
func (t *spreadTask) attempt(name []byte, head, source *headState, want intent) (reply []byte, isDone bool, err error) {
	p, begin := proposal{intent: want, Head: head.ref()}, beginStep
	if source != nil {
		p.Source = new(source.ref())
		p.Source.Name = want.Args[2]
	}
	if found := commandByName[want.Command]; found != nil && found.definition.Flags&command.Grows != 0 {
		begin = beginGrowingStep
	}
	if spread := head.spread(); spread != nil && want.Command != "lb.create" {
		if err := t.link.Reach(spread.Layout.Slots); err != nil {
			return nil, false, err
		}
	}
	begun, err := begin.ask(t, name, p)
	if err != nil {
		return nil, false, notDone(err)
	}
	if !begun.IsTaken {
		return begun.Reply, begun.Reply != nil, nil
	}
	p.Head.Version++
	if p.Source != nil {
		p.Source.Version++
	}
	var v verdict
	if err = t.fenceAll(name, head, source, &p, begun); err == nil {
		v, err = commitStep.ask(t, name, p)
		if !v.IsTaken && v.Reply == nil {
			if didNothing, _ := giveUpStep.ask(t, name, p.Head); !didNothing { // A failure leaves the outcome unknown too.
				err = errSpreadUnknown
			} else if err != nil {
				err = notDone(err)
			}
		}
	} else if err == errHeadWasBehind { //nolint:errorlint // It is never wrapped.
		err = nil
	} else {
		err = notDone(err)
	}
	_, _ = t.finish(name, want.Owner) // The outcome stands, and no part serves an older state. The next driver does what is left.
	if want.Command == "lb.restore" {
		_, _ = t.finish(want.Args[2], nil)
	}
	return v.Reply, v.Reply != nil || v.IsTaken, err
}

// fenceAll fills in what the commit must know of the parts.
func (t *spreadTask) fenceAll(name []byte, head, source *headState, p *proposal, begun verdict) (err error) {
	if begun.IsLong {
		if err := t.link.Prepare(callsOnParts(name, head, source, p)); err != nil {
			return err
		}
	}
	f := fence{Attempt: p.Head.Version, Committed: noteOf(head.spread()).Committed}
	var lost int
	p.Own, lost, err = t.fence(name, head, f, p)
	if err == nil && lost > 0 && p.Repairs {
		f.Remake, p.HasRemade = head.Config, true
		p.Own, _, err = t.fence(name, head, f, p)
	} else if err == nil && lost > 0 && p.needsAllParts() {
		err = errLostParts(name, head, lost)
	}
	if err == nil && source != nil {
		f = fence{Attempt: p.Source.Version, Committed: noteOf(source.spread()).Committed, MeasuresTies: begun.MayMergeTies && p.Own.Visible > 0}
		p.Loaded, lost, err = t.fence(p.Source.Name, source, f, p)
		if err == nil && lost > 0 {
			err = errLostParts(p.Source.Name, source, lost)
		}
	}
	return err
}

// needsAllParts is false for the changes that must go on although rows have been lost.
func (i *intent) needsAllParts() bool {
	return i.Command != "" && i.Command != "del" && i.Command != "unlink"
}

func errLostParts(name []byte, head *headState, lost int) error {
	n := len(head.spread().Layout.Slots)
	return command.Errorf("SPREAD %d of the %d parts of '%.128s' are lost; make them anew, empty, with LB.ALTER key PARTS %d, or delete the board", lost, n, name, n)
}

// errHeadWasBehind ends an attempt whose head has had to take the state of a part.
const errHeadWasBehind command.Error = "TRYAGAIN the head of the spread board was out of date"

func (t *spreadTask) fence(name []byte, head *headState, f fence, p *proposal) (total command.Census, lost int, err error) {
	reports, err := fenceStep.askEach(t, partKeys(name, head.spread().Layout), f)
	for _, report := range reports {
		if report.Ahead != nil {
			_, err := adoptStep.ask(t, name, adoption{Part: *report.Ahead})
			return total, 0, cmp.Or(err, error(errHeadWasBehind))
		}
		if report.IsLost {
			lost++
		}
		if c := report.Census; c.Visible > 0 && total.Visible == 0 {
			total.LowTie, total.HighTie = c.LowTie, c.HighTie
		} else if c.Visible > 0 {
			total.LowTie, total.HighTie = min(total.LowTie, c.LowTie), max(total.HighTie, c.HighTie)
		}
		total.Visible += report.Census.Visible
		total.Hidden += report.Census.Hidden
		total.Largest = max(total.Largest, report.Census.Largest)
		total.Serial = max(total.Serial, report.Census.Serial)
		p.Positions = append(p.Positions, report.Position)
	}
	p.Positions = distinct(p.Positions)
	return total, lost, err
}

// callsOnParts makes the client's call once for each part. The parts look for their precomputations under these calls.
func callsOnParts(name []byte, head, source *headState, p *proposal) (calls []Call) {
	for i, key := range partKeys(name, head.spread().Layout) {
		args := [][]byte{key}
		if source != nil {
			args = append(args, source.spread().Layout.Key(p.Source.Name, i))
		} else if p.Command != command.RotateName {
			args = append(args, p.Args[2:]...)
		}
		calls = append(calls, commandByName[p.Command].call(args...))
	}
	return calls
}

// finish returns the state of a name once that is settled, or is no head. The owner is the head on whose behalf it runs, or nil.
func (t *spreadTask) finish(name, owner []byte) (headState, error) {
	const maxPhases = 4 * maxSpreadAttempts
	for range maxPhases {
		head, err := inspectStep.ask(t, name, struct{}{})
		switch spread := head.spread(); {
		case err != nil || spread == nil || spread.Phase == rules.Settled:
			return head, err
		case head.Owner != nil && (owner == nil || !bytes.Equal(head.Owner, owner)):
			return head, errSpreadBusy
		case spread.Phase == rules.Fencing:
			_, err = giveUpStep.ask(t, name, head.ref())
		case spread.Phase == rules.Publishing:
			err = t.publish(name, &head)
		case spread.Phase == rules.Deleting:
			err = t.remove(name, &head)
		default:
			err = t.copyRows(name, &head)
		}
		if err != nil {
			return head, notDone(err)
		}
	}
	return headState{}, errSpreadBusy
}

func (t *spreadTask) publish(name []byte, head *headState) error {
	hasParts, err := t.publishToParts(name, head)
	if err != nil && head.Pieces != nil && noteOf(head.spread()).GaveUp {
		_, _ = t.finish(head.Pieces[0], name) // The fences of the source must be lifted too, as far as that is possible.
	}
	if err != nil {
		return err
	}
	for _, piece := range head.Pieces {
		if _, err := t.finish(piece, name); err != nil {
			return err
		}
	}
	for _, archive := range head.Excess {
		deletion := clientCall{Command: "del", Args: [][]byte{[]byte("del"), archive}}
		if err := t.changePiece(archive, intent{clientCall: deletion, Owner: name}); err != nil {
			return err
		}
	}
	for _, archive := range head.Reseal {
		if err := t.changePiece(archive, intent{Owner: name}); err != nil {
			return err
		}
	}
	_, err = settleStep.ask(t, name, settlement{Head: head.ref(), NextReset: head.Config.NextReset, HasParts: hasParts})
	return err
}

// publishToParts activates a dormant part only if the head still wants it after the part was seen. A late
// step may make a part anew after its board has been deleted, and a late publication must not bring that to life.
func (t *spreadTask) publishToParts(name []byte, head *headState) (hasParts bool, err error) {
	keys, p := partKeys(name, head.spread().Layout), head.publication()
	reports, err := publishStep.askEach(t, keys, p)
	var dormant, activations [][]byte
	for i, report := range reports {
		hasParts = hasParts || report != publishReport{}
		if report.Dormant != 0 {
			p.Activates = report.Dormant
			dormant, activations = append(dormant, keys[i]), append(activations, encodeJSON(&p))
		}
	}
	if dormant == nil {
		return hasParts, err
	}
	again, err := inspectStep.ask(t, name, struct{}{})
	if err != nil || again.Config == nil || again.spread().Phase != rules.Publishing || again.ref().ID != head.ref().ID || again.ref().Version != p.Attempt {
		return hasParts, err // The step that settles the head will find that too.
	}
	_, err = publishStep.send(t, dormant, activations)
	return hasParts, err
}

// changePiece returns only once the change of an archive is complete, because its board must not settle before.
func (t *spreadTask) changePiece(archive []byte, want intent) error {
	reply, err := t.change(archive, want)
	if text, isError := bytes.CutPrefix(bytes.TrimSpace(reply), []byte("-")); isError {
		err = command.Error(text)
	}
	if err == nil {
		_, err = t.finish(archive, want.Owner)
	}
	return err
}

func (t *spreadTask) remove(name []byte, head *headState) error {
	positions, err := dropStep.askEach(t, partKeys(name, head.spread().Layout), drop{})
	if err == nil {
		_, err = removeStep.ask(t, name, removal{Head: head.ref(), Positions: distinct(positions)})
	}
	return err
}
