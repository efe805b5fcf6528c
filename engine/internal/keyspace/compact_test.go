package keyspace_test

import (
	"fmt"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
)

// newCompactSpace holds the strings "key:0" and so on, in compact form.
func newCompactSpace(t *testing.T, keys int) *keyspace.Keyspace {
	layout := board.DefaultLayout()
	layout.RecentKeys = 0
	space := keyspace.New(layout, testTypes)
	t.Cleanup(space.Close)
	for i := range keys {
		texts.Set(find(space, fmt.Sprint("key:", i)), fmt.Append(nil, i))
	}
	space.StartEntry(1000)
	return space
}

func TestSmallValuesTakeLittleMemory(t *testing.T) {
	const keys = 10_000
	space := newCompactSpace(t, keys)
	if got := space.SizeBytes() / keys; got > 48 {
		t.Errorf("a key takes %d bytes", got)
	}
	// Deleting keys moves the records of the others, and changing some makes them objects in between.
	for i := range keys {
		key := find(space, fmt.Sprint("key:", i))
		switch i % 3 {
		case 0:
			key.Delete()
		case 1:
			texts.Set(key, fmt.Append(nil, i))
		}
	}
	for i := range keys {
		key := find(space, fmt.Sprint("key:", i))
		if got := string(texts.Get(key)); key.Exists() != (i%3 != 0) || key.Exists() && got != fmt.Sprint(i) {
			t.Fatalf("key %d holds %q", i, got)
		}
		key.Delete()
	}
	if space.SizeBytes() != 0 {
		t.Errorf("%d bytes are left", space.SizeBytes())
	}
}

func TestAKeyOutlivesTheCompactionOfItsValue(t *testing.T) {
	space := newCompactSpace(t, 0)
	key := find(space, "key")
	texts.Set(key, []byte("old"))
	space.StartEntry(1001)
	texts.Set(key, []byte("new"))
	if got := string(texts.Get(find(space, "key"))); got != "new" {
		t.Errorf("the key holds %q", got)
	}
}

func TestASnapshotSavesAValueOnceIfItPassesACopy(t *testing.T) {
	const keys = 100
	space := newCompactSpace(t, keys)
	var copies []*keyspace.Key
	for i := range keys {
		copies = append(copies, find(space, fmt.Sprint("key:", i)))
	}
	loaded := newSpace(t, testTypes)
	snapshot, loader := space.StartSnapshot(2), keyspace.NewLoader(loaded)
	for done := false; !done; {
		var records []byte
		records, done, _ = snapshot.Step(64, nil)
		if _, err := loader.Load(records); err != nil {
			t.Fatal(err)
		}
		for i := 0; i < keys && loaded.Len(0) > keys/2; i++ {
			texts.Set(copies[i], []byte("changed"))
		}
	}
	for i := range keys {
		if got := string(texts.Get(find(loaded, fmt.Sprint("key:", i)))); got != fmt.Sprint(i) {
			t.Fatalf("key %d was saved as %q", i, got)
		}
	}
}
