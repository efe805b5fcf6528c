package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// PutAll is like Put for each entry of a sorted set that exists. The members must be distinct. It is quickest for
// new members that sort after all others, and then also fills the board's blocks.
func PutAll(key *keyspace.Key, entries []board.Entry) {
	b, areNew := Board(key), true
	b.FindAll(entries, func(int, float64) { areNew = false })
	if !areNew {
		for _, entry := range entries {
			Put(key, entry)
		}
		return
	}
	for i := range entries {
		entry := &entries[i]
		key.Record(&keyspace.Change{Op: keyspace.ItemSet, Item: entry.Member, Score: entry.Score, Tie: entry.Tie, Data: entry.Detail})
	}
	Board(key).PutAll(entries)
}

// DropRows takes all rows from a board in O(1), the hidden ones too.
func DropRows(key *keyspace.Key) {
	ReplaceMembers(key, board.New(key.Space().Layout()))
	if hidden := key.Content().(*sortedSet).hidden(); hidden != nil {
		replaceHeader(key, &header{BoardConfig: CopyOfConfig(key)})
		key.Space().Discard(&set{*hidden})
	}
}

// ReadRow is like ReadMember, but fails the reader for an entry that has no place on a board with so many fields.
func ReadRow(r *wire.Reader, fields int) board.Entry {
	entry, ok := ReadMember(r)
	if !ok || !suits(&entry, fields, true) {
		r.Fail()
	}
	return entry
}
