package changes

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"rankd/cmd/rankd/internal/reply"
)

// cursor is a reader's place in every part of the feed.
//
// Its text is the feed's ID and the place in the first group's part, exactly as without sharding, and then
// ".name-place" for each other part. A "+" at the end says that some group did not answer the read that gave it.
type cursor struct {
	feedID       int
	places       map[string]int
	isIncomplete bool
}

const (
	cursorBase = 36
	// MaxCursorBytes has room for the most groups, and for as many that have been removed.
	MaxCursorBytes = 64 << 10

	// ErrInvalidCursor is for a text that no read can have given.
	ErrInvalidCursor reply.Error = "ERR invalid cursor"
)

func (c *cursor) String() string {
	text := strconv.AppendInt(nil, int64(c.feedID), cursorBase)
	text = strconv.AppendInt(append(text, '-'), int64(c.places[""]), cursorBase)
	for _, name := range slices.Sorted(maps.Keys(c.places)) {
		if name != "" {
			text = strconv.AppendInt(append(append(append(text, '.'), name...), '-'), int64(c.places[name]), cursorBase)
		}
	}
	if c.isIncomplete {
		text = append(text, '+')
	}
	return string(text)
}

func parseCursor(text string) (*cursor, error) {
	if len(text) > MaxCursorBytes {
		return nil, ErrInvalidCursor
	}
	c := &cursor{feedID: -1, places: map[string]int{}}
	for field := range strings.SplitSeq(strings.TrimSuffix(text, "+"), ".") {
		name, placeText, _ := strings.Cut(field, "-")
		number, errName := strconv.ParseUint(name, cursorBase, 63)
		place, errPlace := strconv.ParseUint(placeText, cursorBase, 63)
		if errName != nil || errPlace != nil {
			return nil, ErrInvalidCursor
		}
		if c.feedID < 0 {
			c.feedID, name = int(number), ""
		}
		if place > 0 {
			c.places[name] = int(place)
		}
	}
	return c, nil
}

// raise moves the cursor to some places, unless it is past them.
func (c *cursor) raise(places map[string]int) {
	for name, place := range places {
		c.places[name] = max(c.places[name], place)
	}
}

// hasReached reports whether the cursor is at some places or past them.
func (c *cursor) hasReached(places map[string]int) bool {
	for name, place := range places {
		if c.places[name] < place {
			return false
		}
	}
	return true
}
