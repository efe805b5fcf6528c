package archive

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"rankd/raftfsm"
)

// A segment is this line and then a frame for each page of the log. All numbers are little-endian.
//
// A frame is the page's length in 8 bytes, a CRC of those, a CRC of the page, and the page. With a CRC of
// its own, a damaged length cannot pass for a write that a crash has cut short.
// A page is a pageHeader, the cursor, and for each entry its index, its length in 8 bytes and its data.
const (
	segmentHeader    = "rankd log 1\n"
	frameHeaderBytes = 16
)

type pageHeader struct {
	After, Last uint64
	Time        int64
	IsCurrent   bool
	CursorBytes uint16
}

type entryHeader struct{ Index, DataBytes uint64 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func encodeFrame(page raftfsm.LogPage) []byte {
	// Appending a struct of fixed size cannot fail.
	frame, _ := binary.Append(make([]byte, frameHeaderBytes), binary.LittleEndian,
		pageHeader{page.After, page.Last, int64(page.Time), page.IsCurrent, uint16(len(page.Cursor))})
	frame = append(frame, page.Cursor...)
	for _, entry := range page.Entries {
		frame, _ = binary.Append(frame, binary.LittleEndian, entryHeader{entry.Index, uint64(len(entry.Data))})
		frame = append(frame, entry.Data...)
	}
	binary.LittleEndian.PutUint64(frame, uint64(len(frame)-frameHeaderBytes))
	binary.LittleEndian.PutUint32(frame[8:], crc32.Checksum(frame[:8], castagnoli))
	binary.LittleEndian.PutUint32(frame[12:], crc32.Checksum(frame[frameHeaderBytes:], castagnoli))
	return frame
}

func decodePage(data []byte) (page raftfsm.LogPage, ok bool) {
	var header pageHeader
	n, err := binary.Decode(data, binary.LittleEndian, &header)
	if err != nil || len(data)-n < int(header.CursorBytes) {
		return page, false
	}
	page = raftfsm.LogPage{After: header.After, Last: header.Last, Time: int(header.Time), IsCurrent: header.IsCurrent}
	page.Cursor, data = string(data[n:][:header.CursorBytes]), data[n:][header.CursorBytes:]
	for len(data) > 0 {
		var entry entryHeader
		n, err := binary.Decode(data, binary.LittleEndian, &entry)
		if err != nil || uint64(len(data)-n) < entry.DataBytes {
			return page, false
		}
		page.Entries = append(page.Entries, raftfsm.LogEntry{Index: entry.Index, Data: data[n:][:entry.DataBytes]})
		data = data[n:][entry.DataBytes:]
	}
	return page, true
}

// readSegment calls visit with each page, until visit returns an error. It ignores a last frame that is
// incomplete, since a crash or a running writer leaves one. If entries were lost that way, the next segment does not fit.
func readSegment(path string, visit func(raftfsm.LogPage) error) error {
	opened, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // The file was only read.
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	r, offset := bufio.NewReaderSize(opened, 1<<20), int64(len(segmentHeader))
	line := make([]byte, min(offset, info.Size()))
	if _, err := io.ReadFull(r, line); err != nil {
		return err
	}
	if string(line) != segmentHeader[:len(line)] {
		return fmt.Errorf("%s is damaged, or is not a log that this version of rankd reads", path)
	}
	for {
		page, frameBytes, err := readFrame(r, info.Size()-offset)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s, at byte %d: %w", path, offset, err)
		}
		if err := visit(page); err != nil {
			return err
		}
		offset += frameBytes
	}
}

var errDamaged = errors.New("the log is damaged")

// readFrame returns io.EOF if the rest of the file holds no whole frame.
func readFrame(r io.Reader, restBytes int64) (page raftfsm.LogPage, frameBytes int64, err error) {
	if restBytes < frameHeaderBytes {
		return page, 0, io.EOF
	}
	header := make([]byte, frameHeaderBytes)
	if _, err := io.ReadFull(r, header); err != nil {
		return page, 0, err
	}
	sizeBytes := binary.LittleEndian.Uint64(header)
	if binary.LittleEndian.Uint32(header[8:]) != crc32.Checksum(header[:8], castagnoli) {
		return page, 0, errDamaged
	}
	if sizeBytes > uint64(restBytes-frameHeaderBytes) {
		return page, 0, io.EOF
	}
	data := make([]byte, sizeBytes)
	if _, err := io.ReadFull(r, data); err != nil {
		return page, 0, err
	}
	page, ok := decodePage(data)
	if !ok || binary.LittleEndian.Uint32(header[12:]) != crc32.Checksum(data, castagnoli) {
		return page, 0, errDamaged
	}
	return page, frameHeaderBytes + int64(sizeBytes), nil
}
