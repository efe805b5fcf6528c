package handover

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rankd/engine/slot"
)

var simulations = flag.Int("simulations", 80, "how many seeds each simulation of handovers runs, from RAPID_SEED on")

type scenario struct {
	groups    int
	disasters bool // groups are restored from backups, or lost
	apply     applyFunc
}

// simulate returns the world after a time of faults and a time of calm. Its violation says what has gone wrong, if anything.
func simulate(seed uint64, s scenario) *world {
	const ticks, tick = 200, 200 * time.Millisecond
	w := newWorld(seed, s.groups, s.apply)
	for range ticks {
		for range (s.groups + 2) / 3 {
			switch g, dice := w.anyGroup(), w.random.IntN(100); {
			case dice < 30:
				w.startMove()
			case dice < 32:
				w.abortMove()
			case dice < 33 && !g.isDown:
				w.depose(g)
			case !g.isDown:
				w.write(g)
			}
		}
		if s.disasters && w.fault(2) {
			w.strikeDisaster()
		}
		w.runFor(tick)
	}
	w.isCalm = true
	w.runFor(2 * time.Minute)
	w.adoptLostSlots()
	w.checkEnd()
	return w
}

// strikeDisaster restores some groups from backups of different moments, or loses one for good.
func (w *world) strikeDisaster() {
	w.disasters++
	if lost := w.anyGroup(); len(w.groups) > 2 && w.random.IntN(4) == 0 {
		w.seen["lost group"]++
		lost.isLost, lost.isDown, lost.leader.isDead = true, true, true
		w.groups = slices.DeleteFunc(w.groups, func(g *simGroup) bool { return g == lost })
		delete(w.byName, lost.name)
		w.check(lost)
	} else {
		share := 1 + w.random.IntN(3)
		for _, g := range w.groups {
			if len(g.backups) > 0 && w.random.IntN(share) == 0 {
				w.restore(g)
			}
		}
	}
	for _, g := range w.groups {
		g.backups = nil
	}
	w.lowerExpectations()
}

func (w *world) restore(g *simGroup) {
	g.restores++
	g.leader.isDead = true
	g.replica = g.backups[len(g.backups)-1-w.random.IntN(min(3, len(g.backups)))].clone()
	if m := g.table.Move; m != nil {
		w.seen["restore while "+string(m.Phase)]++
	}
	g.table, _ = w.apply(g.table, &Step{Kind: Pause})
	g.isDown = false
	w.check(g)
	w.elect(g)
}

// lowerExpectations asks of each slot without a server only the latest keys that some group still owns or has released.
// A source may be about to free the keys of a move that has succeeded, so those do not count.
func (w *world) lowerExpectations() {
	for n, server := range w.server {
		if server != nil {
			continue
		}
		w.acknowledged[n], w.inDoubt[n] = 0, true
		for _, g := range w.groups {
			t := g.table
			isReleased := t.IsSource() && t.Move.Slots.Has(n) && (t.Paused || !w.wasOwned[t.Move.MoveID])
			if t.Claims.Of(n).Owner == g.name || isReleased {
				w.acknowledged[n] = max(w.acknowledged[n], g.keys[n])
			}
		}
	}
}

// adoptLostSlots fails the check of acknowledged writes if a slot has no owner although its keys had survived.
func (w *world) adoptLostSlots() {
	tables, _ := w.gather()
	for n, server := range w.server {
		if server != nil || w.disasters == 0 || w.violation != nil {
			continue
		}
		group, step, err := Adoption(tables, slot.Range(n, n), int(w.now.UnixMilli()))
		if err == nil {
			err = w.log(w.byName[group], step)
		}
		if err != nil {
			w.fail("slot %d has no server, and cannot be adopted: %v", n, err)
		}
		tables, _ = w.gather()
	}
}

