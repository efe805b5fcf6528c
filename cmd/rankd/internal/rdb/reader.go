// Package rdb reads the snapshots of Redis and Valkey. It holds one element or packed node in memory at a time, or the
// pending entries of one consumer group, or the tokens of one stream.
package rdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

var (
	// ErrNotRDB means that the input does not start as a snapshot does.
	ErrNotRDB = errors.New("it is not an RDB file")
	// ErrDamaged means that the input is cut short or breaks the format.
	ErrDamaged = errors.New("it is damaged")
)

const (
	// Redis 8.8 writes version 14.
	newestRedisVersion = 14
	// Valkey 9 writes version 80, and gives other meanings to the codes that are newer than version 11.
	valkeyVersion = 80
	// firstChecksumVersion is the oldest version that ends in a checksum.
	firstChecksumVersion = 5
)

const (
	opKeyMetadata = 243 // in Valkey, a slot that is being imported
	opSlotSizes   = 244
	opFunction    = 245
	opModuleData  = 247
	opIdleTime    = 248
	opFrequency   = 249
	opAuxField    = 250
	opTableSizes  = 251
	opDeadline    = 252
	opDeadlineSec = 253
	opSelect      = 254
	opEnd         = 255
)

// NoDeadline is the deadline of a key or field that does not expire.
const NoDeadline = -1

// Key describes a key, without its value.
type Key struct {
	DB       int
	Name     []byte
	Type     Type
	Deadline int64 // in Unix milliseconds
}

// Reader reads keys in the order of the snapshot.
type Reader struct {
	in      input
	version int
	db      int
	// unread reads the value of the last key, and is nil once it has run.
	unread func(*Reader, Visitor)

	// StreamDB is the database that the replication stream has selected at the snapshot's offset.
	StreamDB int
	// Functions counts the libraries of functions that were passed over.
	Functions int
}

// NewReader reads the header of a snapshot.
func NewReader(source io.Reader) (*Reader, error) {
	r := &Reader{in: input{source: source, buffer: make([]byte, 0, bufferBytes)}}
	header := string(r.in.appendBytes(nil, len("REDIS0000")))
	if r.in.err != nil && !errors.Is(r.in.err, ErrDamaged) {
		return nil, r.in.err
	}
	digits := strings.TrimPrefix(strings.TrimPrefix(header, "REDIS"), "VALKEY")
	version, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || digits == header {
		return nil, ErrNotRDB
	}
	if r.in.err != nil {
		return nil, r.in.err
	}
	r.version = int(version)
	return r, r.checkVersion()
}

func (r *Reader) checkVersion() error {
	if r.version > newestRedisVersion && r.version != valkeyVersion {
		return fmt.Errorf("it has RDB version %d, and rankd reads those of Redis up to 8.8 and Valkey up to 9.1", r.version)
	}
	return nil
}

// NewPayloadReader returns a reader whose ReadValue reads an argument of RESTORE.
func NewPayloadReader(payload []byte) (*Reader, Type, error) {
	const versionBytes, checksumBytes = 2, 8
	end := len(payload) - versionBytes - checksumBytes
	if end < 1 {
		return nil, "", ErrDamaged
	}
	r := &Reader{
		in:      input{source: bytes.NewReader(payload[:end]), buffer: make([]byte, 0, min(end, bufferBytes))},
		version: int(binary.LittleEndian.Uint16(payload[end:])),
	}
	r.in.fail(r.checkVersion())
	code := r.in.byte()
	if code == opKeyMetadata {
		r.skipKeyMetadata()
		code = r.in.byte()
	}
	valueType := r.startValue(code)
	return r, valueType, r.in.err
}

// Next returns the next key, and passes over the previous value if that is unread. It returns io.EOF after the last
// key, if the checksum is right and nothing follows it.
func (r *Reader) Next() (Key, error) {
	in, deadline := &r.in, int64(NoDeadline)
	if r.unread != nil {
		in.fail(r.ReadValue(Discard{}))
	}
	for {
		code := in.byte()
		if in.err != nil {
			return Key{}, in.err
		}
		switch code {
		case opEnd:
			r.readEnd()
		case opSelect:
			r.db = int(min(in.length(), 1<<31-1))
		case opDeadline:
			deadline = max(in.time(), 0)
		case opDeadlineSec:
			deadline = int64(in.littleEndian(4)) * 1000
		case opAuxField:
			if name, value := in.string(), in.string(); string(name) == "repl-stream-db" {
				r.StreamDB = int(in.parseInt(value))
			}
		case opFunction:
			in.string()
			r.Functions++
		case opTableSizes:
			in.skipLengths(2)
		case opSlotSizes:
			in.skipLengths(3)
		case opIdleTime:
			in.length()
		case opFrequency:
			in.byte()
		case opModuleData:
			r.skipModuleValue(nil)
		case opKeyMetadata:
			r.skipKeyMetadata()
		default:
			valueType := r.startValue(code)
			name := in.string()
			return Key{r.db, name, valueType, deadline}, in.err
		}
	}
}

// ReadValue passes the value of the last key to a visitor, and stops at the visitor's first error.
func (r *Reader) ReadValue(visitor Visitor) error {
	read := r.unread
	r.unread = nil
	if read != nil && r.in.err == nil {
		read(r, visitor)
	}
	return r.in.err
}

func (r *Reader) readEnd() {
	if r.version >= firstChecksumVersion {
		computed := r.in.checksumSoFar()
		// A server with "rdbchecksum no" writes zero.
		if stored := r.in.littleEndian(8); stored != computed && stored != 0 {
			r.in.damaged("its checksum is wrong")
		}
	}
	if r.in.hasMore() {
		r.in.damaged("more follows its end, as in an append-only file")
	}
	r.in.fail(io.EOF)
}

// skipKeyMetadata passes over what modules have attached to the next key.
func (r *Reader) skipKeyMetadata() {
	if r.version == valkeyVersion {
		r.in.fail(errors.New("it was saved while a slot was moving to the node, so it has only a part of that slot's keys"))
	}
	r.in.repeat(func() {
		r.in.fixed(4) // This names the class of the metadata.
		r.skipModuleFields()
	})
}
