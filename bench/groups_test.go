package main

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/redcon"
)

func TestEachRouteGetsItsOwnBoardsAndNoOther(t *testing.T) {
	var mu sync.Mutex
	w := workload{command: []string{"ZREVRANK", randomBoard, randomMember}, pipeline: 32, connections: masterCount, keyspace: 5, names: numberedNames}
	var drawn [masterCount]map[string]bool
	for i := range masterCount {
		drawn[i] = map[string]bool{}
		w.routes = append(w.routes, route{boards: boardsAt(i), port: serveOnLoopback(t, func(conn redcon.Conn, command redcon.Command) {
			mu.Lock()
			defer mu.Unlock()
			drawn[i][string(command.Args[1])] = true
			conn.WriteInt(0)
		})})
	}
	if _, err := generate(t.Context(), "", w, w.inFlight(), 1); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	for i, boards := range drawn {
		keys := slices.Collect(maps.Keys(boards))
		if len(keys) < boardsPerMaster/2 || slices.ContainsFunc(keys, func(key string) bool { return firstMasterOf(key) != i }) {
			t.Errorf("master %d got %v", i, keys)
		}
	}
}

func TestSteadyWriterCountsEachWriteOnceThroughRefusals(t *testing.T) {
	var mu sync.Mutex
	scores, calls, arrived := map[string]int32{}, 0, make(chan struct{})
	apply := func(conn redcon.Conn, command redcon.Command) {
		increment, _ := strconv.Atoi(string(command.Args[2]))
		scores[string(command.Args[3])] += int32(increment)
		conn.WriteBulkString("1")
	}
	noteArrival := sync.OnceFunc(func() { close(arrived) })
	target := serveOnLoopback(t, func(conn redcon.Conn, command redcon.Command) {
		mu.Lock()
		defer mu.Unlock()
		apply(conn, command)
		noteArrival()
	})
	source := serveOnLoopback(t, func(conn redcon.Conn, command redcon.Command) {
		mu.Lock()
		defer mu.Unlock()
		switch calls++; {
		case calls < 50:
			apply(conn, command)
		case calls < 100:
			conn.WriteError("TRYAGAIN the slot is moving")
		default:
			conn.WriteError("MOVED 1 " + loopback + ":" + target)
		}
	})
	b := board{names: numberedNames, arrivals: []player{{id: 0}, {id: 1}, {id: 2}}}
	_, err := writeSteadily(t.Context(), oneAddress(loopback+":"+source), b, func() error {
		select {
		case <-arrived:
			return nil
		case <-time.After(time.Minute):
			return errors.New("no write reached the target")
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	for _, p := range b.arrivals {
		if got := scores[b.member(p)]; got != p.score || got == 0 {
			t.Errorf("the servers have %d for %s, and the writer expects %d", got, b.member(p), p.score)
		}
	}
}
