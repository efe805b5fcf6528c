package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"strconv"
	"time"
)

// A shape is a pattern of use that is hard for a leaderboard server. Each shape starts on an empty server.
type shape struct {
	name string
	// The argument million is 1,000,000 at the default --members, and scales with that flag.
	prepare, run func(ctx context.Context, s *server, million int) error
}

// addEach sends one ZADD for each player.
func addEach(score func(id int) int) func(context.Context, *server, int) error {
	return func(ctx context.Context, s *server, million int) error {
		order := func(i int) int { return i * 7919 % million }
		return s.sendPipelined(ctx, million, 200, func(buffer []byte, i int) []byte {
			return playerGenerator{paddedName, func(int) int { return score(i) }}.appendAdd(buffer, boardKey, order(i), order(i)+1)
		})
	}
}

func fillMillions(n int) func(context.Context, *server, int) error {
	return func(ctx context.Context, s *server, million int) error {
		return s.fill(ctx, boardKey, playerGenerator{paddedName, scattered(10 * million)}, 0, n*million)
	}
}

func nothing(context.Context, *server, int) error { return nil }

var shapes = []shape{
	{"1M players on one score", nothing, addEach(func(int) int { return 1 })},
	{"1M scores that only rise", nothing, addEach(func(i int) int { return i })},
	{"1M of 3M players jump to the top", fillMillions(3), addEach(func(int) int { return 1 << 40 })},
	{"trimming 99% of 3M", fillMillions(3), func(ctx context.Context, s *server, million int) error {
		return s.client.ZRemRangeByRank(ctx, boardKey, 0, int64(3*million*99/100-1)).Err()
	}},
	{"1M boards of ten", nothing, func(ctx context.Context, s *server, million int) error {
		return s.sendPipelined(ctx, million, 50, func(buffer []byte, i int) []byte {
			return playerGenerator{paddedName, scattered(100_000)}.appendAdd(buffer, "match:"+strconv.Itoa(i), 10*i, 10*i+10)
		})
	}},
	{"ZUNIONSTORE of seven 1M boards", fillWeek, func(ctx context.Context, s *server, _ int) error {
		return s.client.Do(ctx, "ZUNIONSTORE", "week", 7, "day0", "day1", "day2", "day3", "day4", "day5", "day6").Err()
	}},
	{"ZREVRANGE 0 -1 on 3M, unread", fillMillions(3), listToSlowClient},
	{"ZREVRANGE 0 -1 on 1M, unread", fillMillions(1), listToSlowClient},
}

// fillWeek fills a board for each of seven days. A tenth of each day's players are new.
func fillWeek(ctx context.Context, s *server, million int) (err error) {
	for day := 0; day < 7 && err == nil; day++ {
		from := day * million / 10
		err = s.fill(ctx, fmt.Sprint("day", day), playerGenerator{paddedName, scattered(million + day)}, from, from+million)
	}
	return err
}

// listToSlowClient asks for the whole board, reads one byte of the reply, and stays connected until ctx
// ends.
func listToSlowClient(ctx context.Context, s *server, _ int) error {
	w, err := s.dial(ctx)
	if err == nil {
		_, err = w.Write(appendCommand(nil, "ZREVRANGE", boardKey, "0", "-1", "WITHSCORES"))
	}
	if err == nil {
		_, err = w.Read(make([]byte, 1))
	}
	return err
}

func (b *bench) runShapes(ctx context.Context) (string, error) {
	t := newTable("Shape", "Server", "Seconds", "Another writer's longest wait, ms", "Resident MB after")
	for _, shape := range shapes {
		for _, p := range b.servers {
			log.Printf("%s: %s", shape.name, p.name)
			cells, err := undisturbed(&b.steal, func() ([]string, error) { return b.runShape(ctx, shape, p) })
			if err != nil {
				return "", fmt.Errorf("%s: %w", shape.name, err)
			}
			t.add(append([]string{shape.name, p.name}, cells...)...)
		}
	}
	return t.String(), nil
}

func (b *bench) runShape(ctx context.Context, shape shape, p program) (cells []string, err error) {
	s, err := startServer(ctx, p, b.workDir)
	if err != nil {
		return nil, err
	}
	defer s.discard()
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	million := max(1, b.members/10)
	if err := cmp.Or(shape.prepare(ctx, s, million), s.waitUntilIdle(ctx)); err != nil {
		return nil, s.explain(err)
	}
	var took time.Duration
	wait, err := s.longestWait(ctx, func() error {
		defer func(start time.Time) { took = time.Since(start) }(time.Now())
		return shape.run(ctx, s, million)
	})
	after, errUsage := s.idleUsage(ctx)
	err = cmp.Or(err, errUsage)
	if err != nil {
		return nil, s.explain(err)
	}
	return []string{fmt.Sprintf("%.3f", took.Seconds()), fmt.Sprint(wait.Milliseconds()), formatProcessFigure("%.0f", float64(after.residentBytes)/1e6)}, nil
}
