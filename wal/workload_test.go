package wal

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

// workload takes a store through every kind of change, on a disk that can lose
// power or fail at any moment.
type workload struct {
	disk  *crashableDisk
	opts  Options
	store *Store

	mu           sync.Mutex // Pebble's goroutines also call crash.
	acknowledged model
	attempted    model
	written      []*raft.Log // every entry that was ever acknowledged
	purging      atomic.Bool
}

// newWorkload calls beforeWrite, one call at a time, ahead of every change to
// the disk. An error from it fails the change.
func newWorkload(beforeWrite func(*workload, errorfs.Op) error) *workload {
	w := &workload{disk: &crashableDisk{MemFS: vfs.NewCrashableMem()}}
	var serial sync.Mutex
	w.opts = testOptions(errorfs.Wrap(w.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsRead {
			return nil
		}
		serial.Lock()
		defer serial.Unlock()
		return beforeWrite(w, op)
	})), 0)
	return w
}

// run stops at the first error.
func (w *workload) run() error {
	for _, step := range []func() error{
		w.open,
		w.setTerm(1), w.append(3, smallBytes), w.append(2, largeBytes),
		w.advanceMark,
		w.setTerm(2), w.delete(4, 5, 0), w.append(4, smallBytes), // a conflict below the mark
		w.delete(1, 2, 3), w.append(1, largeBytes), // a prefix still in memory
		w.close, w.open,
		w.delete(3, 4, 6), // a prefix in a table
		w.purge,
		w.setTerm(3), w.delete(8, 8, 6),
		w.purge, // a suffix in a table
		w.append(3, smallBytes),
		w.advanceMark,
		w.setTerm(4), w.delete(0, math.MaxUint64, 8), w.append(1, largeBytes), // a snapshot inside the log
		w.delete(0, math.MaxUint64, 20), w.append(2, smallBytes), // a snapshot past its end
		w.close,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) open() error {
	w.opts.SnapshotIndex = w.acknowledged.snapshotIndex
	store, err := Open(testDir, w.opts)
	w.store = store
	return err
}

func (w *workload) close() error       { return w.store.Close() }
func (w *workload) advanceMark() error { return w.store.advanceMark() }

func (w *workload) purge() error {
	w.purging.Store(true)
	defer w.purging.Store(false)
	return w.store.Purge()
}

func (w *workload) setTerm(term uint64) func() error {
	return func() error {
		next := w.acknowledged
		next.term = term
		return w.attempt(next, func() error { return w.store.SetUint64(termKey, term) })
	}
}

func (w *workload) append(count, dataBytes int) func() error {
	return func() error {
		entries := newEntries(w.acknowledged.nextIndex(), w.acknowledged.term, count, dataBytes)
		return w.attempt(w.acknowledged.with(entries), func() error { return w.store.StoreLogs(entries) })
	}
}

func (w *workload) delete(from, to, snapshotIndex uint64) func() error {
	return func() error {
		next := w.acknowledged.without(from, to)
		next.snapshotIndex = snapshotIndex
		return w.attempt(next, func() error { return w.store.DeleteRange(from, to) })
	}
}

func (w *workload) attempt(next model, change func() error) error {
	w.mu.Lock()
	w.attempted = next
	w.mu.Unlock()
	if err := change(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = slices.Concat(w.written, next.entries)
	w.acknowledged = next
	return nil
}

// crash is a disk after a loss of power, and the two states it may be in.
type crash struct {
	fs                      *vfs.MemFS
	acknowledged, attempted model
	written                 []*raft.Log
	purging                 bool // The power failed during a purge, which must be possible to repeat.
}

func (w *workload) crash(unsyncedPercent int, rng *rand.Rand) crash {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.disk.reuseMu.Lock()
	defer w.disk.reuseMu.Unlock()
	fs := w.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rng})
	return crash{fs: fs, acknowledged: w.acknowledged, attempted: w.attempted, written: w.written, purging: w.purging.Load()}
}

// requireRecovers checks that the store opens in either state, and takes the next entry.
func (c crash) requireRecovers(t *testing.T) {
	t.Helper()
	// Raft makes a snapshot durable before it deletes anything.
	store := openStore(t, c.fs, testDir, c.attempted.snapshotIndex)
	found, err := readAll(store)
	must(t, err)
	if !found.equal(c.acknowledged) && !found.equal(c.attempted) {
		t.Fatalf("recovered %v, want exactly %v or %v", found, c.acknowledged, c.attempted)
	}
	if c.purging {
		must(t, store.Purge())
		requireHolds(t, store, found)
		requireOnlyInFiles(t, c.fs, c.written, found)
	}
	found.snapshotIndex = c.attempted.snapshotIndex
	must(t, store.StoreLogs(newEntries(found.nextIndex(), found.term, 1, smallBytes)))
}

// crashableDisk keeps ReuseForWrite and CrashClone from running at the same time. ReuseForWrite
// takes a read lock twice, so together they can deadlock.
type crashableDisk struct {
	*vfs.MemFS
	reuseMu sync.Mutex
}

func (d *crashableDisk) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	d.reuseMu.Lock()
	defer d.reuseMu.Unlock()
	return d.MemFS.ReuseForWrite(oldName, newName, category)
}
