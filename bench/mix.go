package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	mixName        = "mix"
	mixConnections = 50
	// mixRate is low enough for every server to keep up with.
	mixRate = 10_000
)

// mixLatencies sends requests at fixed times, whether or not earlier ones were answered. It times each
// request from when it was due, and returns the latencies in sorted order.
func mixLatencies(ctx context.Context, s *server, names *nameKind, members int, length time.Duration) ([]time.Duration, error) {
	ctx, stop := context.WithTimeout(ctx, length+replyTimeout)
	defer stop()
	latencies := make([]time.Duration, int(length.Seconds()*mixRate)+1)
	conns, failures := make([]*rawConn, mixConnections), make([]error, mixConnections)
	for i := range conns {
		var err error
		conns[i], err = s.dial(ctx)
		if err != nil {
			return nil, err
		}
	}
	start := time.Now()
	due := func(i int) time.Time { return start.Add(time.Duration(i) * time.Second / mixRate) }
	var readers sync.WaitGroup
	for c, w := range conns {
		readers.Go(func() {
			for i := c; i < len(latencies) && failures[c] == nil; i += len(conns) {
				failures[c] = w.skipReply()
				latencies[i] = time.Since(due(i))
			}
		})
	}
	// The seed varies, so that a repeated run moves members again.
	random := rand.New(rand.NewPCG(uint64(start.UnixNano()), 0))
	for i := range latencies {
		time.Sleep(time.Until(due(i)))
		_, _ = conns[i%len(conns)].Write(mixRequest(random, names, members)) // If this fails, the connection's reader reports it.
	}
	readers.Wait()
	slices.Sort(latencies)
	return latencies, cmp.Or(failures...)
}

func mixRequest(random *rand.Rand, names *nameKind, members int) []byte {
	member := names.of(random.IntN(members))
	switch share := random.IntN(10); {
	case share < 5:
		return appendCommand(nil, "ZINCRBY", boardKey, strconv.Itoa(random.IntN(members)), member)
	case share < 9:
		return appendCommand(nil, "ZREVRANK", boardKey, member)
	}
	return appendCommand(nil, readTop...)
}

func mixTable(results []result) string {
	t := newTable("Server", "p50 ms", "p99 ms", "p99.9 ms")
	for _, r := range results {
		cells := []string{r.server}
		for _, share := range []float64{0.5, 0.99, 0.999} {
			cells = append(cells, fmt.Sprintf("%.2f", r.mix[int(share*float64(len(r.mix)))].Seconds()*1000))
		}
		t.add(cells...)
	}
	return fmt.Sprintf("50%% ZINCRBY, 40%% ZREVRANK and 10%% top 100, arriving at %s a second:\n\n%s", withCommas(mixRate), t)
}
