package command

import "rankd/engine/internal/names"

// A position in a scan means nothing in another table, because each has its own hash order. Under sharding a key
// changes tables while its client stays connected, as after a move or a failover. So a cursor then also has a check
// of the order, and a scan whose check fails starts again.
const (
	// No table has 2^32 buckets, so the other bits of a position are zero.
	positionBits = 32
	// Every checked cursor is above those from before sharding, and below 2^53, so that it is exact in a double.
	leastCheck = 1 << (names.CursorBits - positionBits)
	checks     = 1<<(53-positionBits) - leastCheck
)

// cursorCheck converts between clients' cursors and positions in one table. The zero value leaves them as they are.
type cursorCheck uint64

// cursorCheckFor takes the ScanOrder of a value.
func (ctx *Context) cursorCheckFor(order uint64) cursorCheck {
	if ctx.Slots == nil {
		return 0
	}
	return cursorCheck(leastCheck + order%checks)
}

func (c cursorCheck) position(cursor uint64) uint64 {
	switch {
	case c == 0:
		return cursor
	case cursor>>positionBits != uint64(c):
		return 0
	}
	return cursor % (1 << positionBits) << (names.CursorBits - positionBits)
}

func (c cursorCheck) cursor(position uint64) uint64 {
	if c == 0 || position == 0 {
		return position
	}
	return uint64(c)<<positionBits | position>>(names.CursorBits-positionBits)
}
