package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

const (
	maxSinkRows = 1_000_000
	sinkTable   = databaseName + ".rankd_scores"
)

// A mirror is a rankd, a sink and the database that the sink writes to.
type mirror struct {
	source, sink *server
	target       *database
}

func (g gameRun) measureSinkLag(ctx context.Context) error {
	mysqld, err := findMySQL(ctx)
	if err != nil {
		g.note("MySQL sink", fmt.Sprintf("skipped, because it needs MySQL's `mysqld` on PATH (%v)", err))
		return nil
	}
	// The table fits in the first of these buffer pools, and not in the second, which is MySQL's default.
	if err := g.measureSinkLagWith(ctx, mysqld, "1G"); err != nil {
		return err
	}
	return g.measureSinkLagWith(ctx, mysqld, "128M")
}

func (g gameRun) measureSinkLagWith(ctx context.Context, mysqld program, bufferPool string) error {
	target, err := startDatabase(ctx, mysqld, g.workDir, bufferPool)
	if err != nil {
		return err
	}
	defer target.discard()
	writes := increments{g.names, min(g.members, maxSinkRows)}
	return g.withRankd(ctx, func(source *server) error {
		sink, err := newServer(g.rankdAs("the sink"), g.workDir)
		if err := cmp.Or(err, writes.load(ctx, source), source.call(ctx, "ZADD", markerKey, "0", markerMember).Err(), source.call(ctx, "LB.FEED", "ON").Err()); err != nil {
			return err
		}
		if err := sink.launchWith(ctx, []string{"sink", "mysql", "--addr", source.address(), "--dsn", target.dsn()}); err != nil {
			return err
		}
		defer sink.discard()
		if err := g.measureMirror(ctx, mirror{source, sink, target}, writes); err != nil {
			return sink.explain(err)
		}
		return nil
	})
}

func (g gameRun) measureMirror(ctx context.Context, m mirror, writes increments) error {
	start := time.Now()
	if err := m.awaitFirstScan(ctx); err != nil {
		return err
	}
	scanTime := time.Since(start)
	log.Printf("the first scan has ended; writing for %v", lagRunTime)
	stream := &requestStream{request: writes.request}
	got, err := undisturbed(&g.steal, func() (lagRun, error) { return m.measureLag(ctx, stream) })
	if err != nil {
		return err
	}
	if err := m.verifyTable(ctx, writes.members); err != nil {
		return err
	}
	_, version, _ := strings.Cut(m.target.version, "Ver ")
	name := "MySQL sink, buffer pool of " + m.target.bufferPool
	g.note(name+": database", fmt.Sprintf("`%s`, otherwise with default settings", version))
	g.note(fmt.Sprintf("%s: first scan of %s rows", name, withCommas(writes.members)), fmt.Sprintf("%.1f s", scanTime.Seconds()))
	g.note(fmt.Sprintf("%s: lag under %s ZINCRBY a second for %v", name, withCommas(lagRate), lagRunTime),
		fmt.Sprintf("longest %.2f s, median %.2f s, at %s/s reached; the table then equals the board", slices.Max(got.lagSeconds), median(got.lagSeconds), formatRate(got.writesPerSecond)))
	return nil
}

// awaitFirstScan relies on the sink storing no position before its first scan has ended.
func (m mirror) awaitFirstScan(ctx context.Context) error {
	return m.sink.poll(ctx, idleTimeout, func() error {
		var position string
		err := m.target.pool.QueryRowContext(ctx, "SELECT position FROM "+sinkTable+"_cursor").Scan(&position)
		if err == nil && position == "" {
			return errors.New("the first scan has not ended")
		}
		return err
	})
}

// verifyTable does not wait for the sink. The last marker followed all writes, so they must be in the table too.
func (m mirror) verifyTable(ctx context.Context, members int) error {
	board, err := m.source.readBoard(ctx, members)
	if err != nil {
		return err
	}
	rows, err := m.target.pool.QueryContext(ctx, "SELECT member, score FROM "+sinkTable+" WHERE board <> ?", markerKey)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var member string
		var score float64
		if err := rows.Scan(&member, &score); err != nil {
			return err
		}
		if want, exists := board[member]; !exists || score != want {
			return fmt.Errorf("the table gives %s the score %v, which the board does not", member, score)
		}
		delete(board, member)
	}
	if rows.Err() == nil && len(board) > 0 {
		return fmt.Errorf("the table lacks %d of the board's rows", len(board))
	}
	return rows.Err()
}

func (s *server) readBoard(ctx context.Context, members int) (scores map[string]float64, err error) {
	scores = make(map[string]float64, members)
	for from := int64(0); from < int64(members); from += batchMembers {
		page, err := s.client.ZRangeWithScores(ctx, boardKey, from, from+batchMembers-1).Result()
		if err != nil {
			return nil, err
		}
		for _, row := range page {
			scores[fmt.Sprint(row.Member)] = row.Score
		}
	}
	return scores, s.expectMembers(ctx, boardKey, len(scores))
}
