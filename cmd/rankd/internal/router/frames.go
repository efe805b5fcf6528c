package router

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"sync"
)

// A stream carries messages in frames. A frame has a header with the message's ID, the message's size and the
// frame's size. The frames of a large message alternate with other messages, so it holds none of them up.
const (
	frameHeaderBytes = 8 + 8 + 4
	maxFrameBytes    = 32 << 10
)

// sender writes messages to a stream. It never makes its callers wait, and each write
// takes all that was added before. Its size is bounded by one message for each client.
type sender struct {
	wake chan struct{} // has room for one signal

	mu     sync.Mutex
	frames []byte
	large  []largeMessage
	// addedID is the ID of the latest message, and takenID what that was when the latest write began.
	addedID, takenID uint64
	stopped          bool
}

// largeMessage is a message of more than one frame.
type largeMessage struct {
	id        uint64
	data      []byte
	sentBytes int
	done      func() // may be nil
}

func newSender() *sender { return &sender{wake: make(chan struct{}, 1)} }

func isLarge(message []byte) bool { return len(message) > maxFrameBytes }

// add copies a message unless it is large. It calls done, which may be nil, once it no longer needs a large one.
func (s *sender) add(id uint64, message []byte, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addedID = id
	switch {
	case s.stopped:
	case isLarge(message):
		s.large = append(s.large, largeMessage{id: id, data: message, done: done})
	default:
		s.frames = appendFrame(s.frames, id, len(message), message)
	}
}

func appendFrame(frames []byte, id uint64, messageBytes int, data []byte) []byte {
	frames = binary.LittleEndian.AppendUint64(frames, id)
	frames = binary.LittleEndian.AppendUint64(frames, uint64(messageBytes))
	return append(binary.LittleEndian.AppendUint32(frames, uint32(len(data))), data...)
}

// flush has the messages so far sent.
func (s *sender) flush() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// run writes until the stream fails or stop is called.
func (s *sender) run(stream io.Writer) error {
	const maxSpareFrameBytes = 8 * maxFrameBytes
	var frames []byte
	for range s.wake {
		var stopped bool
		frames, stopped = s.take(frames[:0])
		if stopped {
			break
		}
		if len(frames) == 0 {
			continue
		}
		if _, err := stream.Write(frames); err != nil {
			return err
		}
		if cap(frames) > maxSpareFrameBytes {
			frames = nil
		}
	}
	return nil
}

// take returns the small messages and one frame of each large one.
func (s *sender) take(spare []byte) (frames []byte, stopped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return nil, true
	}
	frames, s.frames, s.takenID = s.frames, spare, s.addedID
	for i := range s.large {
		m := &s.large[i]
		data := m.data[m.sentBytes:min(len(m.data), m.sentBytes+maxFrameBytes)]
		frames = appendFrame(frames, m.id, len(m.data), data)
		m.sentBytes += len(data)
		if m.sentBytes == len(m.data) && m.done != nil {
			m.done()
		}
	}
	s.large = slices.DeleteFunc(s.large, func(m largeMessage) bool { return m.sentBytes == len(m.data) })
	if len(s.large) > 0 {
		s.flush()
	}
	return frames, false
}

// stop drops what has not been sent. If IDs rise, no message with an ID above the result has left.
func (s *sender) stop() (takenID uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped, s.frames, s.large = true, nil, nil
	s.flush()
	return s.takenID
}

// frame is a piece of a message. Its data is valid until the next frame is read.
type frame struct {
	id           uint64
	messageBytes int
	data         []byte
}

// receiver reads the frames of a stream.
type receiver struct{ reader *bufio.Reader }

func newReceiver(stream io.Reader) receiver {
	return receiver{bufio.NewReaderSize(stream, 2*maxFrameBytes)}
}

func (r receiver) next() (f frame, err error) {
	const maxMessageBytes = 1 << 40
	header, err := r.reader.Peek(frameHeaderBytes)
	if err != nil {
		return f, err
	}
	messageBytes, frameBytes := binary.LittleEndian.Uint64(header[8:]), frameBytesIn(header)
	if messageBytes > maxMessageBytes || frameBytes > frameHeaderBytes+min(maxFrameBytes, int(messageBytes)) {
		return f, errMalformed
	}
	whole, err := r.reader.Peek(frameBytes)
	if err != nil {
		return f, err
	}
	_, err = r.reader.Discard(frameBytes)
	return frame{id: binary.LittleEndian.Uint64(whole), messageBytes: int(messageBytes), data: whole[frameHeaderBytes:]}, err
}

func frameBytesIn(header []byte) int {
	return frameHeaderBytes + int(binary.LittleEndian.Uint32(header[16:]))
}

// hasFrame reports whether next can return without reading from the stream.
func (r receiver) hasFrame() bool {
	buffered, _ := r.reader.Peek(r.reader.Buffered()) // The bytes are there, so this cannot fail.
	return len(buffered) >= frameHeaderBytes && len(buffered) >= frameBytesIn(buffered)
}

// assembly puts the frames of one message together.
type assembly struct {
	receivedBytes int
	isDropped     bool // the budget had no room for the message
}

// endsWith reports whether a frame is the last one.
func (a *assembly) endsWith(f frame) bool { return a.receivedBytes+len(f.data) >= f.messageBytes }

// add appends a frame to the buffer, and reports whether it was the last one.
func (a *assembly) add(f frame, buffer *[]byte, q *quota) (isWhole bool) {
	if a.receivedBytes == 0 && f.messageBytes > cap(*buffer) {
		a.isDropped = f.messageBytes > maxSpareBytes && !q.Allows(f.messageBytes)
		if !a.isDropped {
			*buffer = slices.Grow(*buffer, f.messageBytes)
		}
	}
	if !a.isDropped {
		*buffer = append(*buffer, f.data...)
	}
	isWhole = a.endsWith(f)
	a.receivedBytes += len(f.data)
	return isWhole
}
