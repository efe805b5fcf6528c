//go:build !linux

package snapstore

import "os"

// shrinkUnlinked only closes the file, because other systems cannot tell whether it still has readers.
func shrinkUnlinked(file *os.File) {
	_ = file.Close() // The contents no longer matter.
}
