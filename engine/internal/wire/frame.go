package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// A frame consists of an 8-byte length, a CRC-32C of that length and the payload, and then the
// payload. Numbers are little-endian.
const (
	lengthBytes      = 8
	frameHeaderBytes = lengthBytes + crc32.Size
)

// ErrNoFrame means that the data ends where a frame would start.
var ErrNoFrame = errors.New("it is cut short")

func frameChecksum(length, payload []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum(length, table), table, payload)
}

// WriteFrame writes a payload with its length and checksum.
func WriteFrame(w io.Writer, payload []byte) error {
	length := binary.LittleEndian.AppendUint64(make([]byte, 0, frameHeaderBytes), uint64(len(payload)))
	if _, err := w.Write(binary.LittleEndian.AppendUint32(length, frameChecksum(length, payload))); err != nil {
		return err
	}
	_, err := w.Write(payload)
	return err
}

// FrameReader reads what WriteFrame wrote.
type FrameReader struct {
	source  io.Reader
	payload bytes.Buffer
	offset  int64
}

// NewFrameReader reads frames from source.
func NewFrameReader(source io.Reader) *FrameReader { return &FrameReader{source: source} }

// Next returns the next payload after verifying its checksum. The slice is valid until the next
// call.
func (f *FrameReader) Next() ([]byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(f.source, header[:]); errors.Is(err, io.EOF) {
		return nil, ErrNoFrame
	} else if err != nil {
		return nil, fmt.Errorf("the frame at byte %d cannot be read: %w", f.offset, err)
	}
	// The buffer grows only as data arrives, so a damaged length cannot cause a huge allocation.
	f.payload.Reset()
	n, err := f.payload.ReadFrom(io.LimitReader(f.source, int64(binary.LittleEndian.Uint64(header[:]))))
	if err != nil {
		return nil, fmt.Errorf("the frame at byte %d cannot be read: %w", f.offset, err)
	}
	if binary.LittleEndian.Uint32(header[lengthBytes:]) != frameChecksum(header[:lengthBytes], f.payload.Bytes()) {
		return nil, fmt.Errorf("the frame at byte %d is damaged: it fails its checksum", f.offset)
	}
	f.offset += frameHeaderBytes + n
	return f.payload.Bytes(), nil
}
