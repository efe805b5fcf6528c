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
type cursorCheck struct {
	check uint64
	end   uint64 // the cursor that follows the table; it leads to the next part of a spread board
}

// cursorCheckFor takes the ScanOrder of a value.
func (ctx *Context) cursorCheckFor(order uint64) cursorCheck {
	if ctx.Slots == nil {
		return cursorCheck{}
	}
	return cursorCheck{check: leastCheck + order%checks}
}

func (c cursorCheck) position(cursor uint64) uint64 {
	switch {
	case c.check == 0:
		return cursor
	case cursor>>positionBits != c.check:
		return 0
	}
	return cursor % (1 << positionBits) << (names.CursorBits - positionBits)
}

func (c cursorCheck) cursor(position uint64) uint64 {
	switch {
	case position == 0:
		return c.end
	case c.check == 0:
		return position
	}
	return c.check<<positionBits | position>>(names.CursorBits-positionBits)
}
