package handover

import (
	"container/heap"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"time"

	"rankd/engine/slot"
)

// The simulation runs Table.Apply and Leader as the server does. It stands in for Raft, the network, the clock
// and the keys. The keys of a slot are one number: that of the latest write, which is higher than all before it.

type event struct {
	at  time.Time
	run func()
}

type eventQueue []event

func (q eventQueue) Len() int           { return len(q) }
func (q eventQueue) Less(i, j int) bool { return q[i].at.Before(q[j].at) }
func (q eventQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)        { *q = append(*q, e.(event)) }
func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// replica is a group's data after some entry of its log.
type replica struct {
	table *Table
	keys  map[int]int // by slot
}

func (r replica) clone() replica { return replica{r.table, maps.Clone(r.keys)} }

type simGroup struct {
	replica
	name           string
	leader         *simLeader
	isDown, isLost bool
	restores       int
	backups        []replica
}

type applyFunc func(*Table, *Step) (*Table, error)

type world struct {
	random *rand.Rand
	apply  applyFunc
	now    time.Time
	events eventQueue
	isCalm bool // the faults have ended

	groups    []*simGroup
	byName    map[string]*simGroup
	slots     int // only the first so many slots are written and moved
	disasters int

	// acknowledged has the latest write of each slot. After a disaster it is only the least that must survive,
	// until the slot is served again; inDoubt says so.
	acknowledged []int
	inDoubt      []bool
	server       []*simGroup
	writes       int
	wasOwned     map[MoveID]bool

	seen      map[string]int // counts what has happened, so that a test can tell that it has covered it
	violation error
}

func newWorld(seed uint64, groups int, apply applyFunc) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), apply: apply, now: time.UnixMilli(1 << 40),
		byName: map[string]*simGroup{}, slots: 4 + 2*groups, seen: map[string]int{}, wasOwned: map[MoveID]bool{},
	}
	w.acknowledged, w.inDoubt, w.server = make([]int, w.slots), make([]bool, w.slots), make([]*simGroup, w.slots)
	for i := range groups {
		g := &simGroup{name: fmt.Sprint("g", i+1)}
		g.replica = replica{NewTable("installation", g.name, false), map[int]int{}}
		w.groups, w.byName[g.name] = append(w.groups, g), g
	}
	for n := range w.slots {
		t := w.groups[n*groups/w.slots].table
		t.Claims, t.Epoch = t.Claims.grant(slot.Range(n, n), 1, t.Group), 1
		t.updateServed()
	}
	for _, g := range w.groups {
		w.check(g)
		w.elect(g)
	}
	return w
}

func (w *world) fail(format string, args ...any) {
	if w.violation == nil {
		w.violation = fmt.Errorf(format, args...)
	}
}

func (w *world) after(d time.Duration, run func()) { heap.Push(&w.events, event{w.now.Add(d), run}) }

