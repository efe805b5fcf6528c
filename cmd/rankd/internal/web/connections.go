package web

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// MaxConnections keeps browsers and probes from using up the file descriptors that the write-ahead log
	// needs.
	MaxConnections = 128
	// Streams and the console's reads can keep a connection busy for long. These limits leave a quarter of
	// the connections to metrics, health checks and the console's status.
	maxStreams = MaxConnections / 4
	maxReads   = MaxConnections / 2

	// minIdleTime gives a new connection the time to send its request.
	minIdleTime = 100 * time.Millisecond
)

// evictingListener limits the open connections. At the limit it closes the one that has waited longest for
// a request, so that idle browsers cannot keep a health check out.
type evictingListener struct {
	net.Listener
	limit int

	mu        sync.Mutex
	idleSince map[net.Conn]time.Time // has every open connection, with the zero time during a request
	isClosed  bool
}

// limitConnections returns a listener whose track method must be the server's ConnState.
func limitConnections(listener net.Listener, limit int) *evictingListener {
	return &evictingListener{Listener: listener, limit: limit, idleSince: map[net.Conn]time.Time{}}
}

// Accept waits while every connection is busy.
func (l *evictingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	for err == nil && !l.admit(conn) {
		time.Sleep(minIdleTime / 10)
	}
	return conn, err
}

func (l *evictingListener) admit(conn net.Conn) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.idleSince) >= l.limit && !l.isClosed && !l.evict() {
		return false
	}
	l.idleSince[conn] = time.Now()
	return true
}

func (l *evictingListener) evict() bool {
	var oldest net.Conn
	earliest := time.Now().Add(-minIdleTime)
	for conn, since := range l.idleSince {
		if !since.IsZero() && since.Before(earliest) {
			oldest, earliest = conn, since
		}
	}
	if oldest == nil {
		return false
	}
	delete(l.idleSince, oldest)
	_ = oldest.Close() // The peer may have closed it already.
	return true
}

func (l *evictingListener) track(conn net.Conn, state http.ConnState) {
	if secure, isTLS := conn.(*tls.Conn); isTLS {
		conn = secure.NetConn()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, isOpen := l.idleSince[conn]; !isOpen {
		return
	}
	switch state {
	case http.StateActive:
		l.idleSince[conn] = time.Time{}
	case http.StateNew, http.StateIdle:
		l.idleSince[conn] = time.Now()
	case http.StateClosed, http.StateHijacked:
		delete(l.idleSince, conn)
	}
}

// Close also ends the wait of Accept, which the server's Close waits for.
func (l *evictingListener) Close() error {
	l.mu.Lock()
	l.isClosed = true
	l.mu.Unlock()
	return l.Listener.Close()
}

// limitReads refuses a request while all places are taken, as when reads wait for a long script.
func limitReads(places chan struct{}, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
			next.ServeHTTP(w, r)
		default:
			http.Error(w, "too many reads of consoles are waiting on this node", http.StatusServiceUnavailable)
		}
	})
}