func (w *world) checkEnd() {
	var hint Claims
	for _, g := range w.groups {
		hint = hint.Merge(g.table.Claims)
		if g.table.Move != nil || g.table.Paused {
			w.fail("%s is still paused or in a move: %+v", g.name, g.table.Move)
		}
		for n := range g.keys {
			if !g.table.Serves(n) {
				w.fail("%s keeps keys of slot %d, which it does not serve", g.name, n)
			}
		}
	}
	for n, server := range w.server {
		if server == nil {
			w.fail("slot %d has no owner", n)
		} else if owner := hint.Of(n).Owner; owner != server.name {
			w.fail("%s serves slot %d, but the highest epoch is that of %s", server.name, n, owner)
		}
	}
}

func firstSeed() uint64 {
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64) // Without the variable, the seeds start at 0.
	return seed
}

func expectCovered(t *testing.T, seen map[string]int, events ...string) {
	t.Helper()
	t.Log(seen)
	for _, event := range events {
		if seen[event] == 0 {
			t.Errorf("no simulation had the event %q", event)
		}
	}
}

// explore runs few groups, which meet each other often, and gives every 80th seed to 100 groups.
func explore(t *testing.T, disasters bool) (seen map[string]int) {
	seen = map[string]int{}
	for i := range uint64(*simulations) {
		seed := firstSeed() + i
		s := scenario{groups: 2 + int(seed%5), disasters: disasters, apply: (*Table).Apply}
		if seed%80 == 0 {
			s.groups = 100
		}
		w := simulate(seed, s)
		if w.violation != nil {
			t.Fatalf("RAPID_SEED=%d, %d groups: %v", seed, s.groups, w.violation)
		}
		for event, count := range w.seen {
			seen[event] += count
		}
	}
	return seen
}

func TestSimulatedMovesLoseNoWriteAndLeaveOneOwner(t *testing.T) {
	t.Parallel()
	events := []string{"finish", "abort", "discard", "step of a deposed leader"}
	for _, phase := range []Phase{Copying, Freezing, Released, Staging, Ready} {
		events = append(events, fmt.Sprint("crash while ", phase), fmt.Sprint("election while ", phase))
	}
	expectCovered(t, explore(t, false), events...)
}

func TestSimulatedRestoresAndLostGroupsLeaveOneOwner(t *testing.T) {
	t.Parallel()
	events := []string{"settle", "adopt", "lost group"}
	for _, phase := range []Phase{Copying, Freezing, Released, Staging, Ready} {
		events = append(events, fmt.Sprint("restore while ", phase))
	}
	expectCovered(t, explore(t, true), events...)
}

func TestSimulationFindsABrokenProtocol(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		apply applyFunc
		want  string
	}{
		"an abort wins after the release": {want: "accept writes", apply: func(t *Table, step *Step) (*Table, error) {
			if step.Kind != Abort || !t.has(step.Move.MoveID) || t.Move.Phase != Released {
				return t.Apply(step)
			}
			next := *t
			next.Claims, next.Move = t.Claims.grant(t.Move.Slots, t.Move.Epoch+1, t.Group), nil
			next.Epoch++
			next.updateServed()
			return &next, nil
		}},
		"frozen slots take writes": {want: "was acknowledged", apply: func(t *Table, step *Step) (*Table, error) {
			next, err := t.Apply(step)
			if next != t {
				next.Served = next.Owned()
			}
			return next, err
		}},
		"the target takes chunks of any attempt": {want: "ready with other keys", apply: func(t *Table, step *Step) (*Table, error) {
			if step.Kind == Chunk && t.Move != nil {
				step.Move.Attempt = t.Move.Attempt
			}
			return t.Apply(step)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			const maxSeeds = 2000
			for seed := range uint64(maxSeeds) {
				if w := simulate(seed, scenario{groups: 3, apply: c.apply}); w.violation != nil && strings.Contains(w.violation.Error(), c.want) {
					t.Logf("seed %d: %v", seed, w.violation)
					return
				}
			}
			t.Fatalf("%d seeds show no violation with %q", maxSeeds, c.want)
		})
	}
}
