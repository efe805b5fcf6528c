package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"rankd/engine/slot"
)

const (
	// settleTime is how long the load runs before the move, and again after it.
	settleTime     = time.Second
	memoryInterval = 5 * time.Millisecond
	// moveTimeout is twice what rankd may take. Redis can need many minutes when it syncs every write.
	moveTimeout = time.Minute
)

var errMoveTooSlow = fmt.Errorf("not done after %.0f s", moveTimeout.Seconds())

// A moveRun is one move of a board under load.
type moveRun struct {
	*installation
	board          board
	source, target moveSide

	took    time.Duration // until the target serves the board
	written writerResult
}

// A moveSide is the source or the target of a move.
type moveSide struct {
	*server
	master int
	// longestWait is that of the writes to another board of this master.
	longestWait time.Duration
	// boardBytes is the size of the board here, by the server's own count.
	boardBytes int
	// startBytes and peakBytes are resident memory.
	startBytes, peakBytes int64
}

func (g gameRun) compareMoves(ctx context.Context) error {
	for _, in := range g.installations() {
		m, err := undisturbed(&g.steal, func() (*moveRun, error) { return g.moveBoard(ctx, in) })
		title := fmt.Sprintf("%s: moving a board of %s", in.name, withCommas(g.members))
		if _, isRankd := in.kind.(rankdGroups); !isRankd && errors.Is(err, errMoveTooSlow) {
			g.note(title, errMoveTooSlow.Error())
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		g.note(title, fmt.Sprintf("%.1f s, under %s writes/s", m.took.Seconds(), formatRate(m.written.perSecond)))
		g.note(in.name+": longest wait of its writes", formatMillis(m.written.longestWait))
		g.note(in.name+": longest wait of other boards' writes",
			formatMillis(m.source.longestWait)+" on the source, "+formatMillis(m.target.longestWait)+" on the target")
		g.note(in.name+": read back from the target", fmt.Sprintf("every score is right after %s writes", withCommas(m.written.writes)))
		share := func(extraBytes int64) string {
			return formatProcessFigure("%+.1f%%", 100*float64(extraBytes)/float64(m.source.boardBytes))
		}
		g.note(fmt.Sprintf("%s: peak memory beyond the board's %.0f MB", in.name, float64(m.source.boardBytes)/1e6),
			share(m.source.peakBytes-m.source.startBytes)+" on the source, "+
				share(m.target.peakBytes-m.target.startBytes-int64(m.target.boardBytes))+" on the target")
	}
	return nil
}

func formatMillis(d time.Duration) string { return fmt.Sprintf("%.0f ms", d.Seconds()*1000) }

// moveBoard starts new servers, so that no memory which earlier work has freed can hide what the move takes.
func (g gameRun) moveBoard(ctx context.Context, in *installation) (*moveRun, error) {
	defer in.discard()
	if err := in.start(ctx, g.workDir); err != nil {
		return nil, err
	}
	from := firstMasterOf(boardKey)
	to := (from + 1) % masterCount
	players := playerGenerator{g.names.appendName, scattered(g.members)}
	m := &moveRun{
		installation: in, board: boardOf(g.names, g.members, players.score),
		source: moveSide{server: in.clusterPorts[from], master: from}, target: moveSide{server: in.clusterPorts[to], master: to},
	}
	log.Printf("%s: loading %s members", in.name, withCommas(g.members))
	if err := m.source.weighBoard(ctx, func() error { return m.source.fill(ctx, boardKey, players, 0, g.members) }); err != nil {
		return nil, m.source.explain(err)
	}
	log.Printf("%s: moving them", in.name)
	if err := m.target.weighBoard(ctx, func() error { return m.moveUnderLoad(ctx) }); err != nil {
		return nil, m.source.explain(err)
	}
	if err := cmp.Or(m.board.verifySize(ctx, m.target.client), m.board.verifyScores(ctx, m.target.client)); err != nil {
		return nil, m.target.explain(fmt.Errorf("after the move: %w", err))
	}
	return m, nil
}

// weighBoard calls a function that brings the board to this side.
func (s *moveSide) weighBoard(ctx context.Context, bring func() error) error {
	before, err := s.datasetBytes(ctx)
	if err != nil {
		return err
	}
	if err := bring(); err != nil {
		return err
	}
	if err := s.waitUntilIdle(ctx); err != nil {
		return err
	}
	after, err := s.datasetBytes(ctx)
	s.boardBytes = after - before
	return err
}

func (m *moveRun) moveUnderLoad(ctx context.Context) (err error) {
	m.written, err = writeSteadily(ctx, oneAddress(m.source.address()), m.board, func() error {
		return m.source.probe(ctx, func() error {
			return m.target.probe(ctx, func() error {
				time.Sleep(settleTime)
				return m.watchMemory(func() error { return m.move(ctx) })
			})
		})
	})
	return err
}

// probe writes to a board that stays on this side, while it calls work.
func (s *moveSide) probe(ctx context.Context, work func() error) (err error) {
	s.longestWait, err = s.longestWaitOf(ctx, []string{"ZINCRBY", boardsAt(s.master)[0], "1", probeKey}, work)
	return err
}

func (m *moveRun) watchMemory(work func() error) error {
	sides := []*moveSide{&m.source, &m.target}
	for _, s := range sides {
		s.startBytes = sampleResident(s.process.Pid)
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		for _, s := range sides {
			s.peakBytes = max(s.peakBytes, sampleResident(s.process.Pid))
		}
		select {
		case err := <-done:
			return err
		case <-time.After(memoryInterval):
		}
	}
}

// move returns only once the source has let go of the board, because freeing it may delay writes too.
func (m *moveRun) move(ctx context.Context) error {
	n, started := slot.Of([]byte(boardKey)), time.Now()
	if err := m.kind.startMove(ctx, m.installation, n, n, m.target.master); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, moveTimeout, errMoveTooSlow)
	defer cancel()
	if err := m.target.awaitServed(limited, boardKey); err != nil {
		return errors.Join(context.Cause(limited), err, m.kind.checkNoMove(ctx, m.installation))
	}
	m.took = time.Since(started)
	err := m.awaitNoMove(ctx)
	time.Sleep(settleTime)
	return err
}
