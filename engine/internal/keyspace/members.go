package keyspace

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Board is the key's sorted set or set, for reading only. That of any other key is empty.
func (k *Key) Board() *board.Board {
	if kind := k.Kind(); kind != SortedSet && kind != Set {
		return &k.space.emptyBoard
	}
	return k.value.board()
}

// SetScore adds or moves a member that was looked up in Board. Trim must follow.
func (k *Key) SetScore(ref *board.Ref, score float64) { k.setMember(SortedSet, ref, score) }

// AddToSet adds a member that was looked up in Board and not found.
func (k *Key) AddToSet(ref *board.Ref) {
	position := 0.0
	if b := k.Board(); b.Len() > 0 {
		position = b.At(b.Len()-1).Score + 1
	}
	k.setMember(Set, ref, position)
}

func (k *Key) setMember(kind Kind, ref *board.Ref, score float64) {
	b := k.changeOrCreate(kind).board()
	k.noteMember(b, ref)
	tie := k.NextTie()
	if b.SetTied(ref, score, tie); tie != 0 {
		k.space.serial++
	}
}

// Remove takes out a member that was found in Board. A key without rules goes with its last.
func (k *Key) Remove(ref *board.Ref) {
	if k.value.board().Len() == 1 && !k.HasRules() {
		k.Delete()
		return
	}
	b := k.change().board()
	k.noteMember(b, ref)
	b.Remove(ref)
}

// RemoveRange takes out the members of ranks [from, to).
func (k *Key) RemoveRange(from, to int) {
	if from >= to {
		return
	}
	if to-from == k.value.board().Len() && !k.HasRules() {
		k.Delete()
		return
	}
	b := k.change().board()
	// Building a board of those who stay is then much less work.
	if stay := b.Len() - (to - from); !b.IsPacked() && to-from > 4*stay {
		k.replaceBoard(board.Build(k.space.layout, func(yield func(board.Entry) bool) {
			b.Range(0, from, false)(yield) // Build takes them all.
			b.Range(to, b.Len(), false)(yield)
		}))
	} else if trial := k.space.trial; trial == nil || trial.noteRange(b, from, to) {
		b.RemoveRange(from, to)
	}
}

func (k *Key) replaceBoard(fresh board.Board) {
	space, b := k.space, k.value.board()
	old := *b
	if *b = fresh; space.trial == nil {
		space.discard(&old)
		return
	}
	space.trial.note(fresh.SizeBytes(), func() {
		fresh, *b = *b, old
		space.discard(&fresh)
	})
}

// noteRange lets a trial put members back, unless it has no room for them.
func (t *Trial) noteRange(b *board.Board, from, to int) (fits bool) {
	var saved []byte
	for entry := range b.Range(from, to, false) {
		if saved = wire.AppendWord(wire.AppendScore(wire.AppendBytes(saved, entry.Member), entry.Score), uint64(entry.Tie)); len(saved) > t.LimitBytes-t.HeldBytes {
			t.note(len(saved), func() {})
			return false
		}
	}
	t.note(len(saved), func() {
		for r := (wire.Reader{Data: saved}); len(r.Data) > 0; {
			ref := b.Find(r.Bytes())
			b.SetTied(&ref, r.Score(), int64(r.Word()))
		}
	})
	return true
}

// noteMember lets a trial put a member back as it is now.
func (k *Key) noteMember(b *board.Board, ref *board.Ref) {
	if k.space.trial == nil {
		return
	}
	member, score, tie, found := bytes.Clone(ref.Member), ref.Score, ref.Tie, ref.Found
	k.space.trial.note(len(member), func() {
		if ref := b.Find(member); found {
			b.SetTied(&ref, score, tie)
		} else {
			b.Remove(&ref)
		}
	})
}
