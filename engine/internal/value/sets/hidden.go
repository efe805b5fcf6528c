package sets

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// A board or an archive keeps the rows of banned members on a second board, which no read sees.
// They so share the fate of the other rows when the key is renamed, rotated or deleted.

func (s *sortedSet) hidden() *board.Board {
	if s.header == nil {
		return nil
	}
	return s.header.hidden
}

// Hidden returns the key's hidden rows, for reading only.
func Hidden(key *keyspace.Key) *board.Board { return hiddenOf(key.Content()) }

// CountRows counts a key's visible and hidden rows.
func CountRows(key *keyspace.Key) int { return Board(key).Len() + Hidden(key).Len() }

func hiddenOf(content keyspace.Content) *board.Board {
	if s, ok := content.(*sortedSet); ok && s.hidden() != nil {
		return s.hidden()
	}
	return &emptyBoard
}

// PutHidden adds or replaces a hidden row of a board or an archive. The entry must not point into the hidden rows.
func PutHidden(key *keyspace.Key, entry board.Entry) {
	s := key.Content().(*sortedSet)
	if s.hidden() == nil {
		replaceHeader(key, &header{CopyOfConfig(key), new(board.New(key.Space().Layout()))})
	}
	key.Record(&keyspace.Change{Op: keyspace.HiddenItemChanged, Item: entry.Member})
	s.hidden().Put(entry)
}

// RemoveHidden removes a row that is hidden. That deletes a key without rules if it has no other row.
func RemoveHidden(key *keyspace.Key, member []byte) {
	if Hidden(key).Len() == 1 && Board(key).Len() == 0 && !HasRules(key) && Config(key).Spread == nil {
		key.Delete()
		return
	}
	key.Record(&keyspace.Change{Op: keyspace.HiddenItemChanged, Item: member})
	removeHidden(Hidden(key), member)
}

// removeHidden releases an empty board, because an undo may drop the header that refers to it.
func removeHidden(hidden *board.Board, member []byte) {
	ref := hidden.Find(member)
	hidden.Remove(&ref)
	if hidden.Len() == 0 {
		hidden.Release()
	}
}

func saveHidden(hidden *board.Board, member []byte, log *keyspace.UndoLog) {
	ref := hidden.Find(member)
	previous := board.Entry{Member: bytes.Clone(member), Score: ref.Score, Tie: ref.Tie, Detail: bytes.Clone(ref.Detail)}
	existed := ref.Found
	log.Add(len(member)+len(ref.Detail), func() {
		if existed {
			hidden.Put(previous)
		} else {
			removeHidden(hidden, previous.Member)
		}
	})
}

// mayBeEmpty reports whether the key outlives its last visible member.
func mayBeEmpty(key *keyspace.Key) bool {
	return HasRules(key) || Hidden(key).Len() > 0 || Config(key).Spread != nil
}
