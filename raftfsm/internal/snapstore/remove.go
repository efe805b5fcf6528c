package snapstore

import (
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// shrinkStepBytes is how much of a removed file is freed at a time.
const shrinkStepBytes = 8 << 20

// remove unlinks a file at once. It frees the space of a large file on the real disk in the background.
func (s *Store) remove(path string) error {
	if s.fs != vfs.Default {
		return s.fs.Remove(path)
	}
	if info, err := os.Stat(path); err == nil && info.Size() > shrinkStepBytes {
		if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			defer func() { go shrinkUnlinked(file) }()
		}
	}
	return os.Remove(path)
}
