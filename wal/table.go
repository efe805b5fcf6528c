package wal

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	tableSuffix = ".sst"

	// A read this short may be of a table's footer, which is not a block.
	// Pebble's search of so few bytes takes no time.
	maxUncheckedBytes = 1 << 10

	// Pebble stores a CRC-32C rotated right and then offset by these.
	checksumRotation = 15
	checksumDelta    = 0xa282ead8
)

func (g guardedFS) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := g.FS.Open(path, opts...)
	if err != nil || !strings.HasSuffix(path, tableSuffix) {
		return file, err
	}
	return tableFile{File: file, name: g.PathBase(path)}, nil
}

// tableFile keeps damaged blocks from Pebble. To say which bit has flipped,
// Pebble would checksum the block 327,680 times, which takes minutes for a large
// entry and cannot be interrupted. Its search in a log file or manifest covers
// one chunk of 32 KiB, and so needs no guard.
type tableFile struct {
	vfs.File
	name string
}

// ReadAt relies on Pebble reading one whole block at a time, with its checksum at the end.
func (f tableFile) ReadAt(block []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(block, offset)
	if err != nil || n <= maxUncheckedBytes {
		return n, err
	}
	end := n - crc32.Size
	want := bits.RotateLeft32(checksum(block[:end], nil), -checksumRotation) + checksumDelta
	if binary.LittleEndian.Uint32(block[end:]) != want {
		return 0, fmt.Errorf("the block at byte %d of %s fails its checksum", offset, f.name)
	}
	return n, nil
}
