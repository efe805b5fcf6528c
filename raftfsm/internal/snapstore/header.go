package snapstore

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// A snapshot file is a fixedHeader, Raft's configuration, a CRC-32C of both,
// and then the payload. Numbers are big-endian.
const (
	magic      = "rankdsnp"
	fileFormat = 1

	// This limit bounds what a damaged length can make a reader allocate.
	maxConfigurationBytes = 1 << 20

	// This is the only version of Raft's metadata that carries a whole configuration.
	raftVersion raft.SnapshotVersion = 1
)

type fixedHeader struct {
	Magic              [len(magic)]byte
	Format             uint32
	Index              uint64
	Term               uint64
	ConfigurationIndex uint64
	PayloadBytes       int64
	SavedAtUnixNano    int64
	ConfigurationBytes uint32
}

// header describes one snapshot.
type header struct {
	meta    raft.SnapshotMeta
	savedAt time.Time
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// encode returns the header as stored. Only the configuration affects its length.
func (h header) encode() ([]byte, error) {
	configuration := raft.EncodeConfiguration(h.meta.Configuration)
	if len(configuration) > maxConfigurationBytes {
		return nil, fmt.Errorf("a configuration of %d bytes is too large", len(configuration))
	}
	encoded, err := binary.Append(nil, binary.BigEndian, fixedHeader{
		Magic:              [len(magic)]byte([]byte(magic)),
		Format:             fileFormat,
		Index:              h.meta.Index,
		Term:               h.meta.Term,
		ConfigurationIndex: h.meta.ConfigurationIndex,
		PayloadBytes:       h.meta.Size,
		SavedAtUnixNano:    h.savedAt.UnixNano(),
		ConfigurationBytes: uint32(len(configuration)),
	})
	if err != nil {
		return nil, err
	}
	encoded = append(encoded, configuration...)
	return binary.BigEndian.AppendUint32(encoded, checksum(encoded)), nil
}

// readHeader verifies the header and the length of the snapshot with the given
// ID, and leaves file at the start of the payload.
func readHeader(file vfs.File, id string) (header, error) {
	info, err := file.Stat()
	if err != nil {
		return header{}, err
	}
	var fixed fixedHeader
	fixedBytes := int64(binary.Size(fixed))
	if info.Size() < fixedBytes {
		return header{}, fmt.Errorf("%w: it ends inside its header", ErrDamaged)
	}
	if err := binary.Read(io.NewSectionReader(file, 0, fixedBytes), binary.BigEndian, &fixed); err != nil {
		return header{}, err
	}
	checksumOffset := fixedBytes + int64(fixed.ConfigurationBytes)
	headerBytes := checksumOffset + crc32.Size
	if string(fixed.Magic[:]) != magic || fixed.ConfigurationBytes > maxConfigurationBytes || headerBytes > info.Size() {
		return header{}, fmt.Errorf("%w: its header is malformed", ErrDamaged)
	}
	encoded := make([]byte, headerBytes)
	if _, err := io.ReadFull(file, encoded); err != nil {
		return header{}, err
	}

	switch payloadBytes := info.Size() - headerBytes; {
	case binary.BigEndian.Uint32(encoded[checksumOffset:]) != checksum(encoded[:checksumOffset]):
		return header{}, fmt.Errorf("%w: its header fails its checksum", ErrDamaged)
	case fixed.Format != fileFormat:
		return header{}, fmt.Errorf("it has format %d; this version reads format %d", fixed.Format, fileFormat)
	case snapshotID(fixed.Index) != id:
		return header{}, fmt.Errorf("%w: its name does not match its index, %d", ErrDamaged, fixed.Index)
	case payloadBytes != fixed.PayloadBytes:
		return header{}, fmt.Errorf("%w: it holds %d bytes instead of %d", ErrDamaged, payloadBytes, fixed.PayloadBytes)
	}
	return header{
		meta: raft.SnapshotMeta{
			Version:            raftVersion,
			ID:                 id,
			Index:              fixed.Index,
			Term:               fixed.Term,
			Configuration:      raft.DecodeConfiguration(encoded[fixedBytes:checksumOffset]),
			ConfigurationIndex: fixed.ConfigurationIndex,
			Size:               fixed.PayloadBytes,
		},
		savedAt: time.Unix(0, fixed.SavedAtUnixNano),
	}, nil
}
