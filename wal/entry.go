package wal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/hashicorp/raft"
)

// An entry's key is its index. Its value is a header, then the extensions,
// then the data. Numbers are big-endian, so that keys sort by index.
const (
	entryFormat = 1
	keyBytes    = 8

	checksumOffset   = 0  // CRC-32C of the key and the rest of the value
	formatOffset     = 4  // entryFormat
	typeOffset       = 5  // raft.LogType
	termOffset       = 6  // 8 bytes
	appendedAtOffset = 14 // Unix nanoseconds, or 0 if unset
	extensionsOffset = 22 // the length of the extensions, 4 bytes
	entryHeaderBytes = 26
)

func entryKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(nil, index)
}

func entryValueBytes(entry *raft.Log) int {
	return entryHeaderBytes + len(entry.Extensions) + len(entry.Data)
}

func checksum(first, second []byte) uint32 {
	// Package crc32 builds this table only once, and uses the CPU's CRC instructions with it.
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(first, table), table, second)
}

// encodeEntry fills key and value, which must have exactly the right lengths.
func encodeEntry(key, value []byte, entry *raft.Log) {
	var appendedAt int64
	if !entry.AppendedAt.IsZero() {
		appendedAt = entry.AppendedAt.UnixNano()
	}
	binary.BigEndian.PutUint64(key, entry.Index)
	value[formatOffset] = entryFormat
	value[typeOffset] = byte(entry.Type)
	binary.BigEndian.PutUint64(value[termOffset:], entry.Term)
	binary.BigEndian.PutUint64(value[appendedAtOffset:], uint64(appendedAt))
	binary.BigEndian.PutUint32(value[extensionsOffset:], uint32(len(entry.Extensions)))
	copy(value[entryHeaderBytes:], entry.Extensions)
	copy(value[entryHeaderBytes+len(entry.Extensions):], entry.Data)
	binary.BigEndian.PutUint32(value[checksumOffset:], checksum(key, value[formatOffset:]))
}

// verifyEntry checks a stored entry and returns its position.
func verifyEntry(key, value []byte) (position, error) {
	if len(key) != keyBytes {
		return position{}, damaged(fmt.Sprintf("a key has %d bytes", len(key)))
	}
	index := binary.BigEndian.Uint64(key)
	if len(value) < entryHeaderBytes ||
		binary.BigEndian.Uint32(value[checksumOffset:]) != checksum(key, value[formatOffset:]) {
		return position{}, damaged(fmt.Sprintf("entry %d fails its checksum", index))
	}
	if format := value[formatOffset]; format != entryFormat {
		return position{}, fmt.Errorf("entry %d has format %d; this version reads format %d", index, format, entryFormat)
	}
	return position{Index: index, Term: binary.BigEndian.Uint64(value[termOffset:])}, nil
}

// decodeEntry verifies a stored entry and copies it out of Pebble's memory.
func decodeEntry(key, value []byte) (raft.Log, error) {
	at, err := verifyEntry(key, value)
	if err != nil {
		return raft.Log{}, err
	}
	entry := raft.Log{Index: at.Index, Term: at.Term, Type: raft.LogType(value[typeOffset])}
	if appendedAt := int64(binary.BigEndian.Uint64(value[appendedAtOffset:])); appendedAt != 0 {
		entry.AppendedAt = time.Unix(0, appendedAt)
	}
	dataOffset := entryHeaderBytes + int(binary.BigEndian.Uint32(value[extensionsOffset:]))
	if dataOffset > entryHeaderBytes {
		entry.Extensions = bytes.Clone(value[entryHeaderBytes:dataOffset])
	}
	if dataOffset < len(value) {
		entry.Data = bytes.Clone(value[dataOffset:])
	}
	return entry, nil
}
