package peer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rankd/raftfsm/internal/ratelog"
)

const (
	// No web page can make a browser send this host name. Requiring it keeps web pages out when there is no TLS.
	host          = "rankd.invalid"
	clusterHeader = "Rankd-Cluster"
	fromHeader    = "Rankd-From"
	fromIDHeader  = "Rankd-From-Id"
	toHeader      = "Rankd-To"
	dialedHeader  = "Rankd-Dialed"

	// StatusPath answers any node, even one outside the cluster.
	StatusPath = "/status"

	dialTimeout  = 2 * time.Second
	maxCallBytes = 1 << 30
	// The limit for StatusPath is small, because anyone may call it and its question is empty.
	maxStatusCallBytes = 1 << 10
)

// Refusal is the failure of a call that certainly had no effect.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// IsRefusal reports whether a call certainly had no effect.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[Refusal](err)
	return refused
}

// Link is one node's end of all its connections. It is safe for concurrent use.
type Link struct {
	self    Member
	secure  *tls.Config // nil for plain TCP
	cluster atomic.Pointer[string]
	groups  atomic.Pointer[GroupService]
	routes  http.ServeMux
	server  http.Server
	client  http.Transport
	streams *streams
	logger  *ratelog.Logger
	connect func(ctx context.Context, network, address string) (net.Conn, error)
	// answered has the addresses at which a node has accepted a call or a stream.
	answered sync.Map

	lifetime context.Context // ends the frame streams
	end      context.CancelFunc
}

// NewLink makes a link that refuses every path but StatusPath until SetCluster is called.
func NewLink(self Member, secure *tls.Config, logger *slog.Logger) *Link {
	l := &Link{self: self, secure: secure, logger: ratelog.New(logger), connect: new(net.Dialer).DialContext}
	l.lifetime, l.end = context.WithCancel(context.Background())
	l.SetCluster("")
	l.server.Handler = http.HandlerFunc(l.admit)
	l.server.ReadHeaderTimeout = stallTimeout
	l.server.ErrorLog = log.New(serverLog{l.logger}, "", 0)
	l.client.DialContext = l.dial
	l.client.DisableCompression = true
	l.client.MaxIdleConnsPerHost = 4
	l.streams = newStreams(l)
	return l
}

// SetCluster names the cluster whose nodes are let in.
func (l *Link) SetCluster(id string) { l.cluster.Store(&id) }

// Serve answers other nodes until Close.
func (l *Link) Serve(listener net.Listener) {
	listener = stallListener{listener}
	if l.secure != nil {
		listener = tls.NewListener(listener, l.secure)
	}
	go func() { _ = l.server.Serve(listener) }() // Serve returns only after Close.
}

// Close gives the calls under way one second to finish, and then closes all connections.
func (l *Link) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = l.server.Shutdown(ctx)
	_ = l.server.Close()
	l.end()
	l.client.CloseIdleConnections()
}

func (l *Link) admit(w http.ResponseWriter, r *http.Request) {
	// A stale DNS record can lead a caller here that wants another node. The caller would keep the connection for
	// that node's name, and never look the name up again.
	if dialed := r.Header.Get(dialedHeader); dialed != "" && dialed != l.self.Address {
		w.Header().Set("Connection", "close")
	}
	switch cluster := *l.cluster.Load(); {
	case r.Host != host:
		http.Error(w, "this port is for the nodes of a rankd cluster", http.StatusForbidden)
	case isForGroups(r):
		l.serveGroup(w, r)
	case r.URL.Path != StatusPath && (cluster == "" || r.Header.Get(clusterHeader) != cluster):
		http.Error(w, l.self.Name+" is not in the same cluster", http.StatusForbidden)
	case r.URL.Path != StatusPath && r.Header.Get(toHeader) != l.self.ID:
		http.Error(w, "another node has taken this address", http.StatusForbidden)
	default:
		l.routes.ServeHTTP(w, r)
	}
}

// Handle answers calls to a path. An error reaches the caller as a Refusal.
func (l *Link) Handle(path string, answer func(body []byte) ([]byte, error)) {
	l.routes.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
		body, err := readQuestion(w, r)
		if err == nil {
			body, err = answer(body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body) // The caller notices the loss.
	})
}

// Call sends a body once. If the error is not a Refusal, the call may have had its effect.
func (l *Link) Call(ctx context.Context, to Member, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request, err := l.newRequest(ctx, to, path, body)
	var response *http.Response
	if err == nil {
		response, err = l.client.RoundTrip(request)
	}
	if err != nil && !connected.Load() {
		return nil, Refusal(l.explain(to.Address, err).Error())
	} else if err != nil {
		return nil, l.explain(to.Address, err)
	}
	if response.StatusCode == http.StatusOK {
		l.answered.LoadOrStore(to.Address, true)
	}
	stallTimer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stallTimer.Stop()
	answer, err := readAnswer(response, func() { stallTimer.Reset(stallTimeout) })
	if err != nil {
		return nil, l.explain(to.Address, err)
	}
	return answer, nil
}

func (l *Link) newRequest(ctx context.Context, to Member, path string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+to.Address+path, bytes.NewReader(body))
	if err == nil {
		request.Host = host
		request.Header = http.Header{
			clusterHeader: {*l.cluster.Load()}, fromHeader: {l.self.Name}, fromIDHeader: {l.self.ID}, toHeader: {to.ID}, dialedHeader: {to.Address},
		}
	}
	return request, err
}

func (l *Link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := l.connect(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn = &stallConn{Conn: conn}
	if l.secure == nil {
		return conn, nil
	}
	config := l.secure
	if current := config.GetConfigForClient; current != nil { // crypto/tls has no such hook for the end that dials.
		config, _ = current(&tls.ClientHelloInfo{})
	}
	config = cmp.Or(config, l.secure).Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address) // The dial has checked the address.
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // The handshake's failure is the error to report.
		return nil, err
	}
	return secured, nil
}

// serverLog takes the lines of the HTTP server, most of which are about failed TLS handshakes.
type serverLog struct{ logger *ratelog.Logger }

func (s serverLog) Write(data []byte) (int, error) {
	line := strings.TrimSpace(string(data))
	rest, isHandshake := strings.CutPrefix(line, "http: TLS handshake error from ")
	address, cause, _ := strings.Cut(rest, ": ")
	caller, _, _ := net.SplitHostPort(address)
	switch {
	case !isHandshake:
		s.logger.Log(slog.LevelError, "the port for other nodes failed", "", "error", line)
	case cause == "EOF": // A health check only connects.
		s.logger.Debug(line)
	default:
		s.logger.WarnIfFrequent("a node fails the TLS handshake", caller, "error", cause)
	}
	return len(data), nil
}

// Empty is the question or the answer of a Method that needs none.
type Empty struct{}

// Method is a call whose question and answer travel as JSON. Its value is its path.
type Method[Question, Answer any] string

// Handle answers the method on a link.
func (m Method[Question, Answer]) Handle(l *Link, answer func(Question) (Answer, error)) {
	l.Handle(string(m), func(body []byte) ([]byte, error) {
		var question Question
		if err := json.Unmarshal(body, &question); err != nil {
			return nil, err
		}
		result, err := answer(question)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	})
}

// Ask calls the method on another node.
func (m Method[Question, Answer]) Ask(ctx context.Context, l *Link, to Member, question Question) (answer Answer, err error) {
	body, err := json.Marshal(question)
	if err == nil {
		body, err = l.Call(ctx, to, string(m), body)
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}
