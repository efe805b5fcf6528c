package tokens

import (
	"encoding/binary"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

var (
	testTypes = keyspace.NewTypes(Type())
	keyName   = []byte("tokens")
)

func newSpace() *keyspace.Keyspace { return keyspace.New(board.DefaultLayout(), testTypes) }

func tokenKey(space *keyspace.Keyspace) *keyspace.Key {
	return new(space.Find(keyspace.InternalDB, keyName))
}

// digestOf gives digests that differ in few bits, as ground ones would.
func digestOf(id int) (digest Digest) {
	binary.BigEndian.PutUint64(digest[DigestBytes-8:], uint64(id))
	return digest
}

// fill adds the tokens [from, to). The deadline of each is its number plus the window.
func fill(key *keyspace.Key, from, to, window, replyBytes int) {
	reply := make([]byte, replyBytes)
	for id := from; id < to; id++ {
		Add(key, digestOf(id), id+window, reply)
	}
}

func save(t rapid.TB, space *keyspace.Keyspace, stepBytes int) (steps [][]byte) {
	return finish(t, space.StartSnapshot(2), stepBytes)
}

func finish(t rapid.TB, snapshot *keyspace.Snapshot, stepBytes int) (steps [][]byte) {
	for {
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

func loadAll(t rapid.TB, steps [][]byte, load func(records []byte) (done bool, err error)) {
	for _, records := range steps {
		if _, err := load(records); err != nil {
			t.Fatal(err)
		}
	}
}

func restore(t rapid.TB, steps [][]byte) *keyspace.Keyspace {
	space := newSpace()
	loadAll(t, steps, keyspace.NewLoader(space).Load)
	return space
}

func hashOf(t rapid.TB, steps [][]byte) (hash uint64) {
	loadAll(t, steps, keyspace.NewDigester(testTypes, 0, func(_ int, _ []byte, h uint64) { hash = h }).Load)
	return hash
}
