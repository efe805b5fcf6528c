package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"slices"
	"strconv"
)

const (
	bufferBytes = 64 << 10
	// maxStringBytes is the size of the largest listpack, which is twice that of the largest value.
	maxStringBytes = 1 << 30
)

// checksumTable is for the Jones polynomial, with its bits reversed.
var checksumTable = crc64.MakeTable(0x95AC9329AC4BC9B5)

// extendChecksum undoes the inversions that Go's CRC has and Redis's lacks.
func extendChecksum(sum uint64, data []byte) uint64 { return ^crc64.Update(^sum, checksumTable, data) }

// input reads the numbers and strings of the format. It keeps its first error, and returns zeros after it.
type input struct {
	source io.Reader
	buffer []byte
	next   int // the index in buffer of the first unread byte
	// offset and checksum cover the bytes that came before buffer.
	offset   int64
	checksum uint64
	err      error
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

func (in *input) damaged(format string, args ...any) {
	in.fail(fmt.Errorf("%w near byte %d: %s", ErrDamaged, in.offset+int64(in.next), fmt.Sprintf(format, args...)))
}

func (in *input) checksumSoFar() uint64 { return extendChecksum(in.checksum, in.buffer[:in.next]) }

// hasMore reports whether an unread byte exists, and refills the buffer if it must.
func (in *input) hasMore() bool {
	if in.err != nil || in.next < len(in.buffer) {
		return in.err == nil
	}
	in.checksum, in.offset = in.checksumSoFar(), in.offset+int64(in.next)
	n, err := io.ReadAtLeast(in.source, in.buffer[:cap(in.buffer)], 1)
	in.buffer, in.next = in.buffer[:n], 0
	if !errors.Is(err, io.EOF) {
		in.fail(err)
	}
	return n > 0
}

// appendBytes grows its result only as bytes arrive, so a damaged length cannot claim much memory.
func (in *input) appendBytes(data []byte, n int) []byte {
	for n > 0 {
		if !in.hasMore() {
			in.damaged("it ends too early")
			break
		}
		part := in.buffer[in.next:min(len(in.buffer), in.next+n)]
		if cap(data)-len(data) < len(part) {
			data = slices.Grow(data, min(n, max(len(data), bufferBytes)))
		}
		data, in.next, n = append(data, part...), in.next+len(part), n-len(part)
	}
	return data
}

// fixed reads up to 8 bytes, and pads them with zeros.
func (in *input) fixed(n int) (word [8]byte) {
	in.appendBytes(word[:0], n)
	return word
}

func (in *input) byte() byte { return in.fixed(1)[0] }

func (in *input) littleEndian(n int) uint64 {
	word := in.fixed(n)
	return binary.LittleEndian.Uint64(word[:])
}

func (in *input) bigEndian(n int) uint64 {
	word := in.fixed(n)
	return binary.BigEndian.Uint64(word[:]) >> (64 - 8*n)
}

func (in *input) time() int64 { return int64(in.littleEndian(8)) }

func (in *input) length() uint64 { return in.lengthFrom(in.byte()) }

func (in *input) lengthFrom(first byte) uint64 {
	switch {
	case first < 0x40:
		return uint64(first)
	case first < 0x80:
		return uint64(first&0x3F)<<8 | uint64(in.byte())
	case first == 0x80:
		return in.bigEndian(4)
	case first == 0x81:
		return in.bigEndian(8)
	}
	in.damaged("no length starts with the byte %#x", first)
	return 0
}

func (in *input) skipLengths(n int) {
	for range n {
		in.length()
	}
}

// repeat reads a count, and calls read that many times or until an error.
func (in *input) repeat(read func()) {
	for n := in.length(); n > 0 && in.err == nil; n-- {
		read()
	}
}

func (in *input) string() []byte {
	const int8Form, int16Form, int32Form, compressedForm = 0xC0, 0xC1, 0xC2, 0xC3
	switch first := in.byte(); first {
	case int8Form, int16Form, int32Form:
		sizeBytes := 1 << (first - int8Form)
		return decimal(signed(in.littleEndian(sizeBytes), 8*sizeBytes))
	case compressedForm:
		compressedBytes, sizeBytes := in.length(), in.length()
		data, ok := decompress(in.rawString(compressedBytes), sizeBytes)
		if !ok {
			in.damaged("a compressed string is malformed")
		}
		return data
	default:
		return in.rawString(in.lengthFrom(first))
	}
}

func (in *input) rawString(sizeBytes uint64) []byte {
	if sizeBytes > maxStringBytes {
		in.damaged("a string claims %d bytes", sizeBytes)
		return nil
	}
	return in.appendBytes([]byte{}, int(sizeBytes))
}

// signed reads the low bits of n as a number in two's complement.
func signed(n uint64, bits int) int64 { return int64(n<<(64-bits)) >> (64 - bits) }

func decimal(n int64) []byte { return strconv.AppendInt(nil, n, 10) }
