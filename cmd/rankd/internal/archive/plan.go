package archive

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"rankd/engine"
	"rankd/raftfsm"
)

// Plan is the way to the data as of one moment: a base, and the log after it.
type Plan struct {
	catalog *catalog
	base    file
	until   time.Time // is zero for the archive's end
}

// NewPlan picks the newest base before a moment. The zero time stands for the end of the archive.
func NewPlan(dir string, until time.Time) (*Plan, error) {
	c, err := readCatalog(dir)
	if err != nil {
		return nil, err
	}
	base, found := c.newest(file.isBase)
	if !found {
		return nil, fmt.Errorf("%s holds no base; it must be the folder of rankd backup --follow", dir)
	}
	if !until.IsZero() {
		base, found = c.baseAt(until)
	}
	if !found {
		oldest := c.files[slices.IndexFunc(c.files, file.isBase)]
		return nil, fmt.Errorf("the archive starts at %s, which is after %s", FormatTime(oldest.time), FormatTime(until))
	}
	return &Plan{c, base, until}, nil
}

// ToEnd returns a plan that starts from the same base, and goes on to the end of the archive.
func (p *Plan) ToEnd() *Plan { return &Plan{catalog: p.catalog, base: p.base} }

// BasePath names the backup to start from.
func (p *Plan) BasePath() string { return p.catalog.path(p.base) }

// FormatTime writes a moment as `restore --until` takes it.
func FormatTime(moment time.Time) string { return moment.UTC().Format("2006-01-02T15:04:05.000Z") }

var errReached = errors.New("the moment has been reached")

// replay is the state of one pass over the log.
type replay struct {
	*Plan
	apply func(entry []byte) error
	index uint64
	// reached is a moment by which every answered write has been applied.
	reached time.Time
}

// Replay passes apply each log entry from the base up to the moment, and returns the moment that the data is then as of.
// An error of apply is returned as it is.
func (p *Plan) Replay(apply func(entry []byte) error) (time.Time, error) {
	segments := p.catalog.segmentsAfter(p.base)
	if segments == nil {
		return time.Time{}, fmt.Errorf("the archive lacks the log after %s, which can still be restored as a plain backup", p.BasePath())
	}
	var applyErr error
	r := replay{Plan: p, index: p.base.index, apply: func(entry []byte) error { applyErr = apply(entry); return applyErr }}
	for _, segment := range segments {
		err := readSegment(p.catalog.path(segment), func(page raftfsm.LogPage) error { return r.replayPage(segment, page) })
		switch {
		case errors.Is(err, errReached):
			return p.until, nil
		case applyErr != nil:
			return time.Time{}, applyErr
		case err != nil:
			return time.Time{}, fmt.Errorf("%w; %s", err, r.advice())
		}
	}
	return r.reached, r.checkEnd(segments[len(segments)-1])
}

func (r *replay) replayPage(segment file, page raftfsm.LogPage) error {
	if page.After > r.index {
		return fmt.Errorf("the archive lacks the log entries %d to %d, before or in %s", r.index+1, page.After, segment.name())
	}
	for _, entry := range page.Entries {
		if entry.Index <= r.index {
			continue
		}
		if r.reach(engine.EntryTime(entry.Data)) {
			return errReached
		}
		if err := r.apply(entry.Data); err != nil {
			return err
		}
	}
	r.index = max(r.index, page.Last)
	if page.IsCurrent && r.reach(page.Time) {
		return errReached
	}
	return nil
}

// reach notes that all writes before a time have been applied, and reports whether that is enough. The time 0 says nothing.
func (r *replay) reach(milliseconds int) bool {
	if milliseconds == 0 {
		return false
	}
	r.reached = time.UnixMilli(int64(milliseconds) - 1)
	return !r.until.IsZero() && !r.reached.Before(r.until)
}

// checkEnd is for a replay that has come to the end of its run.
func (r *replay) checkEnd(last file) error {
	isLater := func(f file) bool { return f.run != last.run && f.number > last.number }
	nextBase := slices.IndexFunc(r.catalog.files, func(f file) bool { return isLater(f) && f.isBase() })
	switch {
	case nextBase >= 0:
		return fmt.Errorf("the archive has a gap until %s; %s", FormatTime(r.catalog.files[nextBase].time), r.advice())
	case slices.ContainsFunc(r.catalog.files, isLater):
		return fmt.Errorf("the archive has a gap, and no base after it; %s", r.advice())
	case !r.until.IsZero():
		return fmt.Errorf("the archive ends before %s; %s", FormatTime(r.until), r.advice())
	case r.reached.Before(r.base.time):
		return fmt.Errorf("the archive's log ends before the time of its newest base; %s", r.advice())
	}
	return nil
}

func (r *replay) advice() string {
	if r.reached.Before(r.base.time) {
		return fmt.Sprintf("%s can still be restored as a plain backup", r.BasePath())
	}
	return fmt.Sprintf("the last moment before that is --until %s", FormatTime(r.reached))
}
