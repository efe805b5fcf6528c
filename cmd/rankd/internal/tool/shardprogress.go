package tool

import (
	"context"
	"fmt"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/memory"
)

// moveProgress prints lines instead of a bar, so that the log of a long rebalance shows its course too.
type moveProgress struct {
	label   string
	shownAt time.Time
}

func newMoveProgress(label string) *moveProgress { return &moveProgress{label, time.Now()} }

func (p *moveProgress) show(move groups.MoveStatus) {
	const interval = 2 * time.Second
	if move.Step == "" || time.Since(p.shownAt) < interval {
		return
	}
	p.shownAt = time.Now()
	line := fmt.Sprintf("%s: %s", p.label, move.Step)
	if move.TotalBytes > 0 {
		line += fmt.Sprintf(", %s of %s", memory.Format(move.Bytes), memory.Format(move.TotalBytes))
	}
	if move.Failure != "" {
		line += "; " + move.Failure
	}
	fmt.Println(line)
}

// poll paces repeated questions. It starts fast, because most moves take milliseconds.
type poll struct {
	pause   time.Duration
	subject string
	since   time.Time // when the subject last changed
}

func newPoll() *poll { return &poll{pause: 5 * time.Millisecond, since: time.Now()} }

// next pauses. It returns timedOut once the wait has been for one subject for groupPatience.
func (p *poll) next(ctx context.Context, subject string, timedOut error) error {
	const maxPause = 250 * time.Millisecond
	if subject != p.subject {
		p.subject, p.since = subject, time.Now()
	}
	if time.Since(p.since) > groupPatience {
		return timedOut
	}
	p.pause = min(2*p.pause, maxPause)
	groups.Sleep(ctx, p.pause)
	return ctx.Err()
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
