package peer

import (
	"bufio"
	"context"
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

func (s *streams) upgrade(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	conn = s.adopt(conn)
	select {
	case s.accepted <- &acceptedStream{Conn: conn, pulses: r.Header.Get(pulsesHeader) != ""}:
		// If this fails, so does Raft's first read.
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n"+pulsesHeader+": yes\r\n\r\n")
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
	conn = s.adopt(conn)
	pulses, err := greet(conn, request)
	if err != nil {
		_ = conn.Close() // The greeting's failure is the error to report.
		return nil, err
	}
	return &dialedStream{Conn: conn, pulses: pulses}, nil
}

// greet reports whether the other side will send pulses.
func greet(conn net.Conn, request *http.Request) (pulses bool, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(dialTimeout))
	request.Header.Set(pulsesHeader, "yes")
	if err := request.Write(conn); err != nil {
		return false, err
	}
	// The other side sends no more until it is asked, so the buffer swallows nothing.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return false, err
	}
	_, err = readAnswer(response, func() {})
	return response.Header.Get(pulsesHeader) != "", err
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

// stream is a connection that ends with its streams.
type stream struct {
	net.Conn
	forget func() bool
}

func (s *streams) adopt(conn net.Conn) net.Conn {
	return &stream{conn, context.AfterFunc(s.lifetime, func() { _ = conn.Close() })}
}

func (s *stream) Close() error {
	s.forget()
	return s.Conn.Close()
}
