package peer

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"time"
)

// Frame is a question or an answer on a FrameStream. The stream's path says what the numbers mean.
type Frame [4]uint64

const frameBytes = 8 * len(Frame{})

// FrameStream is a lasting connection on which each question gets one answer, in order. It is
// for the calls that every read waits for, where HTTP would cost more than the round trip.
// One goroutine uses a stream at a time, but any goroutine may close it.
type FrameStream struct {
	conn    net.Conn
	reader  *bufio.Reader
	encoded [frameBytes]byte
}

func newFrameStream(conn net.Conn) *FrameStream {
	return &FrameStream{conn: conn, reader: bufio.NewReaderSize(conn, frameBytes)}
}

// HandleFrames answers the frames of the streams to a path. callerID is the ID of the member that asks.
func (l *Link) HandleFrames(path string, answer func(callerID string, question Frame) Frame) {
	l.routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		s, callerID := newFrameStream(closeWith(l.lifetime, conn)), r.Header.Get(fromIDHeader)
		defer s.Close()
		_, err = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
		for err == nil {
			var question Frame
			question, err = s.Receive(time.Time{})
			if err == nil {
				err = s.Send(answer(callerID, question))
			}
		}
	})
}

// DialFrames opens a stream to a path. It passes the same checks as a call, so every answer on
// the stream comes from the data folder that has the member's ID.
func (l *Link) DialFrames(ctx context.Context, to Member, path string) (*FrameStream, error) {
	conn, _, err := l.openStream(ctx, l.lifetime, to, path)
	if err != nil {
		return nil, err
	}
	return newFrameStream(conn), nil
}

// Send writes a frame. It does not block if all earlier questions have been answered.
func (s *FrameStream) Send(frame Frame) error {
	for i, number := range frame {
		binary.BigEndian.PutUint64(s.encoded[8*i:], number)
	}
	_, err := s.conn.Write(s.encoded[:])
	return err
}

// Receive reads a frame. A zero deadline means none. If the error is os.ErrDeadlineExceeded,
// no bytes are lost, and a later call can still get the frame.
func (s *FrameStream) Receive(deadline time.Time) (frame Frame, err error) {
	_ = s.conn.SetReadDeadline(deadline) // If this fails, the read fails too.
	encoded, err := s.reader.Peek(frameBytes)
	if err != nil {
		return Frame{}, err
	}
	for i := range frame {
		frame[i] = binary.BigEndian.Uint64(encoded[8*i:])
	}
	_, err = s.reader.Discard(frameBytes)
	return frame, err
}

// Ask sends a question and waits for its answer. It closes the stream if ctx ends first.
func (s *FrameStream) Ask(ctx context.Context, question Frame) (Frame, error) {
	stop := context.AfterFunc(ctx, s.Close)
	defer stop()
	if err := s.Send(question); err != nil {
		return Frame{}, err
	}
	return s.Receive(time.Time{})
}

// Close ends the stream.
func (s *FrameStream) Close() { _ = s.conn.Close() } // The other end notices a lost frame by itself.
