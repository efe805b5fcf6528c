package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/dict"
)

// walk reads a large value as it was when it was frozen.
type walk interface {
	// step appends items to the snapshot's records until they reach sizeBytes or
	// budget items have been passed.
	step(n *Snapshot, budget, sizeBytes int) (done bool)
	abandon()
}

// freeze starts a walk, or returns nil for a value that is small enough for appendItems.
func (v *Value) freeze() walk {
	const smallTextBytes = 4 << 10
	switch content := v.content.(type) {
	case *board.Board:
		if !content.IsPacked() {
			return boardWalk{content.Freeze()}
		}
	case *dict.Dict:
		if !content.IsPacked() {
			return dictWalk{content.Freeze()}
		}
	case *text:
		if len(content.bytes) > smallTextBytes {
			content.frozen = true
			return &textWalk{content.bytes}
		}
	}
	return nil
}

func (v *Value) appendItems(records []byte) []byte {
	switch content := v.content.(type) {
	case *board.Board:
		for entry := range content.All() {
			records = appendMember(records, entry)
		}
	case *dict.Dict:
		for field, value := range content.All() {
			records = appendField(records, field, value)
		}
	case *text:
		records = appendText(records, content.bytes)
	}
	return records
}

type boardWalk struct{ frozen *board.Frozen }

func (w boardWalk) step(n *Snapshot, budget, sizeBytes int) (done bool) {
	return w.frozen.Step(budget, func(entry board.Entry) bool {
		n.records = appendMember(n.records, entry)
		return len(n.records) < sizeBytes
	})
}

func (w boardWalk) abandon() { w.frozen.Abandon() }

type dictWalk struct{ frozen *dict.Frozen }

func (w dictWalk) step(n *Snapshot, budget, sizeBytes int) (done bool) {
	const itemsPerStep = 8
	emit := func(field, value []byte) { n.records = appendField(n.records, field, value) }
	for !w.frozen.Step(emit) {
		if budget -= itemsPerStep; budget <= 0 || len(n.records) >= sizeBytes {
			return false
		}
	}
	return true
}

func (w dictWalk) abandon() { w.frozen.Abandon() }

type textWalk struct{ rest []byte }

func (w *textWalk) step(n *Snapshot, _, sizeBytes int) (done bool) {
	piece := w.rest[:min(len(w.rest), sizeBytes)]
	n.records, w.rest = appendText(n.records, piece), w.rest[len(piece):]
	return len(w.rest) == 0
}

func (w *textWalk) abandon() {}
