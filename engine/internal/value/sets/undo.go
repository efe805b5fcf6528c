package sets

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

func (s *sortedSet) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	if change.Op != keyspace.HeaderSet {
		s.set.PrepareUndo(change, log)
		return
	}
	config, ascending, ties := s.config, s.ascending, s.ties
	log.Add(0, func() { s.config, s.ascending, s.ties = config, ascending, ties })
}

func (s *set) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	b, other := &s.Board, change.Other
	switch {
	case change.Op == keyspace.ItemSet, change.Op == keyspace.ItemRemoved:
		saveMember(b, &change, log)
	case change.Op == keyspace.RangeRemoved && other == nil:
		saveRange(b, change.From, change.To, log)
	case change.Op == keyspace.RangeRemoved:
		log.Add(other.SizeBytes(), func() {
			swap(b, boardOf(other))
			log.Free(other)
		})
	case change.Op == keyspace.ItemsExchanged && other != nil:
		log.Add(0, func() { swap(b, boardOf(other)) })
	}
}

func saveMember(b *board.Board, change *keyspace.Change, log *keyspace.UndoLog) {
	member, existed := bytes.Clone(change.Item), change.Existed
	score, tie := change.PreviousScore, change.PreviousTie
	log.Add(len(member), func() {
		ref := b.Find(member)
		if existed {
			b.SetTied(&ref, score, tie)
		} else {
			b.Remove(&ref)
		}
	})
}

// saveRange gives up if the log has no room for the members. The log is then full, so RemoveRange leaves them in place.
func saveRange(b *board.Board, from, to int, log *keyspace.UndoLog) {
	var saved []byte
	for entry := range b.Range(from, to, false) {
		saved = wire.AppendScore(wire.AppendBytes(saved, entry.Member), entry.Score)
		saved = wire.AppendUint64(saved, uint64(entry.Tie))
		if len(saved) > log.LimitBytes-log.HeldBytes {
			log.Add(len(saved), func() {})
			return
		}
	}
	log.Add(len(saved), func() {
		r := wire.Reader{Data: saved}
		for len(r.Data) > 0 {
			ref := b.Find(r.Bytes())
			b.SetTied(&ref, r.Score(), int64(r.Uint64()))
		}
	})
}
