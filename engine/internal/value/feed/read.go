package feed

import (
	"bytes"
	"errors"
	"math"
	"sort"
	"strconv"

	"rankd/engine/internal/keyspace"
)

// The errors of a read.
var (
	ErrOff           = errors.New("FEEDOFF the change feed is off; start it with LB.FEED ON")
	errInvalidCursor = errors.New("ERR invalid cursor")
	errTooOld        = errors.New("FEEDGAP the events after this cursor have been dropped; scan again, or raise MAXBYTES")
	errOtherFeed     = errors.New("FEEDGAP the cursor is from another feed, or from before a restore; scan again")
)

// Cursor is a place in the feed.
type Cursor struct {
	id      int
	version int // of the last event before the place
}

const cursorBase = 36

// AppendText appends the form that clients pass back.
func (c Cursor) AppendText(text []byte) []byte {
	text = append(strconv.AppendInt(text, int64(c.id), cursorBase), '-')
	return strconv.AppendInt(text, int64(c.version), cursorBase)
}

func (l *log) parseCursor(text []byte) (Cursor, error) {
	switch string(text) {
	case "0":
		return Cursor{l.id, l.chunkAt(0).after}, nil
	case "$":
		return Cursor{l.id, l.last}, nil
	}
	idText, versionText, _ := bytes.Cut(text, []byte{'-'})
	id, errID := strconv.ParseUint(string(idText), cursorBase, 63)
	version, errVersion := strconv.ParseUint(string(versionText), cursorBase, 63)
	if errID != nil || errVersion != nil {
		return Cursor{}, errInvalidCursor
	}
	return Cursor{int(id), int(version)}, nil
}

// maxChunksPerRead bounds the time for which a read holds the lock, even if no event matches.
const maxChunksPerRead = 64

// Read offers visit the events after a cursor that match a pattern, until it declines one or the read has done enough work.
// It returns the place after the last event that it has passed, and whether that is the end of the feed.
func Read(space *keyspace.Keyspace, cursorText, pattern []byte, visit func(*Event) (accepted bool)) (next Cursor, isAtEnd bool, err error) {
	_, l := find(space)
	next, err = l.parseCursor(cursorText)
	if err != nil {
		return next, false, err
	}
	return l.read(space, next, math.MaxInt, pattern, visit)
}

// read passes no event whose version is above the limit.
func (l *log) read(space *keyspace.Keyspace, next Cursor, limit int, pattern []byte, visit func(*Event) bool) (_ Cursor, isAtEnd bool, err error) {
	switch {
	case !l.IsOn():
		return next, false, ErrOff
	case next.id != l.id:
		return next, false, errOtherFeed
	case next.version < l.chunkAt(0).after:
		return next, false, errTooOld
	case next.version == l.last:
		return next, true, nil
	case next.version > l.last && next.version/versionsPerMillisecond >= space.Time():
		return next, true, nil // This node may only be behind the one that gave the cursor. Later entries will show.
	}
	first := sort.Search(len(l.sealed), func(i int) bool { return l.chunkAt(i+1).after > next.version })
	var d decoder
	if !d.seek(l.chunkAt(first), next.version) {
		return next, false, errOtherFeed
	}
	for i := first; i <= min(len(l.sealed), first+maxChunksPerRead); i++ {
		if i > first {
			d.reset(l.chunkAt(i))
		}
		for event := &d.event; d.next(); next.version = event.Version {
			l.erasures.apply(space, event)
			if event.Version > limit || event.Type != blank && event.Matches(space, pattern) && !visit(event) {
				return next, false, nil
			}
		}
	}
	return next, next.version == l.last, nil
}

// seek moves past the event of a version, and returns false if the chunk has no such event.
func (d *decoder) seek(c *chunk, version int) (found bool) {
	d.reset(c)
	for more := true; more && d.event.Version < version; {
		more = d.next()
	}
	return d.event.Version == version
}

// Info describes the feed.
type Info struct {
	Settings
	SizeBytes, Events int
	// End is the place after the latest event. Version is not below that of any event so far, even of one
	// that a restore has undone, and it is below that of every later event.
	End     Cursor
	Version int
	// OldestTime is the time of the oldest event that is kept, or 0.
	OldestTime int
}

// Describe takes O(1).
func Describe(space *keyspace.Keyspace) Info {
	_, l := find(space)
	var d decoder
	d.reset(l.chunkAt(0))
	d.next()
	version := versionAfter(l.last, space.Time()) - 1
	return Info{l.Settings, l.sealedBytes + len(l.open.data), l.sealedCount + l.open.count, Cursor{l.id, l.last}, version, d.event.Time}
}
