package feed

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// One command lists at most this many removed rows of a range, or deleted keys of a database, so that
// its events take only milliseconds to write. Past that it asks for a rescan. These numbers are part of the log's format.
const (
	maxListedRows = 16 << 10
	maxListedKeys = 1 << 10
)

// recorder turns change records into events during one log entry. It implements keyspace.Observer.
// A dry run has none, so a script leaves events only when its effects are applied.
type recorder struct {
	space *keyspace.Keyspace
	log   *log
	// stale lists the keys that get one Rescan when the running call ends, in place of any event about their rows.
	stale []keyName
	// staleBoards lists the spread boards that get one Rescan then, because of what the call has done to their parts.
	staleBoards []Source
	// overwritten is a sorted set without seasons that is making way for the value of the next record.
	overwritten         *Source
	isPaused, isErasing bool
}

type keyName struct {
	db   int
	name []byte
}

func recorderOf(space *keyspace.Keyspace) *recorder {
	if r, isRecording := space.Observer.(*recorder); isRecording && !space.HasUndoLog() {
		return r
	}
	return nil
}

func observe(space *keyspace.Keyspace, l *log) {
	space.Observer = nil
	if l.IsOn() {
		space.Observer = &recorder{space: space, log: l}
	}
}

// StartEntry must be called before the changes of a log entry, and EndEntry after them. A snapshot cannot
// start in between, so one change record covers all of the entry's events.
func StartEntry(space *keyspace.Keyspace) {
	if key, l := find(space); l.IsOn() {
		key.Record(&keyspace.Change{Op: keyspace.DataSet})
		l.scrub(space)
		observe(space, l)
	}
}

// EndEntry returns the version of the latest event.
func EndEntry(space *keyspace.Keyspace) (latest int) {
	EndCall(space)
	space.Observer = nil
	key, l := find(space)
	if l.IsOn() {
		key.Record(&keyspace.Change{Op: keyspace.DataSet}) // This makes the keyspace measure the feed again.
		l.trim(space)
	}
	return l.last
}

// EndCall must be called after each call inside an entry.
func EndCall(space *keyspace.Keyspace) {
	r := recorderOf(space)
	if r == nil {
		return
	}
	for _, stale := range r.stale {
		if key := space.Find(stale.db, stale.name); key.Kind() == sets.SortedSet {
			r.log.append(space, &Event{Type: Rescan, Source: sourceOf(stale.db, stale.name, key.Content())})
		}
	}
	for _, source := range r.staleBoards {
		r.log.append(r.space, &Event{Type: Rescan, Source: source})
	}
	r.stale, r.staleBoards = r.stale[:0], r.staleBoards[:0]
}

// MarkStale makes one Rescan stand for all changes to a key's rows until the running call ends.
func MarkStale(key *keyspace.Key) {
	if r := recorderOf(key.Space()); r != nil && !r.isPaused && key.DB() != keyspace.InternalDB && r.selects(key.Name()) {
		r.markStale(key.DB(), key.Name(), key.Content())
	}
}

// EndSeason records the end of a board's season, in place of the changes that moveRows makes.
// The archive's name is nil if the board keeps none.
func EndSeason(key *keyspace.Key, archiveName []byte, moveRows func()) {
	if r := recorderOf(key.Space()); r != nil && !r.isPaused && key.DB() != keyspace.InternalDB {
		EndCall(r.space)
		event := Event{Type: SeasonEnd, Source: sourceOf(key.DB(), key.Name(), key.Content()), Name: archiveName}
		if event.Matches(r.space, r.log.Pattern) {
			r.log.append(r.space, &event)
		}
		defer r.pause()()
	}
	moveRows()
}

// BeforeRewind must be called before the log time goes back. Later versions then stay above any that Describe has given.
func BeforeRewind(space *keyspace.Keyspace) {
	if r := recorderOf(space); r != nil {
		r.log.append(space, &Event{Type: blank})
	}
}

// WhileErasing keeps the names of the members that remove takes out of the feed.
func WhileErasing(space *keyspace.Keyspace, remove func()) {
	if r := recorderOf(space); r != nil {
		r.isErasing = true
		defer func() { r.isErasing = false }()
	}
	remove()
}

func sourceOf(db int, name []byte, content keyspace.Content) Source {
	config := sets.ConfigOf(content)
	if isPart(config) {
		name = part.Visible(name)
	}
	source := Source{DB: db, Key: name, Season: config.Season, Format: score.Format{Len: config.Format.Len}}
	if !config.HasRules() {
		source.Season = rules.SeasonInName(name)
	}
	return source
}

