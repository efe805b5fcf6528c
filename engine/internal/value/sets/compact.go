package sets

import (
	"encoding/binary"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
)

// The compact form of a set is its packed board. A sorted set puts its order and its serial in front.

func (s *set) AppendCompact(record []byte) (extended []byte, ok bool) {
	return s.AppendPacked(record, keyspace.MaxCompactBytes)
}

func expandSet(compact []byte, layout *board.Layout) keyspace.Content {
	return &set{board.FromPacked(layout, compact)}
}

func (s *sortedSet) AppendCompact(record []byte) (extended []byte, ok bool) {
	if s.header != nil {
		return nil, false
	}
	return s.set.AppendCompact(binary.AppendUvarint(append(record, byte(s.order())), uint64(s.serial)))
}

func expandSortedSet(compact []byte, layout *board.Layout) keyspace.Content {
	serial, n := binary.Uvarint(compact[1:])
	return sortedSetWith(int(compact[0]), int(serial), board.FromPacked(layout, compact[1+n:]))
}

// archiveBit exists from feature level 2 on.
const archiveBit = 1 << 3

// order says in its lowest bit whether the sorted set is ascending. Its ties and archiveBit follow.
func (s *sortedSet) order() int {
	order := int(s.ties) << 1
	if s.ascending {
		order |= 1
	}
	if s.isArchive {
		order |= archiveBit
	}
	return order
}

func sortedSetWith(order, serial int, members board.Board) *sortedSet {
	return &sortedSet{set: set{members}, serial: serial, ascending: order&1 != 0, ties: rules.Ties(order &^ archiveBit >> 1), isArchive: order&archiveBit != 0}
}
