package engine

import (
	"cmp"
	"errors"
	"io"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/users"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
)

// A snapshot is a run of checksummed frames. The first holds its format, which is the
// feature level, and from format 2 on a count of the frames that hold the parts of an
// unfinished entry. Each frame after those holds one step of a keyspace.Snapshot.
//
// A step of this size keeps writers out for about a millisecond.
const snapshotStepBytes = 256 << 10

// Snapshot is the data as it was at one moment. Writes go on while it is saved.
type Snapshot struct {
	engine    *Engine
	walk      *keyspace.Snapshot
	stepBytes int
	level     int
	assembly  *assembly
}

// Snapshot fixes the moment that will be saved, and reads no key yet. It must be called
// between entries. The previous snapshot must have been closed.
func (e *Engine) Snapshot() *Snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	return &Snapshot{engine: e, walk: e.space.StartSnapshot(e.Level()), stepBytes: snapshotStepBytes, level: e.Level(), assembly: new(e.assembly)}
}

// Save writes the snapshot, once. It holds no lock while it calls w.
func (s *Snapshot) Save(w io.Writer) error {
	header := wire.AppendInt(nil, s.level)
	if s.level >= partsLevel {
		header = wire.AppendInt(header, s.assembly.countParts())
	}
	if err := wire.WriteFrame(w, header); err != nil {
		return err
	}
	for part := range s.assembly.parts() {
		if err := wire.WriteFrame(w, part); err != nil {
			return err
		}
	}
	s.assembly = nil
	return s.eachStep(func(records []byte) error { return wire.WriteFrame(w, records) })
}

func (s *Snapshot) eachStep(take func(records []byte) error) error {
	var records []byte
	for done := false; !done; {
		var err error
		records, done, err = s.step(records)
		if err != nil {
			return err
		}
		if err := take(records); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) step(spare []byte) (records []byte, done bool, err error) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	defer s.engine.publishKeptBytes()
	return s.walk.Step(s.stepBytes, spare)
}

// Close lets go of what the snapshot still holds, whether or not it was saved.
// A Save that is under way fails.
func (s *Snapshot) Close() {
	s.engine.mu.Lock()
	s.walk.Cancel()
	s.engine.mu.Unlock()
	var records []byte
	for done := false; !done; {
		records, done, _ = s.step(records) // The only error is that it was interrupted.
	}
}

// Restore replaces all data with a snapshot's, and interrupts one that is being
// saved. The old data goes first, so that the two never share memory. After an
// error the engine is empty, and refuses reads.
func (e *Engine) Restore(r io.Reader) error {
	e.mu.Lock()
	space := keyspace.New(e.space.Layout(), e.space.Types())
	e.restoring = true
	e.mu.Unlock()
	e.Close()
	var unfinished assembly
	level, err := readSnapshot(r, &unfinished, keyspace.NewLoader(space).Load)
	var loaded *Users
	if err == nil {
		loaded, err = decodeUsers(users.Encoded(space))
	}
	var slots *handover.Table
	if err == nil {
		slots, err = loadSlots(space)
	}
	if err != nil {
		space.Close()
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.space.Close()
	e.assembly = unfinished
	e.level.Store(int64(level))
	e.adopt(space)
	e.publishUsers(loaded)
	e.slots.publish(slots, false)
	e.restoring = false
	e.feedWaits.wakeAll()
	e.host.Flushed() // Any key that a client has cached may have changed.
	return nil
}

// SortedSetFacts says whether ReadSortedSet found the key, and whether its lowest score ranks first.
type SortedSetFacts struct{ Found, Ascending bool }

// ReadSortedSet visits the members of one key in a snapshot, lowest first, in constant memory.
func ReadSortedSet(snapshot io.Reader, db int, key []byte, visit func(member []byte, score float64)) (SortedSetFacts, error) {
	return ReadRows(snapshot, db, key, func(row Row) { visit(row.Member, row.Score) })
}

// Row is a row of a sorted set. Its slices are valid only during its visit.
type Row struct {
	Member []byte
	Score  float64 // on a board with FIELDS, the first field, rounded
	Fields []byte  // the exact score of a board with FIELDS, such as 12,3,5021; otherwise empty
	Data   []byte
}

// ReadRows is like ReadSortedSet, but also gives each row's fields and data. Both leave out the rows of banned members.
func ReadRows(snapshot io.Reader, db int, key []byte, visit func(Row)) (SortedSetFacts, error) {
	e := keyspace.NewExtractor(value.Types())
	var fields []byte
	e.Select(db, key, sets.SortedSet, func(r *wire.Reader) {
		format := sets.ConfigOf(e.Found).Format
		sets.ReadMembers(r, func(entry board.Entry) {
			if format.Len > 0 {
				fields = format.AppendText(fields[:0], format.Of(&entry))
			}
			visit(Row{Member: entry.Member, Score: entry.Score, Fields: fields, Data: score.DataOf(&entry)})
		})
	})
	_, err := readSnapshot(snapshot, nil, e.Load)
	return SortedSetFacts{Found: e.Found != nil, Ascending: sets.RanksLowestFirst(e.Found)}, err
}

// CheckSnapshot parses a whole snapshot without keeping its data. NewSnapshotChecker is the
// quicker check of only the checksums. For a newer format, both return errors.ErrUnsupported.
func CheckSnapshot(snapshot io.Reader) error {
	_, err := readSnapshot(snapshot, nil, keyspace.NewExtractor(value.Types()).Load)
	return err
}

// readSnapshot skips the parts of an unfinished entry if unfinished is nil.
func readSnapshot(snapshot io.Reader, unfinished *assembly, load func(records []byte) (done bool, err error)) (level int, err error) {
	frames := wire.NewFrameReader(snapshot)
	first, err := frames.Next()
	if err != nil {
		return 0, err
	}
	header := wire.Reader{Data: first}
	level = header.Int()
	if err := checkFormat("snapshot", level); err != nil {
		return 0, err
	}
	if level >= partsLevel {
		if err := readParts(frames, header.Int(), unfinished); err != nil {
			return 0, err
		}
	}
	return level, cmp.Or(header.Err, readSteps(frames, load))
}

func readParts(frames *wire.FrameReader, count int, unfinished *assembly) error {
	for range count {
		part, err := frames.Next()
		if err != nil {
			return err
		}
		r := wire.Reader{Data: part}
		level, tag := r.Int(), r.Int()
		if tag != partTag {
			return wire.ErrMalformed
		}
		if unfinished == nil {
			continue
		}
		// A snapshot never holds the last part, which would complete the entry.
		completed := unfinished.add(level, &r)
		if completed != nil || r.Err != nil {
			return wire.ErrMalformed
		}
	}
	return nil
}

func readSteps(frames *wire.FrameReader, load func(records []byte) (done bool, err error)) error {
	for done := false; !done; {
		records, err := frames.Next()
		if err != nil {
			return err
		}
		done, err = load(records)
		if err != nil {
			return err
		}
	}
	if _, err := frames.Next(); !errors.Is(err, wire.ErrNoFrame) {
		return cmp.Or(err, errors.New("there is more after its end"))
	}
	return nil
}
