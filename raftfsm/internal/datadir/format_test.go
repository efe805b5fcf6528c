package datadir

import (
	"errors"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestRaisedFormatIsKeptAndNeverLowered(t *testing.T) {
	path := t.TempDir()
	dir, err := Open(vfs.Default, path)
	must(t, err)
	var raisers sync.WaitGroup
	for _, format := range []int{2, 1, 2, 1} {
		raisers.Go(func() {
			if err := dir.RaiseFormat(format); err != nil {
				t.Error(err)
			}
		})
	}
	raisers.Wait()
	if dir.RaiseFormat(newestFormat+1) == nil {
		t.Error("the folder was raised to a format that this version would refuse")
	}
	must(t, dir.Close())
	openAndClose(t, vfs.Default, path)
	requireContent(t, filepath.Join(path, formatName), "rankd data format 2\n")
}

func TestRaisingIsDurableAndWritesOnlyUntilItHasWorked(t *testing.T) {
	disk, failing := vfs.NewCrashableMem(), false
	dir, err := Open(errorfs.Wrap(disk, errorfs.InjectorFunc(func(errorfs.Op) error {
		if failing {
			return syscall.EIO
		}
		return nil
	})), "data")
	must(t, err)
	failing = true
	if err := dir.RaiseFormat(2); !errors.Is(err, syscall.EIO) {
		t.Fatalf("raising on a failed disk gave %v", err)
	}
	failing = false
	must(t, dir.RaiseFormat(2))
	failing = true
	must(t, dir.RaiseFormat(2))

	crashed, err := Open(disk.CrashClone(vfs.CrashCloneCfg{}), "data")
	must(t, err)
	if crashed.format != 2 {
		t.Errorf("the format is %d after a loss of power, want 2", crashed.format)
	}
}
