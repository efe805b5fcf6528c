package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const leagueMembers = 30

// leagues are many small boards on one server. One player, the cheater, is on all of them.
type leagues struct {
	*server
	count   int
	cheater string
}

func leagueKey(i int) string { return "league:" + strconv.Itoa(i) }

func (g gameRun) changeManyBoards(ctx context.Context) error {
	type pauses struct{ ban, unban, reset pause }
	count := max(1, g.members/100)
	got, err := undisturbed(&g.steal, func() (p pauses, err error) {
		err = g.withRankd(ctx, func(s *server) error {
			l := leagues{server: s, count: count, cheater: g.names.of(count * leagueMembers)}
			err := l.load(ctx, g.names)
			if err == nil {
				p.ban, err = l.watchSweep(ctx, "LB.BAN", leagueMembers-1)
			}
			if err == nil {
				p.unban, err = l.watchSweep(ctx, "LB.UNBAN", leagueMembers)
			}
			if err == nil {
				p.reset, err = l.watchReset(ctx)
			}
			return err
		})
		return p, err
	})
	if err != nil {
		return err
	}
	boards := fmt.Sprintf("%s boards of %d", withCommas(count), leagueMembers)
	g.note("LB.BAN across "+boards, got.ban.String())
	g.note("LB.UNBAN across "+boards, got.unban.String())
	g.note(boards+" reset at once", got.reset.String())
	return nil
}

func (l leagues) load(ctx context.Context, names *nameKind) error {
	players := playerGenerator{names.appendName, scattered(100_000)}
	return cmp.Or(
		l.sendEach(ctx, l.count, func(i int) []string { return []string{"LB.CREATE", leagueKey(i), "ARCHIVE", "1"} }),
		l.sendPipelined(ctx, l.count, 50, func(buffer []byte, i int) []byte {
			return players.appendAdd(buffer, leagueKey(i), i*leagueMembers+1, (i+1)*leagueMembers)
		}),
		l.sendEach(ctx, l.count, func(i int) []string {
			return []string{"LB.SUBMIT", leagueKey(i), l.cheater, strconv.Itoa(players.score(i))}
		}),
		l.verify(ctx, "", leagueMembers))
}

func (l leagues) watchSweep(ctx context.Context, command string, membersAfter int) (pause, error) {
	p, err := l.watchPause(ctx, leagueKey(l.count/2), func() (time.Duration, error) {
		start := time.Now()
		if err := l.call(ctx, command, l.cheater).Err(); err != nil {
			return 0, err
		}
		return l.timeUntilStable(ctx, start)
	})
	return p, cmp.Or(err, l.verify(ctx, "", membersAfter))
}

func (l leagues) watchReset(ctx context.Context) (pause, error) {
	boundary, cron := boundaryAfter(time.Now().Add(3*time.Second + time.Duration(l.count)*250*time.Microsecond))
	if err := l.sendEach(ctx, l.count, func(i int) []string { return []string{"LB.ALTER", leagueKey(i), "RESET", cron} }); err != nil {
		return pause{}, err
	}
	p, err := l.watchPause(ctx, leagueKey(l.count/2), func() (time.Duration, error) {
		if err := sleepUntil(ctx, boundary); err != nil {
			return 0, err
		}
		return l.timeUntilStable(ctx, boundary)
	})
	return p, cmp.Or(err, l.verify(ctx, "", 0), l.verify(ctx, ":season:1", leagueMembers))
}

// verify checks the size of every board, or with a suffix that of its archive. A read brings a board up to
// date, so the background work was complete only if these reads leave the size of the data as it is.
func (l leagues) verify(ctx context.Context, suffix string, members int) error {
	before, errBefore := l.datasetBytes(ctx)
	pipeline, sizes := l.client.Pipeline(), make([]*redis.IntCmd, l.count)
	for i := range sizes {
		sizes[i] = pipeline.ZCard(ctx, leagueKey(i)+suffix)
		if pipeline.Len() == batchMembers || i == l.count-1 {
			if _, err := pipeline.Exec(ctx); err != nil {
				return err
			}
		}
	}
	for _, size := range sizes {
		if size.Val() != int64(members) {
			return fmt.Errorf("got %v, want %d", size, members)
		}
	}
	after, errAfter := l.datasetBytes(ctx)
	if err := cmp.Or(errBefore, errAfter); err != nil || after == before {
		return err
	}
	return fmt.Errorf("the background work was not complete: reading the boards changed the data by %d bytes", after-before)
}
