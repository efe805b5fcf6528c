// Package feed implements the change feed: the latest changes of sorted sets, as events that clients read by a cursor.
//
// The feed is one value in keyspace.InternalDB, so every node has the same events and snapshots hold them.
// It follows that an event must never depend on the layout in memory, or on whether a command was precomputed.
// The text of each error that the package returns is meant for the client.
package feed

import (
	"bytes"

	"rankd/engine/internal/keyspace"
)

// Kind is the kind of the feed's value.
const Kind keyspace.Kind = 6

// The bounds and the default for Settings.MaxBytes.
const (
	LeastMaxBytes   = 1 << 10
	DefaultMaxBytes = 64 << 20
	MostMaxBytes    = 64 << 30
)

// maxChunkBytes bounds what a read decodes to find its cursor. It leaves room for one more event in 16 KiB,
// which is a size class of Go's allocator. It decides which events are dropped together, so it is part of the log's format.
const maxChunkBytes = 16<<10 - 256

var feedKey = []byte("feed")

// Settings say which changes the feed records, and how much of them it keeps. They are zero while it is off.
type Settings struct {
	Pattern  []byte
	MaxBytes int
}

// IsOn reports whether the feed records changes.
func (s Settings) IsOn() bool { return s.MaxBytes > 0 }

// log is the content of the feed's key. The key outlives the feed's end, so that versions keep rising.
type log struct {
	Settings
	// id is the version at which the feed was started, and last is that of the latest event.
	id, last int
	// sealed holds the full chunks, oldest first. Their data never changes, so a snapshot can share it.
	sealed      []chunk
	sealedBytes int
	sealedCount int
	open        encoder
	erasures    erasures
	isFrozen    bool
}

// offLog stands in for a feed that has never been on, and never changes.
var offLog log

func find(space *keyspace.Keyspace) (key keyspace.Key, l *log) {
	if !space.HasInternalKeys() {
		return key, &offLog
	}
	key = space.Find(keyspace.InternalDB, feedKey)
	if l, exists := key.Content().(*log); exists {
		return key, l
	}
	return key, &offLog
}

// Configure turns the feed on or off, or changes its size. Any other pattern starts a new feed,
// because the readers lack the earlier changes of the keys that it adds.
func Configure(space *keyspace.Keyspace, settings Settings) {
	key := space.Find(keyspace.InternalDB, feedKey)
	if !key.Exists() && !settings.IsOn() {
		return
	}
	if !key.Exists() {
		key.Create(new(log))
	}
	l := key.Content().(*log)
	key.Record(&keyspace.Change{Op: keyspace.HeaderSet})
	if !bytes.Equal(settings.Pattern, l.Pattern) {
		space.CountRetained(l, l.sealedBytes)
		start := versionAfter(l.last, space.Time())
		*l = log{id: start, last: start, open: encoder{chunk: chunk{after: start}}, isFrozen: l.isFrozen}
	}
	l.Settings = Settings{bytes.Clone(settings.Pattern), settings.MaxBytes}
	if !space.HasUndoLog() {
		l.trim(space)
		observe(space, l)
	}
}

func (l *log) append(space *keyspace.Keyspace, event *Event) { l.appendAt(space, event, space.Time()) }

func (l *log) appendAt(space *keyspace.Keyspace, event *Event, time int) {
	const leastChunks = 8 // A small feed still drops only a small part of its events at a time.
	event.Time = time
	l.last = versionAfter(l.last, event.Time)
	l.open.append(event)
	if len(l.open.data) >= min(maxChunkBytes, l.MaxBytes/leastChunks) {
		l.seal()
		l.trim(space)
	}
}

func (l *log) seal() {
	if len(l.open.data) > 0 {
		l.addSealed(l.open.copyOfChunk())
		l.open.reset(l.last)
	}
}

func (l *log) addSealed(c chunk) {
	l.sealed = append(l.sealed, c)
	l.sealedBytes += c.sizeBytes()
	l.sealedCount += c.count
}

// trim drops the oldest chunks until the events fit. It must not run under an undo log.
func (l *log) trim(space *keyspace.Keyspace) {
	if len(l.open.data) > l.MaxBytes {
		l.seal()
	}
	for len(l.sealed) > 0 && l.sealedBytes+len(l.open.data) > l.MaxBytes {
		l.dropOldest(space)
	}
}

func (l *log) dropOldest(space *keyspace.Keyspace) {
	oldest := &l.sealed[0]
	space.CountRetained(l, oldest.sizeBytes())
	l.sealedBytes -= oldest.sizeBytes()
	l.sealedCount -= oldest.count
	*oldest, l.sealed = chunk{}, l.sealed[1:]
}

// chunkAt counts the open chunk as the last one.
func (l *log) chunkAt(i int) *chunk {
	if i < len(l.sealed) {
		return &l.sealed[i]
	}
	return &l.open.chunk
}

func (l *log) Kind() keyspace.Kind { return Kind }

func (l *log) Encoding() string { return "stream" }

func (l *log) SizeBytes() int {
	return len(l.Pattern) + l.sealedBytes + len(l.open.data) + l.erasures.sizeBytes
}

func (l *log) Clone(*keyspace.Keyspace) keyspace.Content { panic("feed: no command copies the feed") }

func (l *log) Release() {}

// PrepareUndo needs only a shallow copy. Under an undo log nothing but Configure changes the feed, and it reuses no memory.
func (l *log) PrepareUndo(_ keyspace.Change, undo *keyspace.UndoLog) {
	before := *l
	undo.Add(0, func() { *l = before })
}
