package keyspace

import (
	"iter"
	"maps"
	"slices"

	"rankd/engine/part"
	"rankd/engine/slot"
)

// Spreadable is content that may be the head or a part of a spread board.
type Spreadable interface {
	Timed
	// HasSpread reports whether it is either, in any phase. To change that, record HeaderSet
	// first and call Key.IndexHeader afterwards.
	HasSpread() bool
}

func (v *value) hasSpread() bool {
	content, ok := v.content.(Spreadable)
	return ok && content.HasSpread()
}

// spreadIndex lists the heads and parts that a database stores. It includes hidden, dropped and expired keys, so
// nodes differ in it, and only a lookup can confirm an entry.
type spreadIndex struct {
	byBoard map[string]map[string]struct{}
	// headsInSlot spares a call a lookup unless its slot has a head.
	headsInSlot [slot.Count]int32
}

// indexSpread adds a name to the index or removes it. The index exists only while it lists something.
func (d *database) indexSpread(name []byte, isListed bool) {
	if d.spread == nil {
		if !isListed {
			return
		}
		d.spread = &spreadIndex{byBoard: map[string]map[string]struct{}{}}
	}
	x, board := d.spread, part.Visible(name)
	keys := x.byBoard[string(board)]
	if _, wasListed := keys[string(name)]; wasListed == isListed {
		return
	}
	change := int32(1)
	switch {
	case isListed && keys == nil:
		x.byBoard[string(board)] = map[string]struct{}{string(name): {}}
	case isListed:
		keys[string(name)] = struct{}{}
	default:
		change = -1
		delete(keys, string(name))
		if len(keys) == 0 {
			delete(x.byBoard, string(board))
		}
	}
	if len(board) == len(name) {
		x.headsInSlot[slot.Of(name)] += change
	}
	if len(x.byBoard) == 0 {
		d.spread = nil
	}
}

// HasSpreadKeys is false if the group has no head and no part. It may stay true for a while after the last has left.
func (s *Keyspace) HasSpreadKeys() bool { return s.databases[shardedDB].spread != nil }

// MayHaveHead is false if no key of a slot is a head.
func (s *Keyspace) MayHaveHead(n int) bool {
	x := s.databases[shardedDB].spread
	return x != nil && x.headsInSlot[n] > 0
}

// SpreadKeys yields the served heads and parts, in an order that differs between nodes. Nothing may be changed during the loop.
func (s *Keyspace) SpreadKeys() iter.Seq[*Key] {
	return func(yield func(*Key) bool) {
		if x := s.databases[shardedDB].spread; x != nil {
			for _, names := range x.byBoard {
				if !s.yieldServed(names, yield) {
					return
				}
			}
		}
	}
}

// SpreadBoards returns the names for which SpreadKeysOf may yield keys, in an order that differs between nodes.
func (s *Keyspace) SpreadBoards() []string {
	if x := s.databases[shardedDB].spread; x != nil {
		return slices.AppendSeq(make([]string, 0, len(x.byBoard)), maps.Keys(x.byBoard))
	}
	return nil
}

// SpreadKeysOf is like SpreadKeys, for the boards of one name.
func (s *Keyspace) SpreadKeysOf(board []byte) iter.Seq[*Key] {
	return func(yield func(*Key) bool) {
		if x := s.databases[shardedDB].spread; x != nil {
			s.yieldServed(x.byBoard[string(board)], yield)
		}
	}
}

func (s *Keyspace) yieldServed(names map[string]struct{}, yield func(*Key) bool) (goesOn bool) {
	for name := range names {
		if key := s.Find(shardedDB, []byte(name)); key.Exists() && !yield(&key) {
			return false
		}
	}
	return true
}

// IsPart reports whether a name is that of a part, which no client may see. Without sharding it is an ordinary name.
func (s *Keyspace) IsPart(name []byte) bool {
	return s.databases[shardedDB].slots != nil && part.IsKey(name)
}

// VisibleLen is Len without the parts. Those have no deadline, so none is left out twice.
func (s *Keyspace) VisibleLen(db int) int {
	if x := s.databases[db].slots; x != nil {
		return s.Len(db) - x.servedParts
	}
	return s.Len(db)
}

// SetStamp makes the rows that are written to a part take their tie from a stamp, until it is set to 0.
func (s *Keyspace) SetStamp(stamp int) { s.stamp = stamp }

// Stamp returns what SetStamp has set.
func (s *Keyspace) Stamp() int { return s.stamp }
