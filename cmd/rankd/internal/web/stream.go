package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/toplist"
)

const (
	// firstListTimeout turns a list that the node cannot read, as while it has no leader, into a refusal.
	firstListTimeout = 5 * time.Second
	// sendTimeout frees the place of a browser that has stopped reading.
	sendTimeout = 10 * time.Second
)

var (
	errTooManyStreams = fmt.Errorf("this node already sends top lists to %d consoles; close one, or open the console of another node", maxStreams)
	errNoList         = errors.New("this node cannot read the top list now")
	errNoMemory       = errors.New("this node has no memory for the top list now")
	errStreamEnded    = errors.New("the server is stopping, or the user's password or rights have changed")
)

// topStream answers one request with a line of JSON for each state of a board's top list. A line holds
// the whole list, so that the stream can skip states when the browser is slow.
type topStream struct {
	site     *site
	response http.ResponseWriter
	user     *visitor
	db       int
	key      string
	// isHidden says that the user may not read the board, which then stays as empty as a missing one.
	isHidden bool
	hasBegun bool
}

func (s *site) streamTop(w http.ResponseWriter, r *http.Request) {
	s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stream := &topStream{site: s, response: w, user: visitorOf(r), key: r.URL.Query().Get("key")}
		if err := stream.run(r); err != nil && !stream.hasBegun {
			refuse(w, err)
		}
	})).ServeHTTP(w, r)
}

func (t *topStream) checkRead() error {
	return t.user.checkReads(t.db, []string{"lb.top", t.key, strconv.Itoa(topRows)})
}

// hasSameRights is false once the user has lost the password, or has lost or gained the right to read the board.
func (t *topStream) hasSameRights() bool {
	if t.isHidden {
		return t.user.login.IsValid() && errors.Is(t.checkRead(), errNoBoard)
	}
	return t.checkRead() == nil
}

// watch gives each state of the list until stop is called.
func (t *topStream) watch() (states <-chan toplist.Rows, stop func(), err error) {
	if t.isHidden {
		empty := make(chan toplist.Rows, 1)
		empty <- toplist.Rows{}
		return empty, func() {}, nil
	}
	watch, err := t.site.server.TopLists().Watch(t.db, t.key, topRows)
	if err != nil {
		return nil, nil, err
	}
	return watch.Newest(), watch.Close, nil
}

func (t *topStream) run(r *http.Request) (err error) {
	t.db, err = databaseOf(r.URL.Query())
	if err != nil {
		return err
	}
	usersChanged := t.site.server.UsersChanged() // This comes before each check, so that the stream cannot miss a change.
	err = t.checkRead()
	t.isHidden = errors.Is(err, errNoBoard)
	if err != nil && !t.isHidden {
		return err
	}
	select {
	case t.site.streams <- struct{}{}:
		defer func() { <-t.site.streams }()
	default:
		return errTooManyStreams
	}
	states, stop, err := t.watch()
	if err != nil {
		return err
	}
	defer stop()
	account := t.site.server.OpenAccount()
	defer account.Close()
	defer t.renewDeadline() // The end of the response is a write too.

	for tooLate := time.After(firstListTimeout); ; {
		select {
		case rows := <-states:
			tooLate = nil
			if err := t.send(rows, account); err != nil {
				return err
			}
		case <-tooLate:
			return errNoList
		case <-usersChanged:
			usersChanged = t.site.server.UsersChanged()
			if !t.hasSameRights() {
				return errStreamEnded
			}
		case <-t.site.server.Closing():
			return errStreamEnded
		case <-r.Context().Done():
			return r.Context().Err()
		}
	}
}

func (t *topStream) send(rows toplist.Rows, account *budget.Account) error {
	if !t.hasSameRights() { // A select picks at random, and these rows may be newer than a change of the user.
		return errStreamEnded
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
