package peer

import (
	"io"
	"net"
	"sync"
	"time"
)

// A sender that has written its last byte sees no more progress, although megabytes may
// still be on their way and a restore may take minutes. The receiver of a large call therefore
// sends a keepalive byte each second until it answers, if both ends have agreed on that in the handshake.
const (
	keepaliveHeader   = "Rankd-Pulses" // The name is part of the protocol between nodes.
	keepaliveByte     = 0xc1           // No MessagePack value starts with this byte.
	keepaliveInterval = time.Second
	// Smaller calls, such as votes and heartbeats, are answered within stallTimeout or not at all.
	minKeepaliveBytes = 4 << 10

	// A node of the first release sends no keepalives. Its timeout allows for the network's
	// buffers to drain on a slow link, and for the node to store or restore what it was sent.
	bufferedBytes       = 8 << 20
	drainBytesPerSecond = 128 << 10
	storeBytesPerSecond = 1 << 20
)

// dialedStream is the end of a stream that makes calls. One goroutine uses it at a time.
type dialedStream struct {
	net.Conn
	keepalives bool
	sentBytes  int // counts the bytes of the current call until its answer begins
}

func (s *dialedStream) Write(data []byte) (int, error) {
	s.sentBytes += len(data)
	return s.Conn.Write(data)
}

func (s *dialedStream) Read(buffer []byte) (int, error) {
	for {
		_ = s.SetReadDeadline(time.Now().Add(s.readTimeout())) // If this fails, the read fails too.
		n, err := s.Conn.Read(buffer)
		skipped := 0
		for s.sentBytes > 0 && skipped < n && buffer[skipped] == keepaliveByte {
			skipped++
		}
		if skipped < n || err != nil {
			s.sentBytes = 0
			return copy(buffer, buffer[skipped:n]), err
		}
	}
}

func (s *dialedStream) readTimeout() time.Duration {
	if s.keepalives {
		return stallTimeout
	}
	seconds := min(s.sentBytes, bufferedBytes)/drainBytesPerSecond + s.sentBytes/storeBytesPerSecond
	return stallTimeout + time.Duration(seconds)*time.Second
}

// acceptedStream is the end of a stream that answers calls.
type acceptedStream struct {
	net.Conn
	keepalives bool
	// readErr is returned by every later read, because Raft goes on reading after a snapshot has failed.
	readErr error

	mu            sync.Mutex // held to write, so that no keepalive falls inside an answer
	receivedBytes int        // counts the bytes of the current call until its answer begins
	timer         *time.Timer
}

// Read gives up on a silent sender. Raft would otherwise wait for the rest of a snapshot
// for ever, and do nothing else meanwhile.
func (s *acceptedStream) Read(buffer []byte) (int, error) {
	if s.readErr != nil {
		return 0, s.readErr
	}
	_ = s.SetReadDeadline(time.Now().Add(stallTimeout)) // If this fails, the read fails too.
	n, err := s.Conn.Read(buffer)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receivedBytes += n
	if err != nil && s.receivedBytes == 0 {
		err = io.EOF // A stream may rightly end between calls, and Raft would log any other error.
	}
	s.readErr = err
	if s.keepalives && s.timer == nil && s.receivedBytes >= minKeepaliveBytes {
		s.timer = time.AfterFunc(keepaliveInterval, s.sendKeepalive)
	}
	return n, err
}

func (s *acceptedStream) sendKeepalive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		return
	}
	if _, err := s.Conn.Write([]byte{keepaliveByte}); err == nil {
		s.timer.Reset(keepaliveInterval)
	}
}

func (s *acceptedStream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = nil
	s.receivedBytes = 0
	return s.Conn.Write(data)
}
