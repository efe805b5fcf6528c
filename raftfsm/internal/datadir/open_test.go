package datadir

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAndClose(t *testing.T, fs vfs.FS, path string) {
	t.Helper()
	dir, err := Open(fs, path)
	must(t, err)
	must(t, dir.Close())
}

// requireRefused expects an error of one line that names the folder and gives the reason.
func requireRefused(t *testing.T, fs vfs.FS, path, reason string) {
	t.Helper()
	_, err := Open(fs, path)
	if err == nil {
		t.Fatalf("%s was opened, want %q", path, reason)
	}
	if text := err.Error(); !strings.Contains(text, path) || !strings.Contains(text, reason) || strings.Contains(text, "\n") {
		t.Fatalf("got %q, want one line with %q and %q", text, path, reason)
	}
}

func requireContent(t *testing.T, path, want string) {
	t.Helper()
	if content, err := os.ReadFile(path); err != nil || string(content) != want {
		t.Fatalf("%s holds %q, %v, want %q", path, content, err, want)
	}
}

func TestOpenCreatesTheFolderAndItsParents(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "b")
	dir, err := Open(vfs.Default, path+"/")
	must(t, err)
	if dir.LogPath() != filepath.Join(path, "wal") || dir.SnapshotPath() != filepath.Join(path, "snapshots") {
		t.Errorf("the paths are %s and %s", dir.LogPath(), dir.SnapshotPath())
	}
	must(t, dir.Close())
	must(t, dir.Close())
	requireContent(t, filepath.Join(path, formatName), "rankd data format 1\n")
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	path := t.TempDir()
	notes := filepath.Join(path, "notes.txt")
	must(t, os.WriteFile(notes, []byte("mine"), 0o600))
	openAndClose(t, vfs.Default, path)
	requireContent(t, notes, "mine")
}

func TestFolderIsLockedUntilClosed(t *testing.T) {
	fs := vfs.NewMem()
	dir, err := Open(fs, "data")
	must(t, err)
	requireRefused(t, fs, "data", "locked by another process")
	must(t, dir.Close())
	openAndClose(t, fs, "data")
}

func TestUnreadableFormatIsRefusedAndKept(t *testing.T) {
	for content, reason := range map[string]string{
		"rankd data format 3\n":       "newer rankd in format 3",
		"":                            "damaged",
		"rankd data format 1":         "damaged",
		"rankd data format 0\n":       "damaged",
		"rankd data format 01\n":      "damaged",
		"rankd data format 1\nmore\n": "damaged",
		strings.Repeat("\x00\n", 500): "damaged",
	} {
		path := t.TempDir()
		formatPath := filepath.Join(path, formatName)
		must(t, os.WriteFile(formatPath, []byte(content), 0o600))
		requireRefused(t, vfs.Default, path, reason)
		requireContent(t, formatPath, content)

		must(t, os.Remove(formatPath))
		openAndClose(t, vfs.Default, path) // The refusal has released the lock.
	}
}

func TestDataWithoutAFormatFileIsRefused(t *testing.T) {
	for _, name := range []string{logName, snapshotsName} {
		path := t.TempDir()
		must(t, os.Mkdir(filepath.Join(path, name), 0o750))
		requireRefused(t, vfs.Default, path, "FORMAT file is missing")
	}
}

func TestPathThatCannotBeAFolderIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	requireRefused(t, vfs.Default, file, file+" is a file, not a folder")
	requireRefused(t, vfs.Default, filepath.Join(file, "data"), file+" is a file, not a folder")
	requireRefused(t, vfs.Default, "", "path is empty")
}

func TestLackOfPermissionIsNotTakenForALock(t *testing.T) {
	for _, kind := range []errorfs.OpKind{errorfs.OpMkdirAll, errorfs.OpLock, errorfs.OpCreate} {
		requireRefused(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind != kind {
				return nil
			}
			return &os.PathError{Op: "open", Path: op.Path, Err: syscall.EACCES}
		})), "data", "not writable")
	}
}

func TestFailureOfAnyWriteIsReported(t *testing.T) {
	for nth := 1; ; nth++ {
		disk := vfs.NewMem()
		writes := 0
		_, err := Open(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
				writes++
				if writes == nth {
					return syscall.EIO
				}
			}
			return nil
		})), "a/data")
		if writes < nth {
			must(t, err)
			return
		}
		if !errors.Is(err, syscall.EIO) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("the failure of write %d gave %v", nth, err)
		}
		openAndClose(t, disk, "a/data")
	}
}

func TestPowerLossLeavesAFolderThatOpens(t *testing.T) {
	const path = "a/b/data"
	disk := vfs.NewCrashableMem()
	rng := rand.New(rand.NewPCG(1, 0))
	crashing := errorfs.Wrap(disk, errorfs.InjectorFunc(func(errorfs.Op) error {
		for _, unsyncedPercent := range []int{0, 50, 100} {
			openAndClose(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rng}), path)
		}
		return nil
	}))
	openAndClose(t, crashing, path)
	_, err := disk.CrashClone(vfs.CrashCloneCfg{}).Stat(path + "/" + formatName)
	must(t, err)

	// With data in the folder, a FORMAT file lost while rewriting it would be refused.
	must(t, disk.MkdirAll(path+"/"+logName, 0o750))
	openAndClose(t, crashing, path)
}
