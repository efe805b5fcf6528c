package snapstore

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const readerPollInterval = 100 * time.Millisecond

// shrinkUnlinked frees the blocks of a removed file in steps, and closes the file. A file system
// that discards freed blocks holds up all syncs meanwhile, for a third of a second a gigabyte.
//
// It first waits until no other process or goroutine has the file open, and it leaves alone a file
// that has another name. After any failure, closing the file frees the rest at once.
func shrinkUnlinked(file *os.File) {
	defer func() { _ = file.Close() }() // The contents no longer matter.
	var status unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &status); err != nil || status.Nlink > 0 || awaitSoleOpener(file) != nil {
		return
	}
	for size := status.Size - shrinkStepBytes; size > 0; size -= shrinkStepBytes {
		// Without the sync, the file system would gather many steps into one commit.
		if file.Truncate(size) != nil || file.Sync() != nil {
			return
		}
	}
}

// awaitSoleOpener relies on Linux granting a write lease only to the sole opener of a file.
func awaitSoleOpener(file *os.File) error {
	for {
		_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
		if !errors.Is(err, unix.EAGAIN) {
			return err
		}
		time.Sleep(readerPollInterval)
	}
}
