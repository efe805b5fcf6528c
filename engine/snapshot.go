package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// A snapshot is a run of checksummed frames. The first holds its format, and
// each of the others one step of a keyspace.Snapshot.
const (
	snapshotFormat = 1
	// A step of this size keeps writers out for about a millisecond.
	snapshotStepBytes = 256 << 10
)

// Snapshot is the data as it was at one moment. Writes go on while it is saved.
type Snapshot struct {
	engine    *Engine
	walk      *keyspace.Snapshot
	stepBytes int
}

// Snapshot fixes the moment, and reads no key. It must be called between entries, and
// not again before Close.
func (e *Engine) Snapshot() *Snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	return &Snapshot{engine: e, walk: e.space.StartSnapshot(), stepBytes: snapshotStepBytes}
}

// Save writes the snapshot, once. It holds no lock while it calls w.
func (s *Snapshot) Save(w io.Writer) error {
	if err := wire.WriteFrame(w, wire.AppendInt(nil, snapshotFormat)); err != nil {
		return err
	}
	var records []byte
	for done := false; !done; {
		var err error
		if records, done, err = s.step(records); err != nil {
			return err
		}
		if err := wire.WriteFrame(w, records); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) step(spare []byte) (records []byte, done bool, err error) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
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
	space := keyspace.New(e.space.Layout())
	e.restoring = true
	e.mu.Unlock()
	e.Close()
	if err := readSteps(r, keyspace.NewLoader(space).Load); err != nil {
		space.Close()
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.space.Close()
	e.adopt(space)
	e.restoring = false
	e.host.Flushed() // Whatever a client has cached may have changed unheard.
	return nil
}

// SortedSetFacts is what ReadSortedSet learns beside the members.
type SortedSetFacts struct{ Found, Ascending bool }

// ReadSortedSet visits the members of one key in a snapshot, lowest first, in constant memory.
func ReadSortedSet(snapshot io.Reader, db int, key []byte, visit func(member []byte, score float64)) (SortedSetFacts, error) {
	e := keyspace.Extractor{DB: db, Name: key, Visit: func(entry board.Entry) { visit(entry.Member, entry.Score) }}
	err := readSteps(snapshot, e.Load)
	return SortedSetFacts{e.Found, e.Ascending}, err
}

// CheckSnapshot reads a snapshot to its end, and keeps nothing.
func CheckSnapshot(snapshot io.Reader) error {
	return readSteps(snapshot, new(keyspace.Extractor).Load)
}

func readSteps(snapshot io.Reader, load func(records []byte) (done bool, err error)) error {
	frames := wire.NewFrameReader(snapshot)
	header, err := frames.Next()
	if err != nil {
		return err
	}
	if format := (&wire.Reader{Data: header}).Int(); format != snapshotFormat {
		return fmt.Errorf("the snapshot has format %d; this version reads format %d", format, snapshotFormat)
	}
	for done := false; !done; {
		records, err := frames.Next()
		if err != nil {
			return err
		}
		if done, err = load(records); err != nil {
			return err
		}
	}
	if _, err := frames.Next(); !errors.Is(err, wire.ErrNoFrame) {
		return cmp.Or(err, errors.New("there is more after its end"))
	}
	return nil
}