// Observe implements keyspace.Observer.
func (r *recorder) Observe(change keyspace.Change, content keyspace.Content) {
	if change.Op == keyspace.Flushed {
		for db := change.From; db < min(change.To, keyspace.Databases); db++ {
			r.recordFlush(db)
		}
		return
	}
	if change.Op == keyspace.Swapped {
		r.log.append(r.space, &Event{Type: RescanDatabase, Source: Source{DB: change.From}})
		r.log.append(r.space, &Event{Type: RescanDatabase, Source: Source{DB: change.To}})
		return
	}
	if r.overwritten != nil && change.Kind != sets.SortedSet {
		r.log.append(r.space, &Event{Type: Delete, Source: *r.overwritten})
	}
	r.overwritten = nil
	if change.Kind != sets.SortedSet || change.DB == keyspace.InternalDB || r.isPaused || !r.selects(change.Key) {
		return
	}
	if config := sets.ConfigOf(content); isPart(config) && r.observePart(&change, content, config.Spread.Phase) {
		return
	}
	switch change.Op {
	case keyspace.ItemSet, keyspace.ItemRemoved, keyspace.RangeRemoved:
		if !r.isStale(change.DB, change.Key) {
			r.recordRows(&change, content)
		}
	case keyspace.Deleted, keyspace.Expired, keyspace.MovedOut, keyspace.Overwritten:
		r.recordDeletion(&change, content)
	case keyspace.Stored, keyspace.MovedIn, keyspace.ItemsExchanged:
		r.markStale(change.DB, change.Key, content)
	case keyspace.ItemsReplaced:
		// Only a node that has precomputed a conversion replaces the rows of a board that has become empty meanwhile.
		if sets.BoardOf(content).Len()+sets.BoardOf(change.Other).Len() > 0 {
			r.markStale(change.DB, change.Key, content)
		}
	}
}

// selects reports whether the feed's pattern covers a key, or the board of a part.
func (r *recorder) selects(name []byte) bool {
	return selects(r.space, r.log.Pattern, r.space.VisibleName(name))
}

func (r *recorder) isStale(db int, name []byte) bool {
	return slices.ContainsFunc(r.stale, func(k keyName) bool { return k.db == db && bytes.Equal(k.name, name) })
}

func (r *recorder) markStale(db int, name []byte, content keyspace.Content) {
	if config := sets.ConfigOf(content); isPart(config) {
		if config.Spread.Phase != rules.Dormant {
			r.markBoardStale(sourceOf(db, name, content))
		}
	} else if !r.isStale(db, name) {
		r.stale = append(r.stale, keyName{db, bytes.Clone(name)})
	}
}

// recordDeletion reports a board that is overwritten as deleted, because its season ends with it.
// Any other sorted set is only rescanned if a sorted set takes its place.
func (r *recorder) recordDeletion(change *keyspace.Change, content keyspace.Content) {
	source := sourceOf(change.DB, change.Key, content)
	if change.Op == keyspace.Overwritten && !sets.ConfigOf(content).HasRules() {
		r.overwritten = new(source)
	} else {
		r.log.append(r.space, &Event{Type: Delete, Source: source})
	}
}

func (r *recorder) recordRows(change *keyspace.Change, content keyspace.Content) {
	members, format := sets.BoardOf(content), sets.ConfigOf(content).Format
	event := Event{Type: Remove, Source: sourceOf(change.DB, change.Key, content), Name: change.Item, HasPrevious: change.Existed}
	event.Previous.Number = change.PreviousScore
	if change.Existed && format.Len > 0 {
		event.Previous = format.Of(new(members.Find(change.Item).Entry))
	}
	switch {
	case change.Op == keyspace.ItemSet:
		entry := board.Entry{Score: change.Score, Detail: change.Data}
		event.Type, event.Score, event.Data, event.Tie = Set, format.Of(&entry), score.DataOf(&entry), change.Tie
		r.log.append(r.space, &event)
	case change.Op == keyspace.ItemRemoved:
		if r.isErasing {
			event.hideMember()
		}
		r.log.append(r.space, &event)
	case change.To-change.From > maxListedRows:
		r.markStale(change.DB, change.Key, content)
	default:
		for entry := range members.TransientRange(change.From, change.To, false) {
			r.log.append(r.space, &Event{Type: Remove, Source: event.Source, Name: entry.Member, Previous: format.Of(&entry), HasPrevious: true})
		}
	}
}

// hideMember turns a Remove into an Erased.
func (e *Event) hideMember() {
	digest := sha256.Sum256(e.Name)
	e.Type, e.Name, e.HasPrevious = Erased, digest[:], false
}

// recordFlush includes the keys that have expired, because their deletion would otherwise never be recorded.
func (r *recorder) recordFlush(db int) {
	var names [][]byte
	keys := 0
	for name, kind := range r.space.Stored(db) {
		keys++
		if keys > maxListedKeys {
			r.log.append(r.space, &Event{Type: RescanDatabase, Source: Source{DB: db}})
			return
		}
		if kind == sets.SortedSet && r.selects(name) {
			names = append(names, bytes.Clone(name))
		}
	}
	slices.SortFunc(names, bytes.Compare)
	for _, name := range names {
		key := r.space.Find(db, name)
		if content := key.StoredContent(); isPart(sets.ConfigOf(content)) {
			r.markStale(db, name, content) // The flush may leave the parts in other groups.
		} else {
			r.log.append(r.space, &Event{Type: Delete, Source: sourceOf(db, name, content)})
		}
	}
}
