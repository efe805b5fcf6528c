package snapstore

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// dropCachedPages makes the next reads come from the disk. The page cache would
// otherwise hide damage on the disk until the machine restarts.
func dropCachedPages(file vfs.File) {
	if fd := file.Fd(); fd != vfs.InvalidFd {
		_ = unix.Fadvise(int(fd), 0, 0, unix.FADV_DONTNEED) // A failure only leaves the pages in the cache.
	}
}
