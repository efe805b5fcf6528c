package peer

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The paths for other Raft groups skip the check of the cluster. Their query is a label, by which the service judges the caller.
const (
	groupCallPath   = "/groups/call"
	groupStreamPath = "/groups/stream"
)

// GroupService answers the nodes of other Raft groups. An error reaches the caller as a Refusal.
type GroupService interface {
	// Admit judges a call by its label, before the body is read.
	Admit(label url.Values) (answer func(ctx context.Context, body []byte) ([]byte, error), err error)
	// AdmitStream judges a stream by its label. The stream is closed when serve returns.
	AdmitStream(label url.Values) (serve func(net.Conn), err error)
}

// ServeGroups lets other groups in.
func (l *Link) ServeGroups(service GroupService) { l.groups.Store(&service) }

func isForGroups(r *http.Request) bool {
	return r.URL.Path == groupCallPath || r.URL.Path == groupStreamPath
}

func (l *Link) serveGroup(w http.ResponseWriter, r *http.Request) {
	var err error
	switch service := l.groups.Load(); {
	case service == nil:
		err = Refusal(l.self.Name + " does not answer other groups")
	case r.URL.Path == groupCallPath:
		err = answerGroup(*service, w, r)
	default:
		err = l.acceptGroup(*service, w, r)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

func answerGroup(service GroupService, w http.ResponseWriter, r *http.Request) error {
	answer, err := service.Admit(r.URL.Query())
	if err != nil {
		return err
	}
	body, err := readQuestion(w, r)
	if err == nil {
		body, err = answer(r.Context(), body)
	}
	if err == nil {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // The caller notices the loss.
	}
	return err
}

func (l *Link) acceptGroup(service GroupService, w http.ResponseWriter, r *http.Request) error {
	serve, err := service.AdmitStream(r.URL.Query())
	if err != nil {
		return err
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	conn = closeWith(l.lifetime, conn)
	defer func() { _ = conn.Close() }() // The other end notices a loss by itself.
	// The caller reads the response through a buffer, which would swallow what follows. So it sends one byte when it has done so.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n") // If this fails, so does the read.
	_ = conn.SetReadDeadline(time.Now().Add(stallTimeout))
	if _, err := io.ReadFull(conn, make([]byte, 1)); err == nil {
		_ = conn.SetReadDeadline(time.Time{})
		serve(conn)
	}
	return nil
}

// CallGroup is like Call, for the GroupService of the node at an address.
func (l *Link) CallGroup(ctx context.Context, address string, label url.Values, body []byte) ([]byte, error) {
	return l.Call(ctx, Member{Address: address}, groupCallPath+"?"+label.Encode(), body)
}

// DialGroup opens a stream to the GroupService of the node at an address. Its error is a Refusal only if that node has answered.
func (l *Link) DialGroup(ctx context.Context, address string, label url.Values) (net.Conn, error) {
	conn, _, err := l.openStream(ctx, l.lifetime, Member{Address: address}, groupStreamPath+"?"+label.Encode())
	if err != nil {
		return nil, err
	}
	_ = conn.SetReadDeadline(time.Time{})
	if _, err := conn.Write([]byte{0}); err != nil {
		_ = conn.Close() // The write's failure is the error to report.
		return nil, err
	}
	return conn, nil
}
