package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/toplist"
)

const (
	// maxStreams leaves most connections to the consoles' other requests, to metrics and to health checks.
	maxStreams = MaxConnections / 4
	// firstListTimeout turns a list that the node cannot read, as while it has no leader, into a refusal.
	firstListTimeout = 5 * time.Second
	// sendTimeout frees the place of a browser that has stopped reading.
	sendTimeout = 10 * time.Second
)

var (
	errTooManyStreams = fmt.Errorf("this node already sends top lists to %d consoles; close one, or open the console of another node", maxStreams)
	errNoList         = errors.New("this node cannot read the top list now")
	errNoMemory       = errors.New("this node has no memory for the top list now")
	errStreamEnded    = errors.New("the server is stopping, or its password has changed")
)

// topStream answers one request with a line of JSON for each state of a board's top list. A line holds
// the whole list, so that the stream can skip states when the browser is slow.
type topStream struct {
	site            *site
	response        http.ResponseWriter
	passwordChanged <-chan struct{}
	hasBegun        bool
}

func (s *site) streamTop(w http.ResponseWriter, r *http.Request) {
	// This comes before the guard, so that the stream cannot miss a change that follows the guard's check.
	stream := &topStream{site: s, response: w, passwordChanged: s.server.PasswordChanged()}
	s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := stream.run(r); err != nil && !stream.hasBegun {
			refuse(w, err)
		}
	})).ServeHTTP(w, r)
}

func (t *topStream) run(r *http.Request) error {
	db, err := databaseOf(r.URL.Query())
	if err != nil {
		return err
	}
	select {
	case t.site.streams <- struct{}{}:
		defer func() { <-t.site.streams }()
	default:
		return errTooManyStreams
	}
	watch, err := t.site.server.TopLists().Watch(db, r.URL.Query().Get("key"), topRows)
	if err != nil {
		return err
	}
	defer watch.Close()
	account := t.site.server.OpenAccount()
	defer account.Close()
	defer t.renewDeadline() // The end of the response is a write too.

	for tooLate := time.After(firstListTimeout); ; tooLate = nil {
		select {
		case rows := <-watch.Newest():
			if err := t.send(rows, account); err != nil {
				return err
			}
		case <-tooLate:
			return errNoList
		case <-t.passwordChanged:
			return errStreamEnded
		case <-t.site.server.Closing():
			return errStreamEnded
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}

func (t *topStream) send(rows toplist.Rows, account *budget.Account) error {
	select {
	case <-t.passwordChanged: // A select picks at random, and these rows may be newer than the password.
		return errStreamEnded
	default:
	}
	line := quota{charge: account.NewCharge()}
	defer line.charge.Set(0)
	if !line.Allows(sizeBytesOf(rows)) {
		return errNoMemory
	}
	shown := []row{}
	for rank, r := range rows.All() {
		shown = append(shown, newRow(int64(rank), r.Member, r.Score, r.Data))
	}
	if !t.hasBegun {
		t.hasBegun = true
		t.response.Header().Set("Content-Type", "application/x-ndjson")
		t.response.Header().Set("X-Accel-Buffering", "no") // As a proxy, nginx would otherwise hold lines back.
	}
	t.renewDeadline()
	if err := json.NewEncoder(t.response).Encode(shown); err != nil {
		return err
	}
	return http.NewResponseController(t.response).Flush()
}

// renewDeadline replaces the server's write timeout, which counts from the start of the request.
func (t *topStream) renewDeadline() {
	// This fails only on a closed connection, where the next write fails too.
	_ = http.NewResponseController(t.response).SetWriteDeadline(time.Now().Add(sendTimeout))
}

func sizeBytesOf(rows toplist.Rows) (sizeBytes int) {
	for _, r := range rows.All() {
		sizeBytes += len(r.Member) + len(r.Score) + len(r.Data)
	}
	return sizeBytes
}
