package router

import (
	"testing"

	"rankd/engine/slot"
)

func TestCursorsFitADoubleAndDifferFromThoseOfOneGroup(t *testing.T) {
	for _, c := range []cursor{
		{position: 1},
		{byRanges: true},
		{firstSlot: slot.Count - 1, check: checks - 1, position: 1<<positionBits - 1},
		{byRanges: true, firstSlot: slot.Count - 1, check: checks - 1, position: 1<<positionBits - 1},
	} {
		if n := c.encode(); n>>groupCursorBits == 0 || n>>53 != 0 || decodeCursor(n) != c {
			t.Errorf("%+v becomes %d, and then %+v", c, n, decodeCursor(n))
		}
	}
	if c := decodeCursor(1<<groupCursorBits - 1); c != (cursor{}) {
		t.Errorf("a cursor from before sharding goes on at %+v", c)
	}
}
