package lists

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

var testTypes = keyspace.NewTypes(Type())

var testKeys = [...]string{"a", "b"}

// model holds what each of testKeys should.
type model [len(testKeys)][]string

func (m model) clone() model {
	for i := range m {
		m[i] = slices.Clone(m[i])
	}
	return m
}

// driver makes the same random changes to a keyspace and to a model.
type driver struct {
	*rand.Rand
	t     *testing.T
	space *keyspace.Keyspace
	want  model
}

func newSpace(t *testing.T, packedLen int) *keyspace.Keyspace {
	layout := board.DefaultLayout()
	layout.PackedLen, layout.RecentKeys = packedLen, 0
	space := keyspace.New(layout, testTypes)
	t.Cleanup(space.Close)
	return space
}

func find(space *keyspace.Keyspace, i int) *keyspace.Key {
	return new(space.Find(0, []byte(testKeys[i])))
}

// element picks from few values, so that many are equal. Some lengths lie at the limits of a varint's bytes.
func (d *driver) element() string {
	switch d.IntN(400) {
	case 0:
		return strings.Repeat("h", 16383+d.IntN(2))
	case 1, 2, 3, 4, 5, 6, 7, 8:
		return strings.Repeat("l", 127+d.IntN(2))
	}
	return strings.Repeat(string(rune('a'+d.IntN(3))), d.IntN(8))
}

func (d *driver) change() {
	i := d.IntN(len(testKeys))
	key, want := find(d.space, i), d.want[i]
	element, index := d.element(), d.IntN(max(1, len(want)))
	switch op := d.IntN(40); {
	case op < 14 || len(want) == 0:
		atHead := d.IntN(2) == 0
		var elements [][]byte
		for range 1 + d.IntN(12) {
			element, index = d.element(), len(want)
			if atHead {
				index = 0
			}
			elements, want = append(elements, []byte(element)), slices.Insert(want, index, element)
		}
		Push(key, atHead, elements...)
	case op < 20:
		index = d.IntN(len(want) + 1)
		Insert(key, index, []byte(element))
		want = slices.Insert(want, index, element)
	case op < 24:
		Set(key, index, []byte(element))
		want[index] = element
	case op < 34:
		n := min(len(want), d.IntN(1<<d.IntN(7)))
		from := []int{0, len(want) - n, d.IntN(len(want) - n + 1)}[d.IntN(3)]
		RemoveRange(key, from, from+n)
		want = slices.Delete(want, from, from+n)
	case op < 39:
		want = d.removeEqual(key, want, want[index])
	default:
		find(d.space, 1-i).Delete()
		key.CopyTo(find(d.space, 1-i))
		d.want[1-i] = slices.Clone(want)
	}
	d.want[i] = want
	expectModel(d.t, d.space, d.want)
}

func (d *driver) removeEqual(key *keyspace.Key, want []string, unwanted string) []string {
	limit, fromTail, removed := 1<<d.IntN(8), d.IntN(2) == 0, 0
	if fromTail {
		slices.Reverse(want)
	}
	want = slices.DeleteFunc(want, func(element string) bool {
		goes := element == unwanted && removed < limit
		if goes {
			removed++
		}
		return goes
	})
	if fromTail {
		slices.Reverse(want)
	}
	if got := RemoveEqual(key, []byte(unwanted), limit, fromTail); got != removed {
		d.t.Fatalf("RemoveEqual removed %d elements, want %d", got, removed)
	}
	return want
}

func expectModel(t *testing.T, space *keyspace.Keyspace, want model) {
	t.Helper()
	for i := range want {
		key := find(space, i)
		if key.Exists() != (len(want[i]) > 0) {
			t.Fatalf("a list of %d elements exists: %t", len(want[i]), key.Exists())
		}
		expectElements(t, Of(key), want[i])
	}
}

func expectElements(t *testing.T, e *Elements, want []string) {
	t.Helper()
	count, arrayBytes := 0, 0
	for _, c := range e.chunks.items() {
		if c.count == 0 || c.count > 1 && e.chunkBytes > 0 && c.data.len() > e.chunkBytes {
			t.Fatalf("a chunk has %d elements in %d bytes", c.count, c.data.len())
		}
		count, arrayBytes = count+c.count, arrayBytes+len(c.data.array)
	}
	if e.Len() != len(want) || count != len(want) || arrayBytes != e.arrayBytes {
		t.Fatalf("Len is %d and the chunks hold %d, want %d; %d bytes are counted as %d", e.Len(), count, len(want), arrayBytes, e.arrayBytes)
	}
	index := 0
	for element := range e.Range(0, e.Len(), false) {
		if string(element) != want[index] {
			t.Fatalf("element %d is %.20q, want %.20q", index, element, want[index])
		}
		index++
	}
	for element := range e.Range(0, e.Len(), true) {
		index--
		if string(element) != want[index] {
			t.Fatalf("backwards, element %d is %.20q, want %.20q", index, element, want[index])
		}
	}
	if middle := len(want) * 2 / 3; len(want) > 0 && string(e.At(middle)) != want[middle] {
		t.Fatalf("At(%d) is %.20q, want %.20q", middle, e.At(middle), want[middle])
	}
}

