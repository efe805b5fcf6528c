package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// topStream is a response of the console's route /api/top.
type topStream struct {
	t        *testing.T
	response *http.Response
	lines    *bufio.Reader
}

func openTopStream(t *testing.T, url, query, password string) *topStream {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/api/top?"+query, nil)
	must(t, err)
	request.SetBasicAuth("", password)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	return &topStream{t, response, bufio.NewReader(response.Body)}
}

func (s *topStream) next() string {
	s.t.Helper()
	line, err := s.lines.ReadString('\n')
	must(s.t, err)
	return strings.TrimSuffix(line, "\n")
}

func (s *topStream) expect(want string) {
	s.t.Helper()
	if got := s.next(); got != want {
		s.t.Fatalf("the stream gave %s, want %s", got, want)
	}
}

func (s *topStream) expectEnd() {
	s.t.Helper()
	// The server may exit before it has ended the response in an orderly way.
	if rest, _ := io.ReadAll(s.lines); len(rest) > 0 || s.response.Request.Context().Err() != nil {
		s.t.Fatalf("the stream did not end, and gave %q", rest)
	}
}

func TestConsoleStreamsTheRowsThatABoardHas(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t)
	c := p.connect()
	c.run("SELECT 3")
	fetch(t, url+"/api/top?db=16&key=b", http.StatusNotFound)
	const query = "db=3&key=%FF__%3Ab"
	stream := openTopStream(t, url, query, "")
	stream.expect("[]")
	for _, lines := range []string{
		"ZADD KEY 1 ada 1 bob 2 \xfe -inf " + strings.Repeat("long", 100),
		"DEL KEY; LB.CREATE KEY ORDER ASC TIES FIRST; ZADD KEY 2 bob; ZADD KEY 2 ada 1 cy",
		"DEL KEY; LB.CREATE KEY FIELDS 2 wins DESC time ASC; LB.SUBMIT KEY ada 9007199254740993,-5 DATA <b>; LB.SUBMIT KEY bob 3,7 DATA \xfe",
	} {
		c.run(strings.ReplaceAll(lines, "KEY", "\xff__:b"))
		rows := strings.TrimSpace(fetch(t, url+"/api/rows?"+query, http.StatusOK))
		expectContains(t, rows, `"rank":2`)
		for stream.next() != rows {
		}
	}
	c.run("FLUSHDB")
	stream.expect("[]")
	p.terminate()
	stream.expectEnd()
}

func TestTopListsNeedNoNewFeatureLevel(t *testing.T) {
	t.Parallel()
	p, url := startWeb(t, "--hold-level")
	c := p.connect()
	c.run("ZADD b 1 ada")
	c.subscribeToTop("__top@0__:100:b", `{"rank":1,"member":"ada","score":"1"}`)
	openTopStream(t, url, "db=0&key=b", "").expect(`[{"rank":1,"member":{"text":"ada","id":"ada"},"score":"1"}]`)
}

func TestConsoleStreamsAreBoundedAndEndWithThePassword(t *testing.T) {
	t.Parallel()
	const maxStreams = 32
	p, url := startWeb(t)
	var streams []*topStream
	for i := range maxStreams {
		streams = append(streams, openTopStream(t, url, fmt.Sprint("db=0&key=b", i%2), ""))
		streams[i].expect("[]")
	}
	expectContains(t, fetch(t, url+"/api/top?db=0&key=b", http.StatusServiceUnavailable), "32 consoles")
	must(t, streams[0].response.Body.Close())
	eventually(t, "a closed stream frees its place", func() bool {
		streams[0] = openTopStream(t, url, "db=0&key=b0", "")
		return streams[0].next() == "[]"
	})

	c := p.connect()
	c.run("CONFIG SET requirepass sesame; ZADD b0 1 secret")
	for _, stream := range streams {
		stream.expectEnd()
	}
	stream := openTopStream(t, url, "db=0&key=b0", "sesame")
	expectContains(t, stream.next(), "secret")
	c.run("CONFIG SET requirepass sesame; DEL b0")
	stream.expect("[]")
}
