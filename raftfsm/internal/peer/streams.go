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

// streams is a raft.StreamLayer. Each stream starts as an HTTP call, and so passes the same checks as other calls.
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
	conn = closeWith(s.lifetime, conn)
	select {
	case s.accepted <- &acceptedStream{Conn: conn, keepalives: r.Header.Get(keepaliveHeader) != ""}:
		// If this fails, so does Raft's first read.
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n"+keepaliveHeader+": yes\r\n\r\n")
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
	conn, keepalives, err := s.link.openStream(s.lifetime, s.lifetime, MemberAt(address), streamPath)
	if err != nil {
		return nil, err
	}
	return &dialedStream{Conn: conn, keepalives: keepalives}, nil
}

// openStream dials until ctx ends. The stream is closed when lifetime ends.
func (l *Link) openStream(ctx, lifetime context.Context, to Member, path string) (conn net.Conn, keepalives bool, err error) {
	request, err := l.newRequest(ctx, to, path, nil)
	if err != nil {
		return nil, false, err
	}
	conn, err = l.dial(ctx, "tcp", to.Address)
	if err != nil {
		return nil, false, l.explain(to.Address, err)
	}
	conn = closeWith(lifetime, conn)
	keepalives, err = handshake(conn, request)
	if err != nil {
		_ = conn.Close() // The handshake's failure is the error to report.
		return nil, false, l.explain(to.Address, err)
	}
	l.answered.LoadOrStore(to.Address, true)
	return conn, keepalives, nil
}

// handshake turns a connection into a stream, and reports whether the other side will send keepalives.
func handshake(conn net.Conn, request *http.Request) (keepalives bool, err error) {
	_ = conn.SetReadDeadline(time.Now().Add(dialTimeout))
	request.Header.Set(keepaliveHeader, "yes")
	if err := request.Write(conn); err != nil {
		return false, err
	}
	// The other side sends nothing more until it gets a call, so no bytes are lost in this buffer.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return false, err
	}
	_, err = readAnswer(response, func() {})
	return response.Header.Get(keepaliveHeader) != "", err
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

// stream is a connection that is closed when a context ends.
type stream struct {
	net.Conn
	unregister func() bool
}

func closeWith(lifetime context.Context, conn net.Conn) net.Conn {
	return &stream{conn, context.AfterFunc(lifetime, func() { _ = conn.Close() })}
}

func (s *stream) Close() error {
	s.unregister()
	return s.Conn.Close()
}
