package part

import (
	"encoding/binary"
	"errors"
	"slices"

	"rankd/engine/slot"
)

// Layout says where a board's parts are. It never changes, so a node may keep it until a part turns out to be gone.
type Layout struct {
	// ID tells the parts from those of any earlier or later board of the same name.
	ID uint64
	// Slots has the slot of each part. They are all different.
	Slots []uint16
}

// AppendBinary implements encoding.BinaryAppender, and never fails.
func (l *Layout) AppendBinary(data []byte) ([]byte, error) {
	data = binary.BigEndian.AppendUint64(data, l.ID)
	return binary.Append(data, binary.BigEndian, l.Slots)
}

var errMalformed = errors.New("the layout of a board's parts is malformed")

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (l *Layout) UnmarshalBinary(data []byte) error {
	const slotBytes = 2
	n := (len(data) - idBytes) / slotBytes
	if n < Min || n > Max || len(data) != idBytes+n*slotBytes {
		return errMalformed
	}
	l.ID, l.Slots = binary.BigEndian.Uint64(data), make([]uint16, n)
	if _, err := binary.Decode(data[idBytes:], binary.BigEndian, l.Slots); err != nil || slices.Max(l.Slots) >= slot.Count {
		return errMalformed
	}
	return nil
}
