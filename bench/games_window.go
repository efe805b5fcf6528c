package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"
)

const windowPeriods = 7

// A windowBoard says who played when. The regulars double with each period, so the rotations of the load
// rebuild mostly small boards, and yet half of the regulars have points in several periods. Each period also has
// visitors, who play only then and leave the board with that period. Their ids follow those of the regulars.
type windowBoard struct {
	regulars, visitorsPerPeriod int
}

func newWindowBoard(members int) windowBoard {
	visitors := members / 100
	return windowBoard{regulars: members - windowPeriods*visitors, visitorsPerPeriod: visitors}
}

// players returns the ranges of ids that play in a period.
func (w windowBoard) players(period int) [2][2]int {
	firstVisitor := w.regulars + period*w.visitorsPerPeriod
	return [2][2]int{{0, w.regulars >> (windowPeriods - 1 - period)}, {firstVisitor, firstVisitor + w.visitorsPerPeriod}}
}

func windowPoints(id, period int) int { return 1 + drawFor(id*windowPeriods+period)(100_000) }

func (w windowBoard) sizeAfter(turns int) int {
	return w.regulars + (windowPeriods-turns)*w.visitorsPerPeriod
}

func (w windowBoard) sumAfter(turns, id int) (sum int) {
	for period := turns; period < windowPeriods; period++ {
		for _, ids := range w.players(period) {
			if ids[0] <= id && id < ids[1] {
				sum += windowPoints(id, period)
			}
		}
	}
	return sum
}

func (w windowBoard) load(ctx context.Context, s *server, names *nameKind) error {
	err := s.call(ctx, "LB.CREATE", boardKey, "KEEP", "SUM", "WINDOW", strconv.Itoa(windowPeriods)).Err()
	for period := 0; period < windowPeriods && err == nil; period++ {
		if period > 0 {
			err = s.rotate(ctx)
		}
		for _, ids := range w.players(period) {
			err = cmp.Or(err, s.sendEach(ctx, ids[1]-ids[0], func(i int) []string {
				return []string{"ZINCRBY", boardKey, strconv.Itoa(windowPoints(ids[0]+i, period)), names.of(ids[0] + i)}
			}))
		}
	}
	return cmp.Or(err, w.verify(ctx, s, names, 0))
}

// rotate does not use the client library, which takes the null reply of a board without archives for an error.
func (s *server) rotate(ctx context.Context) error {
	return s.sendEach(ctx, 1, func(int) []string { return []string{"LB.ROTATE", boardKey} })
}

func (w windowBoard) verify(ctx context.Context, s *server, names *nameKind, turns int) error {
	err := s.expectMembers(ctx, boardKey, w.sizeAfter(turns))
	for id := 0; id < w.sizeAfter(0) && err == nil; id += max(1, w.sizeAfter(0)/sampledRanks) {
		if sum := w.sumAfter(turns, id); sum > 0 {
			err = s.expectField(ctx, "score", strconv.Itoa(sum), "LB.RANK", boardKey, names.of(id))
		}
	}
	return err
}

func (g gameRun) turnWindow(ctx context.Context) error {
	return g.withRankd(ctx, func(s *server) error {
		w, turns := newWindowBoard(g.members), 0
		if err := w.load(ctx, s, g.names); err != nil {
			return err
		}
		watchTurn := func(turn func() (start time.Time, err error)) (pause, error) {
			turns++
			p, err := s.watchPause(ctx, boardKey, func() (time.Duration, error) {
				defer time.Sleep(quietTime) // The server frees the old rows after the turn.
				start, err := turn()
				return time.Since(start), err
			})
			return p, cmp.Or(err, w.verify(ctx, s, g.names, turns))
		}
		name := fmt.Sprintf("a window of %s turns ", withCommas(g.members))

		byCommand, err := undisturbed(&g.steal, func() (pause, error) {
			return watchTurn(func() (time.Time, error) {
				start := time.Now()
				return start, s.rotate(ctx)
			})
		})
		if err != nil {
			return err
		}
		g.note(name+"by LB.ROTATE", byCommand.String())

		// This turn is never repeated, because it takes minutes and more turns could empty the window.
		onSchedule, err := watchTurn(func() (time.Time, error) { return g.awaitScheduledTurn(ctx, s, windowPeriods+turns) })
		if err == nil {
			g.note(name+"on schedule", onSchedule.String())
		}
		return err
	})
}

// awaitScheduledTurn sets a boundary so far ahead that the server precomputes the turn as it would on a daily schedule.
func (g gameRun) awaitScheduledTurn(ctx context.Context, s *server, nextSeason int) (boundary time.Time, err error) {
	boundary, cron := boundaryAfter(time.Now().Add(20*time.Second + time.Duration(g.members)*10*time.Microsecond))
	if err := s.call(ctx, "LB.ALTER", boardKey, "RESET", cron).Err(); err != nil {
		return boundary, err
	}
	return boundary, cmp.Or(sleepUntil(ctx, boundary), s.poll(ctx, idleTimeout, func() error {
		return s.expectField(ctx, "season", strconv.Itoa(nextSeason), "LB.INFO", boardKey)
	}))
}
