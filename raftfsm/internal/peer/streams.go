package peer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/raft"
)

const streamPath = "/raft"

// streams is a raft.StreamLayer. Each stream starts as a call, and so passes the same checks.
type streams struct {
	link     *Link
	accepted chan net.Conn
	lifetime context.Context
	end      context.CancelFunc
}

func newStreams(l *Link) *streams {
	s := &streams{link: l, accepted: make(chan net.Conn)}
	s.lifetime, s.end = context.WithCancel(context.Background())
	l.routes.HandleFunc(streamPath, s.upgrade)
	return s
}

func (s *streams) upgrade(w http.ResponseWriter, _ *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	select {
	case s.accepted <- s.adopt(conn, true):
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n") // Raft's first read fails too.
	case <-time.After(dialTimeout): // Raft has yet to start, or has stopped.
		_ = conn.Close()
	}
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case conn := <-s.accepted:
		return conn, nil
	case <-s.lifetime.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	to := MemberAt(address)
	request, err := s.link.newRequest(s.lifetime, to, streamPath, nil)
	if err != nil {
		return nil, err
	}
	conn, err := s.link.dial(s.lifetime, "tcp", to.Address)
	if err != nil {
		return nil, err
	}
	conn = s.adopt(conn, false)
	if err := greet(conn, request); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}

func greet(conn net.Conn, request *http.Request) error {
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	if err := request.Write(conn); err != nil {
		return err
	}
	// The other side sends no more until it is asked, so the buffer swallows nothing.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err == nil {
		_, err = readAnswer(response)
	}
	return err
}

// Close also ends every stream, since Raft's shutdown waits for its calls.
func (s *streams) Close() error {
	s.end()
	return nil
}

func (s *streams) Addr() net.Addr { return memberAddress(s.link.self.RaftAddress()) }

type memberAddress string

func (a memberAddress) Network() string { return "rankd" }
func (a memberAddress) String() string  { return string(a) }

type stream struct {
	net.Conn
	forget   func() bool
	accepted bool
}

func (s *streams) adopt(conn net.Conn, accepted bool) net.Conn {
	return &stream{conn, context.AfterFunc(s.lifetime, func() { _ = conn.Close() }), accepted}
}

// Read gives up on a silent sender. Raft would wait for the rest of a snapshot
// for ever, and do nothing else meanwhile.
func (s *stream) Read(buffer []byte) (int, error) {
	if s.accepted {
		_ = s.SetReadDeadline(time.Now().Add(stallTimeout))
	}
	return s.Conn.Read(buffer)
}

func (s *stream) Close() error {
	s.forget()
	return s.Conn.Close()
}
