package keyspace_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

var testTypes = keyspace.NewTypes(texts.Type(), listType)

func newSpace(t *testing.T, types *keyspace.Types) *keyspace.Keyspace {
	space := keyspace.New(board.DefaultLayout(), types)
	t.Cleanup(space.Close)
	return space
}

// newFilledSpace holds a small list, a large list and a string.
func newFilledSpace(t *testing.T) *keyspace.Keyspace {
	space := newSpace(t, testTypes)
	space.StartEntry(1000)
	pushAll(space, "small", "a b")
	pushAll(space, "large", "1 2 3 4 5 6 7 8 9")
	texts.Set(find(space, "text"), []byte("hello"))
	find(space, "small").SetDeadline(5000)
	space.UpdateSize()
	return space
}

func find(space *keyspace.Keyspace, name string) *keyspace.Key {
	return new(space.Find(0, []byte(name)))
}

func pushAll(space *keyspace.Keyspace, name, elements string) {
	key := find(space, name)
	for element := range strings.FieldsSeq(elements) {
		push(key, element)
	}
}

// describe lists the keys of database 0, and the size of the data.
func describe(space *keyspace.Keyspace) string {
	var lines []string
	for name := range space.All(0) {
		key := find(space, string(name))
		lines = append(lines, fmt.Sprintf("%s %s %v %q until %d", name, testTypes.Name(key.Kind()), elementsOf(key), texts.Get(key), key.Deadline()))
	}
	slices.Sort(lines)
	space.UpdateSize()
	return fmt.Sprintf("%s\n%d bytes", strings.Join(lines, "\n"), space.SizeBytes())
}

// save takes a snapshot, and calls betweenSteps before each step.
func save(t *testing.T, space *keyspace.Keyspace, stepBytes int, betweenSteps func()) (steps [][]byte) {
	t.Helper()
	snapshot := space.StartSnapshot(2)
	for {
		betweenSteps()
		records, done, err := snapshot.Step(stepBytes, nil)
		if err != nil {
			t.Fatal(err)
		}
		steps = append(steps, records)
		if done {
			return steps
		}
	}
}

func loadAll(steps [][]byte, load func(records []byte) (done bool, err error)) error {
	for _, records := range steps {
		done, err := load(records)
		if done || err != nil {
			return err
		}
	}
	return errors.New("the snapshot has no end")
}

func digests(t *testing.T, steps [][]byte) map[string]uint64 {
	t.Helper()
	hashes := map[string]uint64{}
	digester := keyspace.NewDigester(testTypes, 0, func(_ int, name []byte, hash uint64) { hashes[string(name)] = hash })
	if err := loadAll(steps, digester.Load); err != nil {
		t.Fatal(err)
	}
	return hashes
}

func TestANewTypeIsFoundByName(t *testing.T) {
	space := newFilledSpace(t)
	for name, want := range map[string]string{"small": "list", "text": "string", "missing": "none"} {
		if got := space.Types().Name(find(space, name).Kind()); got != want {
			t.Errorf("the type of %s is %s, want %s", name, got, want)
		}
	}
}

func TestACopyOfANewTypeIsIndependent(t *testing.T) {
	space := newFilledSpace(t)
	find(space, "small").CopyTo(find(space, "text"))
	pushAll(space, "small", "c")
	pushAll(space, "text", "d")
	got := fmt.Sprint(elementsOf(find(space, "small")), elementsOf(find(space, "text")), find(space, "text").Deadline())
	if want := "[a b c] [a b d] 5000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheMemoryOfANewTypeIsCounted(t *testing.T) {
	space := newFilledSpace(t)
	before := space.SizeBytes()
	pushAll(space, "large", strings.Repeat("x", 1000))
	space.UpdateSize()
	if got := space.SizeBytes() - before; got != 1000 {
		t.Errorf("the data grew by %d bytes, want 1000", got)
	}
	for _, name := range []string{"small", "large", "text"} {
		find(space, name).Delete()
	}
	space.UpdateSize()
	if got := space.SizeBytes(); got != 0 {
		t.Errorf("an empty keyspace holds %d bytes", got)
	}
}

func TestAChangeToANewTypeEndsAWatch(t *testing.T) {
	space := newFilledSpace(t)
	watch := find(space, "small").Watch()
	space.StartEntry(1001)
	pushAll(space, "small", "c")
	small, large := find(space, "small").ChangedSince(watch), find(space, "large").ChangedSince(watch)
	if !small || large {
		t.Errorf("small changed: %t, large changed: %t", small, large)
	}
}

func TestChangesToANewTypeAreUndone(t *testing.T) {
	space := newFilledSpace(t)
	atStart := describe(space)
	log := space.StartUndoLog(1001)
	pushAll(space, "small", "c")
	pushAll(space, "new", "x y")
	savepoint, atSavepoint := log.Save(), describe(space)

	pushAll(space, "large", "10")
	find(space, "large").MoveTo(find(space, "small"))
	find(space, "new").CopyTo(find(space, "text"))
	space.Flush(0, 1)
	pushAll(space, "large", "again")
	if describe(space) == atSavepoint {
		t.Fatal("nothing changed")
	}
	log.RollBack(savepoint)
	if got := describe(space); got != atSavepoint {
		t.Errorf("RollBack left\n%s\nwant\n%s", got, atSavepoint)
	}
	log.End()
	if got := describe(space); got != atStart {
		t.Errorf("End left\n%s\nwant\n%s", got, atStart)
	}
}

func TestASnapshotHoldsANewTypeAsItWasAtTheStart(t *testing.T) {
	space := newFilledSpace(t)
	want := describe(space)
	steps := save(t, space, 1, func() { pushAll(space, "large", "later") })

	restored := newSpace(t, testTypes)
	if err := loadAll(steps, keyspace.NewLoader(restored).Load); err != nil {
		t.Fatal(err)
	}
	if got := describe(restored); got != want {
		t.Errorf("the snapshot holds\n%s\nwant\n%s", got, want)
	}
	if err := loadAll(steps, keyspace.NewExtractor(testTypes).Load); err != nil {
		t.Errorf("the snapshot does not parse: %v", err)
	}

	saved := digests(t, steps)
	if got := digests(t, save(t, restored, 1<<20, func() {})); len(got) != 3 || !maps.Equal(got, saved) {
		t.Errorf("the digests are %v after a restore, and were %v", got, saved)
	}
	if changed := digests(t, save(t, space, 1<<20, func() {})); changed["large"] == saved["large"] {
		t.Error("the digest does not cover the elements")
	}
}

func TestASnapshotWithAnUnknownTypeIsRefused(t *testing.T) {
	steps := save(t, newFilledSpace(t), 1<<20, func() {})
	types := keyspace.NewTypes(texts.Type())
	for name, load := range map[string]func([]byte) (bool, error){
		"Loader":    keyspace.NewLoader(newSpace(t, types)).Load,
		"Digester":  keyspace.NewDigester(types, 0, func(int, []byte, uint64) {}).Load,
		"Extractor": keyspace.NewExtractor(types).Load,
	} {
		if err := loadAll(steps, load); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("the %s returned %v", name, err)
		}
	}
}

func TestTwoTypesCannotShareAKind(t *testing.T) {
	defer func() {
		refusal := recover()
		if refusal == nil {
			t.Error("NewTypes accepted them")
		}
	}()
	keyspace.NewTypes(listType, listType)
}
