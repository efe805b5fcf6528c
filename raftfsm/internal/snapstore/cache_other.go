//go:build !linux

package snapstore

import "github.com/cockroachdb/pebble/v2/vfs"

func dropCachedPages(vfs.File) {}
