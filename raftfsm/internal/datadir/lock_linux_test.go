package datadir

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

func TestLockHeldInTheKernelIsRefused(t *testing.T) {
	path := t.TempDir()
	holder, err := os.Create(filepath.Join(path, lockName))
	must(t, err)
	// This kind of lock belongs to the open file, so it conflicts with the folder's
	// lock just as the lock of another process would.
	must(t, unix.FcntlFlock(holder.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	requireRefused(t, vfs.Default, path, "locked by another process")
	must(t, holder.Close())
	openAndClose(t, vfs.Default, path)
}
