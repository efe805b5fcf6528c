package tokens

import (
	"sort"

	"rankd/engine/internal/keyspace"
)

// Stored is a token as a store holds it. Its reply is valid until the store changes.
type Stored struct {
	Digest   Digest
	Deadline int
	Reply    []byte
}

// A Cursor reads the tokens of stores in their order of arrival, in steps between which the stores may change.
// It follows a store that moves to another key. The zero value has read nothing.
type Cursor struct {
	next map[*store]int // the ordinal of the first token that has not been read
}

// Read visits the tokens that the cursor has not read yet, until visit returns false. It returns whether it has read all.
func (c *Cursor) Read(key *keyspace.Key, visit func(Stored) (more bool)) (done bool) {
	s := storeOf(key)
	if s == nil {
		return true
	}
	if c.next == nil {
		c.next = map[*store]int{}
	}
	from, runs := c.next[s], s.runs.byArrival
	for _, whole := range runs[sort.Search(len(runs), func(i int) bool { return runs[i].end > from }):] {
		r := *whole
		if !r.isEmpty() && r.head.ordinal < from {
			r.head = s.log.chunks[s.log.chunks.position(from)].search(func(t token) bool { return t.ordinal > from })
		}
		for !r.isEmpty() {
			t := r.pop(s.log.chunks)
			if !visit(Stored{t.digest(), r.deadlineOf(t), t.reply()}) {
				c.next[s] = t.ordinal + 1
				return false
			}
		}
	}
	c.next[s] = s.log.end
	return true
}

// TakeEarliest deletes up to limit tokens, in the order in which they would expire, and deletes the key with the last.
// It first shows each token that is not hidden to visit, which must not change this store. It must not run under an undo log.
func TakeEarliest(key *keyspace.Key, limit int, visit func(Stored)) {
	s := storeOf(key)
	if s == nil {
		return
	}
	n, retainedBytes := min(limit, s.length), 0
	// A snapshot must capture the store before it changes.
	key.Record(&keyspace.Change{Op: keyspace.RangeRemoved, To: n})
	for range n {
		r := s.runs.earliest()
		if t := r.head; s.index.find(t.digest()) == t.address() {
			visit(Stored{t.digest(), r.firstDeadline(), t.reply()})
		}
		retainedBytes += s.deleteEarliest(1)
	}
	key.Space().CountRetained(s, retainedBytes)
	// The changes that visit has made to other keys have had the keyspace measure this one too early.
	key.Record(&keyspace.Change{Op: keyspace.DataSet})
	if s.length == 0 {
		key.Delete()
	}
}
