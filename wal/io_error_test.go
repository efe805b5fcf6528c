package wal

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
)

// outcome is how a call ended: by returning, or in Options.Fatal.
type outcome struct {
	err   error
	fatal bool
}

// outcomes receives the result of a call or a fatal error. Its fatal method blocks for ever, in
// place of exiting the process.
type outcomes chan outcome

func (o outcomes) fatal(err error) {
	o <- outcome{err: err, fatal: true}
	select {}
}

func (o outcomes) of(call func() error) outcome {
	go func() { o <- outcome{err: call()} }()
	end := <-o
	if errors.Is(end.err, errFailed) {
		return <-o // Another goroutine is about to call Options.Fatal.
	}
	return end
}

func TestFailureOfAnyWriteIsReportedAndLosesNothing(t *testing.T) {
	for nth, reached := 1, true; reached && !t.Failed(); nth++ {
		reached = false
		t.Run(fmt.Sprint("write ", nth), func(t *testing.T) {
			var failed atomic.Pointer[errorfs.Op]
			writes, target := 0, nth
			w := newWorkload(func(_ *workload, op errorfs.Op) error {
				writes++
				if writes != target {
					return nil
				}
				failed.Store(&op)
				return syscall.ENOSPC
			})
			ends := make(outcomes)
			w.opts.Fatal = ends.fatal
			end := ends.of(w.run)

			op := failed.Load()
			reached = op != nil
			switch {
			case end.err != nil:
				requireOneLine(t, end.err)
				if !errors.Is(end.err, syscall.ENOSPC) || errors.Is(end.err, ErrDamaged) {
					t.Errorf("a full disk was reported as: %v", end.err)
				}
			case reached && !harmless(*op):
				t.Errorf("the failure of %+v was not reported", *op)
			}
			w.crash(0, nil).requireRecovers(t)
		})
	}
}

// harmless reports whether the failure of op costs only speed or space.
func harmless(op errorfs.Op) bool {
	// Pebble copies a table that it cannot link.
	return op.Kind == errorfs.OpFilePreallocate || op.Kind == errorfs.OpRemove || op.Kind == errorfs.OpLink
}

// openFaulty opens a store of three entries, all in a table. From then on the
// operations that match fail.
func openFaulty(t *testing.T, matches func(errorfs.Op) bool) (*Store, outcomes) {
	t.Helper()
	fs := vfs.NewMem()
	store := openStore(t, fs, testDir, 0)
	must(t, store.StoreLogs(newEntries(1, 1, 3, largeBytes)))
	must(t, store.Close())

	faults := &errorfs.Toggle{Injector: failWith(syscall.EIO, matches)}
	ends := make(outcomes)
	opts := testOptions(errorfs.Wrap(fs, faults), 0)
	opts.Fatal = ends.fatal
	store, err := Open(testDir, opts)
	must(t, err)
	faults.On()
	return store, ends
}

func failWith(err error, matches func(errorfs.Op) bool) errorfs.InjectorFunc {
	return func(op errorfs.Op) error {
		if matches(op) {
			return err
		}
		return nil
	}
}

func isSync(op errorfs.Op) bool {
	return op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
}

func isTableRead(op errorfs.Op) bool {
	return op.Kind.ReadOrWrite() == errorfs.OpIsRead && strings.HasSuffix(op.Path, ".sst")
}

func TestStorageFailureEndsInFatal(t *testing.T) {
	for name, test := range map[string]struct {
		fails func(errorfs.Op) bool
		call  func(*Store) error
	}{
		"append": {isSync, func(s *Store) error { return s.StoreLog(&raft.Log{Index: 4}) }},
		"term":   {isSync, func(s *Store) error { return s.SetUint64(termKey, 2) }},
		"prefix": {isSync, func(s *Store) error { return s.DeleteRange(1, 1) }},
		"suffix": {isSync, func(s *Store) error { return s.DeleteRange(3, 3) }},
		"read":   {isTableRead, func(s *Store) error { return s.GetLog(2, new(raft.Log)) }},
	} {
		t.Run(name, func(t *testing.T) {
			store, ends := openFaulty(t, test.fails)
			end := ends.of(func() error { return test.call(store) })
			if !end.fatal || !errors.Is(end.err, syscall.EIO) {
				t.Fatalf("got %v (fatal: %t), want Fatal with the disk's error", end.err, end.fatal)
			}
			if last, _ := store.LastIndex(); last > 3 {
				t.Errorf("entry %d is visible, but was never synced", last)
			}
			for _, err := range []error{store.StoreLog(&raft.Log{Index: 4}), store.Close()} {
				if !errors.Is(err, errFailed) {
					t.Errorf("a later call returned %v, want %v", err, errFailed)
				}
			}
		})
	}
}

func TestRefusedReadAtOpenIsNotCalledDamage(t *testing.T) {
	files, _ := storeFiles(t, smallBytes)
	for path := range files {
		if len(files[path]) == 0 {
			continue // a lock or a marker, which is never read
		}
		refuse := failWith(syscall.EACCES, func(op errorfs.Op) bool { return op.Kind == errorfs.OpOpen && op.Path == path })
		store, err := Open(testDir, testOptions(errorfs.Wrap(fsWith(t, files), refuse), damageSnapshotIndex))
		if err == nil {
			must(t, store.Close()) // an obsolete file
		} else if !errors.Is(err, syscall.EACCES) || errors.Is(err, ErrDamaged) {
			t.Errorf("%s: a lack of permission was reported as: %v", path, err)
		}
	}
}
