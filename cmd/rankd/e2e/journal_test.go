package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
)

// journals records appends to a list in the slot of each register. A list keeps the order in which the writes
// were done, and a history cannot show that for the calls of one pipeline, which overlap in time.
type journals struct {
	t  *testing.T
	mu sync.Mutex
	// drawn numbers the entries, so those of one client rise.
	drawn int
	// acknowledged has the length that each append was told, and refused has those that were said to be not done.
	acknowledged map[journalEntry]int
	refused      map[journalEntry]bool
	byRegister   [registerCount]int
}

type journalEntry struct{ register, client, number int }

const journalEntryFormat = "%d-%d"

func journalOf(register int) string { return "{" + registerKey(register) + "}journal" }

func (e journalEntry) raw() string {
	return encode("RPUSH", journalOf(e.register), fmt.Sprintf(journalEntryFormat, e.client, e.number))
}

func newJournals(t *testing.T) *journals {
	return &journals{t: t, acknowledged: map[journalEntry]int{}, refused: map[journalEntry]bool{}}
}

// draw returns the appends of one pipeline, which alternate at random between two slots.
func (j *journals) draw(random *rand.Rand, client int) (entries []journalEntry) {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	registers := [2]int{random.IntN(registerCount), random.IntN(registerCount)}
	for range random.IntN(6) {
		j.drawn++
		entries = append(entries, journalEntry{registers[random.IntN(2)], client, j.drawn})
	}
	return entries
}

func (j *journals) record(e journalEntry, r reply, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case isUnknown(r, err):
	case isRefusal(r):
		j.refused[e] = true
	case r.kind == ':':
		j.acknowledged[e], _ = strconv.Atoi(r.text)
		j.byRegister[e.register]++
	default:
		j.t.Errorf("%+v got %q, which is not its reply", e, r)
	}
}

// awaitAppends waits until each slot has taken some more writes.
func (j *journals) awaitAppends() {
	j.t.Helper()
	counts := func() [registerCount]int {
		j.mu.Lock()
		defer j.mu.Unlock()
		return j.byRegister
	}
	for register, before := range counts() {
		eventually(j.t, journalOf(register)+" takes writes", func() bool { return counts()[register] > before+5 })
	}
}

// check needs the clients to have stopped.
func (j *journals) check(reader *node) {
	j.t.Logf("%d appends acknowledged, %d not done, %d unknown", len(j.acknowledged), len(j.refused), j.drawn-len(j.acknowledged)-len(j.refused))
	lengths := map[journalEntry]int{}
	for register := range registerCount {
		latest := map[int]int{}
		for i, item := range reader.readAll("LRANGE " + journalOf(register) + " 0 -1") {
			e := journalEntry{register: register}
			_, err := fmt.Sscanf(item.text, journalEntryFormat, &e.client, &e.number)
			must(j.t, err)
			switch {
			case lengths[e] > 0:
				j.t.Errorf("%+v was done twice", e)
			case j.refused[e]:
				j.t.Errorf("%+v was said to be not done, and is there", e)
			case j.acknowledged[e] == 0: // A write of unknown outcome may still be on its way when the next is done.
			case e.number < latest[e.client]:
				j.t.Errorf("%+v was done after its client's number %d", e, latest[e.client])
			default:
				latest[e.client] = e.number
			}
			lengths[e] = i + 1
		}
	}
	for e, length := range j.acknowledged {
		if lengths[e] != length {
			j.t.Errorf("%+v was acknowledged as item %d, and is item %d (0 if missing)", e, length, lengths[e])
			return // The items after a lost one are all out of place.
		}
	}
}
