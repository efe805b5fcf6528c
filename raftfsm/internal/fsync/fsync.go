// Package fsync makes changes to a folder durable.
package fsync

import (
	"cmp"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Dir syncs a folder. Until then, a loss of power can undo the creation,
// renaming or removal of a file in it, even if the file itself was synced.
func Dir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}
