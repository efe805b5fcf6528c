package main

import (
	"bytes"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/redcon"
)

func TestRepliesAreCountedInAnyPieces(t *testing.T) {
	const replies = ":12\r\n$-1\r\n*2\r\n$0\r\n\r\n*1\r\n+OK\r\n*-1\r\n$4\r\n-\r\n$\r\n"
	for pieceLen := 1; pieceLen <= len(replies); pieceLen++ {
		scanner := replyScanner{valuesLeft: 5}
		for from := 0; from < len(replies); from += pieceLen {
			to := min(from+pieceLen, len(replies))
			if done, err := scanner.scan([]byte(replies[from:to])); err != nil || done != (to == len(replies)) {
				t.Fatalf("in pieces of %d, after %d bytes: done is %t, error %v", pieceLen, to, done, err)
			}
		}
	}
}

// serveOnLoopback answers every command with handle until the test ends, and returns its port.
func serveOnLoopback(t *testing.T, handle func(redcon.Conn, redcon.Command)) string {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = redcon.Serve(listener, handle, nil, nil) }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func TestGeneratorDrawsEveryNameOfTheBoardAndNoOther(t *testing.T) {
	const members, requests = 10, 1200
	var mu sync.Mutex
	drawn := map[string]int{}
	port := serveOnLoopback(t, func(conn redcon.Conn, command redcon.Command) {
		mu.Lock()
		defer mu.Unlock()
		drawn[string(command.Args[3])]++
		conn.WriteBulk(command.Args[2])
	})
	w := workload{command: raiseScore, pipeline: 4, connections: 3, keyspace: members, names: uuidNames}
	if _, err := generate(t.Context(), port, w, requests, 1); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	total := 0
	for id := range members {
		total += drawn[uuidNames.of(id)]
	}
	if total != requests || len(drawn) != members {
		t.Errorf("the server got %v", drawn)
	}
}

func TestGeneratorStopsAtAnErrorReply(t *testing.T) {
	port := serveOnLoopback(t, func(conn redcon.Conn, _ redcon.Command) { conn.WriteError("ERR refused") })
	w := workload{command: readTop, pipeline: 1, connections: 1, names: uuidNames}
	if _, err := generate(t.Context(), port, w, 10, 1); err == nil || !strings.Contains(err.Error(), "ERR refused") {
		t.Errorf("got %v", err)
	}
}

func TestTiedPlayersAreExpectedInTheOrderOfTheirNames(t *testing.T) {
	for _, names := range nameKinds {
		b := newBoard(names, 1000, 1)
		for i := 1; i < len(b.bestFirst); i++ {
			if above, below := b.member(b.bestFirst[i-1]), b.member(b.bestFirst[i]); above <= below || len(above) != len(below) {
				t.Fatalf("%s is above %s", above, below)
			}
		}
	}
}

func TestUUIDsHaveVersion4(t *testing.T) {
	valid := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	for id := range 100 {
		if name := uuidName(nil, id); !valid.Match(name) || bytes.Equal(name, uuidName(nil, id+1)) {
			t.Fatalf("player %d is named %s", id, name)
		}
	}
}
