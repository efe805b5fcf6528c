package peer

import (
	"io"
	"net"
	"sync"
	"time"
)

// A sender that has written its last byte sees no more progress, although megabytes may
// still be on their way and a restore may take minutes. So the receiver of a large call
// sends a pulse each second until it answers, if the two have agreed on that in the greeting.
const (
	pulsesHeader  = "Rankd-Pulses"
	pulse         = 0xc1 // No MessagePack value starts with this byte.
	pulseInterval = time.Second
	// Smaller calls, such as votes and heartbeats, are answered within stallTimeout or not at all.
	minPulsedBytes = 4 << 10

	// A node of the first release sends no pulses. It gets the time for the network's
	// buffers to drain on a slow link, and to store or restore what it was sent.
	bufferedBytes       = 8 << 20
	drainBytesPerSecond = 128 << 10
	storeBytesPerSecond = 1 << 20
)

// dialedStream is the end of a stream that makes calls. One goroutine uses it at a time.
type dialedStream struct {
	net.Conn
	pulses    bool
	sentBytes int // of the call whose answer has yet to begin
}

func (s *dialedStream) Write(data []byte) (int, error) {
	s.sentBytes += len(data)
	return s.Conn.Write(data)
}

func (s *dialedStream) Read(buffer []byte) (int, error) {
	for {
		_ = s.SetReadDeadline(time.Now().Add(s.patience())) // If it fails, so does the read.
		n, err := s.Conn.Read(buffer)
		skipped := 0
		for s.sentBytes > 0 && skipped < n && buffer[skipped] == pulse {
			skipped++
		}
		if skipped < n || err != nil {
			s.sentBytes = 0
			return copy(buffer, buffer[skipped:n]), err
		}
	}
}

func (s *dialedStream) patience() time.Duration {
	if s.pulses {
		return stallTimeout
	}
	seconds := min(s.sentBytes, bufferedBytes)/drainBytesPerSecond + s.sentBytes/storeBytesPerSecond
	return stallTimeout + time.Duration(seconds)*time.Second
}

// acceptedStream is the end of a stream that answers calls.
type acceptedStream struct {
	net.Conn
	pulses bool
	// readErr is sticky, since Raft reads on after a snapshot has failed.
	readErr error

	mu            sync.Mutex // held to write, so that no pulse falls inside an answer
	receivedBytes int        // of the call whose answer has yet to begin
	timer         *time.Timer
}

// Read gives up on a silent sender. Raft would wait for the rest of a snapshot
// for ever, and do nothing else meanwhile.
func (s *acceptedStream) Read(buffer []byte) (int, error) {
	if s.readErr != nil {
		return 0, s.readErr
	}
	_ = s.SetReadDeadline(time.Now().Add(stallTimeout)) // If it fails, so does the read.
	n, err := s.Conn.Read(buffer)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.receivedBytes += n
	if err != nil && s.receivedBytes == 0 {
		err = io.EOF // Between calls it is no failure for a stream to end, and Raft logs any other error.
	}
	s.readErr = err
	if s.pulses && s.timer == nil && s.receivedBytes >= minPulsedBytes {
		s.timer = time.AfterFunc(pulseInterval, s.sendPulse)
	}
	return n, err
}

func (s *acceptedStream) sendPulse() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		return
	}
	if _, err := s.Conn.Write([]byte{pulse}); err == nil {
		s.timer.Reset(pulseInterval)
	}
}

func (s *acceptedStream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer, s.receivedBytes = nil, 0
	return s.Conn.Write(data)
}