func (d *driver) changeSome() {
	d.space.StartEntry(1)
	for range d.IntN(6) {
		d.change()
	}
}

func (d *driver) changeAndUndo() {
	atStart, log := d.want.clone(), d.space.StartUndoLog(1)
	d.changeSome()
	atSavepoint, savepoint := d.want.clone(), log.Save()
	d.changeSome()
	log.RollBack(savepoint)
	d.want = atSavepoint
	d.changeSome()
	log.End()
	d.want = atStart
	expectModel(d.t, d.space, d.want)
}

func (d *driver) changeUnderView() {
	from := d.IntN(len(d.want[0]) + 1)
	to := from + d.IntN(len(d.want[0])-from+1)
	if from == to {
		return
	}
	view, want := Of(find(d.space, 0)).View(from, to), slices.Clone(d.want[0][from:to])
	d.changeSome()
	d.changeAndUndo()
	expectElements(d.t, &view.Elements, want)
}

// save takes a snapshot, and returns its steps and the digest of each key.
func save(t *testing.T, space *keyspace.Keyspace, stepBytes int, betweenSteps func()) (steps [][]byte, digests string) {
	hashes := map[string]uint64{}
	digester := keyspace.NewDigester(testTypes, 0, func(_ int, name []byte, hash uint64) { hashes[string(name)] = hash })
	snapshot := space.StartSnapshot(2)
	for done := false; !done; {
		betweenSteps()
		records, _, err := snapshot.Step(stepBytes, nil)
		if err == nil {
			done, err = digester.Load(records)
		}
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, records)
	}
	return steps, fmt.Sprint(hashes)
}

func (d *driver) changeUnderSnapshot() {
	want := d.want.clone()
	steps, digests := save(d.t, d.space, 16, func() {
		if d.IntN(4) == 0 {
			d.changeAndUndo()
		} else if d.IntN(2) == 0 {
			d.changeSome()
		}
	})
	restored := newSpace(d.t, 1+d.IntN(128))
	loader := keyspace.NewLoader(restored)
	for _, records := range steps {
		if _, err := loader.Load(records); err != nil {
			d.t.Fatal(err)
		}
	}
	expectModel(d.t, restored, want)
	if _, got := save(d.t, restored, 1<<20, func() {}); got != digests {
		d.t.Fatalf("the digests are %s after a restore, and were %s", got, digests)
	}
}

func TestAListFollowsItsModel(t *testing.T) {
	for seed := range 12 {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			d := &driver{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), t: t, space: newSpace(t, []int{1, 1, 2, 4, 0, 128}[seed%6])}
			for round := range 80 {
				d.changeSome()
				d.changeAndUndo()
				d.changeUnderView()
				if round%20 == 10 {
					d.changeUnderSnapshot()
				}
			}
		})
	}
}

func TestMemoryFollowsTheElements(t *testing.T) {
	const length, elementBytes = 100_000, 10
	key := find(newSpace(t, board.DefaultLayout().PackedLen), 0)
	expectBytesEach := func(when string, most float64) {
		t.Helper()
		if got := float64(key.SizeBytes()) / float64(Of(key).Len()); got > most {
			t.Errorf("%s, an element takes %.1f bytes, want at most %.1f", when, got, most)
		}
	}
	common, rare := bytes.Repeat([]byte("c"), elementBytes), bytes.Repeat([]byte("r"), elementBytes)
	for i := range length {
		Push(key, i%2 == 0, common)
	}
	expectBytesEach("after pushes", elementBytes+2.5)
	for i := range 1000 {
		Insert(key, i*100, rare)
	}
	expectBytesEach("after inserts", 2*elementBytes)
	RemoveEqual(key, common, length, false)
	expectBytesEach("after most were removed", 2*elementBytes)
}

func TestAViewCountsWhatOnlyItKeeps(t *testing.T) {
	key := find(newSpace(t, 1), 0)
	for range 1000 {
		Push(key, false, []byte("12345678"))
	}
	view := Of(key).View(0, 1000)
	if got := view.RetainedBytes(); got != 0 {
		t.Errorf("a new view retains %d bytes", got)
	}
	RemoveRange(key, 0, 500)
	half := view.RetainedBytes()
	key.Delete()
	if all := view.RetainedBytes(); half < 4500 || half > 6000 || all < 10_000 {
		t.Errorf("the view retains %d bytes without half of the list, and %d without all of it", half, all)
	}
}
