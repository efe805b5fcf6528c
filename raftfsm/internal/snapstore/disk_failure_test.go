package snapstore

import (
	"errors"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestPowerLossLeavesTheOldOrTheNewSnapshot(t *testing.T) {
	disk := vfs.NewCrashableMem()
	rng := rand.New(rand.NewPCG(1, 0))
	var saved, saving snapshot
	crash := func(errorfs.Op) error {
		for _, unsyncedPercent := range []int{0, 30, 70, 100} {
			crashed := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rng})
			if found := requireNewest(t, openStore(t, crashed), saved, saving); found.index == 0 {
				requireFiles(t, crashed)
			} else {
				requireFiles(t, crashed, snapshotID(found.index))
			}
		}
		return nil
	}
	// A trailing slash must not keep the folder from being synced into its parent.
	store, err := Open(errorfs.Wrap(disk, errorfs.InjectorFunc(crash)), testDir+"/", testOptions())
	must(t, err)
	for _, saving = range []snapshot{newSnapshot(1, 10), newSnapshot(2, 2*bufferBytes), newSnapshot(2, 10_000)} {
		must(t, saving.save(store))
		saved = saving
		must(t, crash(errorfs.Op{}))
	}
}

func TestFailureOfAnyStepIsReportedAndKeepsASnapshot(t *testing.T) {
	old, next := newSnapshot(1, 10), newSnapshot(2, syncEveryBytes+10)
	for nth := 1; ; nth++ {
		disk := vfs.NewCrashableMem()
		must(t, old.save(openStore(t, disk)))
		var failed *errorfs.Op
		ops := 0
		store, err := Open(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			ops++
			if ops != nth {
				return nil
			}
			failed = &op
			return syscall.EIO
		})), testDir, testOptions())
		if err == nil {
			err = next.save(store)
		}
		crashed := disk.CrashClone(vfs.CrashCloneCfg{})

		if failed == nil || failed.Kind == errorfs.OpRemove { // A file that is left over costs only space.
			must(t, err)
			requireNewest(t, openStore(t, crashed), next)
			if failed == nil {
				return
			}
			continue
		}
		if !errors.Is(err, syscall.EIO) {
			t.Fatalf("the failure of %+v gave %v", *failed, err)
		}
		requireNewest(t, openStore(t, crashed), old)
		if store != nil {
			requireNewest(t, store, old)
			must(t, next.save(store))
			requireFiles(t, disk, snapshotID(next.index))
		}
	}
}

func TestLongSnapshotIsSyncedAsItIsWritten(t *testing.T) {
	syncs := 0
	store := openStore(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData {
			syncs++
		}
		return nil
	})))
	must(t, newSnapshot(1, 2*syncEveryBytes+1).save(store))
	if syncs != 2 {
		t.Errorf("%d syncs while writing, want 2", syncs)
	}
}
