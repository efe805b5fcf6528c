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

	// A read this short may be a read of the table's footer, which is not a block, so it is not
	// checked. Pebble's search for a flipped bit is fast on so few bytes.
	maxUncheckedBytes = 1 << 10

	// Pebble stores a block's CRC-32C rotated right by checksumRotation, plus checksumDelta.
	checksumRotation = 15
	checksumDelta    = 0xa282ead8
)

func (f failStopFS) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.FS.Open(path, opts...)
	if err != nil || !strings.HasSuffix(path, tableSuffix) {
		return file, err
	}
	return tableFile{File: file, name: f.PathBase(path)}, nil
}

// tableFile verifies each block of an sstable before Pebble sees it. When Pebble finds a damaged
// block, it searches for the flipped bit by computing the block's checksum 327,680 times. That
// takes minutes for a large entry and cannot be interrupted. Log files and manifests need no such
// check, because there the search covers only one chunk of 32 KiB.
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
