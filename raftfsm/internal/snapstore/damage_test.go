package snapstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const storedPayloadBytes = 20

// storedFile returns the file of a snapshot at index 7.
func storedFile(t *testing.T) []byte {
	t.Helper()
	fs := vfs.NewMem()
	must(t, newSnapshot(7, storedPayloadBytes).save(openStore(t, fs)))
	content, err := fs.UnsafeGetFileDataBuffer(fs.PathJoin(testDir, snapshotID(7)))
	must(t, err)
	return content
}

// refusal opens a store, and expects it to refuse the newest file and to remove nothing.
func refusal(t *testing.T, index uint64, content []byte) error {
	t.Helper()
	fs := vfs.NewMem()
	must(t, newSnapshot(1, 10).save(openStore(t, fs)))
	writeFile(t, fs, snapshotID(index), content)
	_, err := Open(fs, testDir, testOptions())
	if err == nil || !strings.Contains(err.Error(), snapshotID(index)) {
		t.Fatalf("got %v, want an error that names the file", err)
	}
	requireFiles(t, fs, snapshotID(1), snapshotID(index))
	return err
}

func TestDamagedHeaderOrLengthIsRefused(t *testing.T) {
	intact := storedFile(t)
	damaged := map[string][]byte{"a byte too long": append(bytes.Clone(intact), 0)}
	for offset := range intact {
		damaged[fmt.Sprint("cut at ", offset)] = intact[:offset]
	}
	for offset := range len(intact) - storedPayloadBytes {
		flipped := bytes.Clone(intact)
		flipped[offset] ^= 1 << (offset % 8)
		damaged[fmt.Sprint("flipped at ", offset)] = flipped
	}
	for name, content := range damaged {
		t.Run(name, func(t *testing.T) {
			if err := refusal(t, 7, content); !errors.Is(err, ErrDamaged) {
				t.Errorf("got %v, want ErrDamaged", err)
			}
		})
	}
}

func TestRenamedSnapshotIsRefused(t *testing.T) {
	if err := refusal(t, 8, storedFile(t)); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
}

func TestNewerFormatIsNotCalledDamage(t *testing.T) {
	content := storedFile(t)
	binary.BigEndian.PutUint32(content[len(magic):], fileFormat+1)
	checksumOffset := len(content) - storedPayloadBytes - crc32.Size
	binary.BigEndian.PutUint32(content[checksumOffset:], checksum(content[:checksumOffset]))
	if err := refusal(t, 7, content); errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v, want an error that names the format", err)
	}
}
