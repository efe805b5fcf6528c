package sets

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

func (s *sortedSet) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	switch change.Op {
	case keyspace.HeaderSet:
		header, ascending, ties, isArchive := s.header, s.ascending, s.ties, s.isArchive
		log.Add(0, func() { s.header, s.ascending, s.ties, s.isArchive = header, ascending, ties, isArchive })
	case keyspace.HiddenItemChanged:
		saveHidden(s.hidden(), change.Item, log)
	default:
		s.set.PrepareUndo(change, log)
	}
}

func (s *set) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	b, other := &s.Board, change.Other
	switch {
	case change.Op == keyspace.ItemSet, change.Op == keyspace.ItemRemoved:
		saveMember(b, &change, log)
	case change.Op == keyspace.RangeRemoved && other == nil:
		saveRange(b, change.From, change.To, log)
	case change.Op == keyspace.RangeRemoved, change.Op == keyspace.ItemsReplaced:
		log.Add(other.SizeBytes(), func() {
			swap(b, BoardOf(other))
			log.Free(other)
		})
	case change.Op == keyspace.ItemsExchanged && other != nil:
		log.Add(0, func() { swap(b, BoardOf(other)) })
	}
}

func saveMember(b *board.Board, change *keyspace.Change, log *keyspace.UndoLog) {
	member, existed := bytes.Clone(change.Item), change.Existed
	score, tie := change.PreviousScore, change.PreviousTie
	var detail board.Detail
	if existed && b.HasDetails() {
		detail = bytes.Clone(b.Find(member).Detail)
	}
	log.Add(len(member)+len(detail), func() {
		ref := b.Find(member)
		if existed {
			b.Replace(&ref, &board.Entry{Member: member, Score: score, Tie: tie, Detail: detail})
		} else {
			b.Remove(&ref)
		}
	})
}

// saveRange gives up if the log has no room for the members. The log is then full, so RemoveRange leaves them in place.
func saveRange(b *board.Board, from, to int, log *keyspace.UndoLog) {
	var saved []byte
	for entry := range b.Range(from, to, false) {
		saved = AppendMember(saved, entry)
		if len(saved) > log.LimitBytes-log.HeldBytes {
			log.Add(len(saved), func() {})
			return
		}
	}
	log.Add(len(saved), func() {
		r := wire.Reader{Data: saved}
		for entry, ok := ReadMember(&r); ok; entry, ok = ReadMember(&r) {
			b.Put(entry)
		}
	})
}
