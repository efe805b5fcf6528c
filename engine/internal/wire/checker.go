package wire

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// FrameChecker verifies the frames that are written to it, in pieces of any size. Unlike a
// FrameReader it does not buffer the payload, so a damaged length cannot make it allocate memory.
type FrameChecker struct {
	header       [frameHeaderBytes]byte
	headerLen    int    // how much of the header has arrived
	missingBytes uint64 // how much of the payload is still to come, once the header is complete
	checksum     uint32 // the checksum of the frame so far
	offset       uint64 // where the frame starts
}

// Write fails if data completes a frame that is damaged. The checker must not be used after that.
func (c *FrameChecker) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if c.headerLen < frameHeaderBytes {
			n := copy(c.header[c.headerLen:], rest)
			c.headerLen += n
			rest = rest[n:]
			if c.headerLen < frameHeaderBytes {
				break
			}
			c.missingBytes, c.checksum = c.payloadBytes(), frameChecksum(c.header[:lengthBytes], nil)
		}
		n := min(c.missingBytes, uint64(len(rest)))
		c.checksum = crc32.Update(c.checksum, crc32.MakeTable(crc32.Castagnoli), rest[:n])
		c.missingBytes -= n
		rest = rest[n:]
		if c.missingBytes > 0 {
			break
		}
		if c.checksum != binary.LittleEndian.Uint32(c.header[lengthBytes:]) {
			return 0, fmt.Errorf("the frame at byte %d fails its checksum", c.offset)
		}
		c.offset += frameHeaderBytes + c.payloadBytes()
		c.headerLen = 0
	}
	return len(data), nil
}

// Close fails unless the data has ended with a whole frame.
func (c *FrameChecker) Close() error {
	if c.headerLen > 0 || c.offset == 0 {
		return fmt.Errorf("the frame at byte %d reaches past the end", c.offset)
	}
	return nil
}

func (c *FrameChecker) payloadBytes() uint64 { return binary.LittleEndian.Uint64(c.header[:]) }