func (w *world) runFor(d time.Duration) {
	end := w.now.Add(d)
	for w.violation == nil && len(w.events) > 0 && w.events[0].at.Before(end) {
		next := heap.Pop(&w.events).(event)
		w.now = next.at
		next.run()
	}
	w.now = end
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

// fault decides whether something goes wrong.
func (w *world) fault(percent int) bool { return !w.isCalm && w.random.IntN(100) < percent }

// transmit loses, repeats and delays messages, some for longer than any timeout.
func (w *world) transmit(deliver func()) {
	if w.fault(2) {
		return
	}
	for copies := 1; copies == 1 || w.fault(12); copies++ {
		delay := w.upTo(20 * time.Millisecond)
		if w.fault(3) || copies > 1 && w.fault(70) {
			delay = w.upTo(time.Duration(1+w.random.IntN(25)) * time.Second)
		}
		w.after(delay, deliver)
	}
}

// log applies a step as a group's engine does.
func (w *world) log(g *simGroup, step *Step) error {
	before := g.table
	after, err := w.apply(before, roundTrip(w, step))
	if err != nil || after == before {
		return err
	}
	w.seen[string(step.Kind)]++
	g.table = after
	switch step.Kind {
	case Accept:
		for n := range after.Move.Slots.All() {
			delete(g.keys, n)
		}
	case Own:
		w.wasOwned[step.Move.MoveID] = true
	case Chunk:
		decodeKeys(step.Data, g.keys)
	case Verify:
		if string(step.Data) != string(checksum(g.keys, after.Move.Slots)) {
			w.fail("%s is ready with other keys than %s has frozen", g.name, after.Move.Source)
		}
	default:
	}
	kept := after.Kept()
	maps.DeleteFunc(g.keys, func(n, _ int) bool { return !kept.Has(n) })
	w.check(g)
	w.write(g) // Writes that come right after a step are the likeliest to be lost.
	g.leader.wake()
	w.strikeAtStep(g)
	return nil
}

// roundTrip gives a step as it would come out of the log.
func roundTrip(w *world, step *Step) *Step {
	encoded, _ := step.MarshalBinary()
	decoded := new(Step)
	if err := decoded.UnmarshalBinary(encoded); err != nil {
		w.fail("the step %s cannot be decoded: %v", step.Kind, err)
	}
	decoded.Data = step.Data
	return decoded
}

// check tests the invariants after a change of one group. Nothing else can break them.
func (w *world) check(g *simGroup) {
	for n, server := range w.server {
		switch serves := !g.isLost && g.table.Serves(n); {
		case !serves && server == g:
			w.server[n] = nil
		case !serves:
		case server != nil && server != g:
			w.fail("both %s and %s accept writes for slot %d", server.name, g.name, n)
		case g.keys[n] < w.acknowledged[n] || g.keys[n] > w.acknowledged[n] && !w.inDoubt[n]:
			w.fail("%s serves slot %d with write %d, but write %d was acknowledged", g.name, n, g.keys[n], w.acknowledged[n])
		default:
			w.server[n], w.acknowledged[n], w.inDoubt[n] = g, g.keys[n], false
		}
	}
}

// write prefers the slots that are moving.
func (w *world) write(g *simGroup) {
	for n := range g.table.Served.All() {
		if w.random.IntN(8) == 0 || g.table.IsSource() && g.table.Move.Slots.Has(n) && w.random.IntN(3) == 0 {
			w.writes++
			g.keys[n], w.acknowledged[n] = w.writes, w.writes
		}
	}
}

// strikeAtStep brings a fault right after a step, to either side of the move.
func (w *world) strikeAtStep(g *simGroup) {
	if w.fault(30) {
		g.backups = append(g.backups, g.clone())
	}
	phase := "idle"
	if m := g.table.Move; m != nil {
		phase = string(m.Phase)
		if partner := w.byName[[]string{m.Source, m.Target}[w.random.IntN(2)]]; partner != nil {
			g = partner
		}
	}
	switch {
	case g.isDown:
	case w.fault(3):
		w.seen["crash while "+phase]++
		w.crash(g)
	case w.fault(4):
		w.seen["election while "+phase]++
		w.depose(g)
	}
}

// crash stops all nodes of a group. They come back with what they had stored.
func (w *world) crash(g *simGroup) {
	g.isDown, g.leader.isDead = true, true
	encoded, _ := g.table.MarshalBinary()
	stored := new(Table)
	if err := stored.UnmarshalBinary(encoded); err != nil || !reflect.DeepEqual(stored, g.table) {
		w.fail("the table of %s is another after a restart: %v", g.name, err)
	}
	restores := g.restores
	w.after(w.upTo(time.Duration(1+w.random.IntN(15))*time.Second), func() {
		if !g.isLost && g.restores == restores {
			g.table, g.isDown = stored, false
			w.elect(g)
		}
	})
}

// depose elects another leader. The old one goes on for a while with the data that it has.
func (w *world) depose(g *simGroup) {
	old := g.leader
	old.replica = new(g.clone())
	w.after(w.upTo(30*time.Second), func() { old.isDead = true })
	w.elect(g)
}

func (w *world) elect(g *simGroup) {
	g.leader = &simLeader{world: w, group: g, replica: &g.replica}
	w.after(w.upTo(100*time.Millisecond), g.leader.act)
}

func (w *world) anyGroup() *simGroup { return w.groups[w.random.IntN(len(w.groups))] }

// startMove asks for a move as an operator does, with no care for other moves. Slots go on from group to group.
func (w *world) startMove() {
	source, step := w.anyGroup(), &Step{Kind: Begin, Move: Move{Target: w.anyGroup().name}}
	step.Move.Number = int(w.now.UnixMilli())
	for n := range source.table.Served.All() {
		if w.random.IntN(3) > 0 {
			step.Move.Slots.Add(n)
		}
	}
	w.submit(source, step)
}

func (w *world) abortMove() {
	if g := w.anyGroup(); g.table.IsSource() {
		w.submit(g, &Step{Kind: Abort, Move: Move{MoveID: g.table.Move.MoveID}})
	} else if g.table.IsTarget() {
		w.submit(g, &Step{Kind: Discard, Move: Move{MoveID: g.table.Move.MoveID, Phase: Staging}})
	}
}

func (w *world) submit(g *simGroup, step *Step) {
	restores := g.restores
	w.transmit(func() {
		if !g.isDown && g.restores == restores {
			_ = w.log(g, step) // An operator's request may well be refused.
		}
	})
}

var errDown = errors.New("the group is down")

func (w *world) gather() ([]*Table, error) {
	var tables []*Table
	for _, g := range w.groups {
		if g.isDown {
			return nil, errDown
		}
		tables = append(tables, g.table)
	}
	return tables, nil
}
