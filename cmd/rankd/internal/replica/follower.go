// Package replica attaches to Redis or Valkey as a replica, and applies its snapshot and its writes to rankd.
package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rdbload"
)

const (
	leastPause, mostPause = 50 * time.Millisecond, time.Second
	// drainPatience is how long after a signal the import still waits for a server that fails.
	drainPatience = 20 * time.Second
)

var (
	errNeedsSnapshot = errors.New("the import needs a new snapshot")
	errSourceIsEmpty = errors.New("the source has come back empty, so the import keeps its copy")
	errHasDrained    = errors.New("an import into this server has drained, and clients may have written its keys since; " +
		"give --resume if none has, or --replace to delete the keys and start again")
)

// Follower follows one source.
type Follower struct {
	Source *redis.Options
	Nodes  []*redis.Options // of rankd
	Scope  Scope
	// Takes applies the scope's patterns to the name of a key.
	Takes func(key []byte) bool
	// Replaces allows a snapshot to delete keys that no import has written.
	Replaces bool
	// Resumes allows the import to go on after a drain, when clients may have taken the keys over.
	Resumes bool
	// Loader must have its staging keys and level set. Run sets the rest.
	Loader rdbload.Loader
	Log    *slog.Logger
	Meter  Meter

	source *source
	target *target
}

// Run follows until ctx ends. It then applies all that the source has written so far, and returns the last offset.
func (f *Follower) Run(ctx context.Context) (offset int64, err error) {
	outOfTime := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		f.Log.Info("draining; a second signal stops the import at once")
		time.AfterFunc(drainPatience, func() { close(outOfTime) })
	})()
	f.source, f.target = newSource(*f.Source), newTarget(f.Nodes, f.Scope.TargetDB, f.Log, outOfTime)
	f.target.isSharded = f.Loader.IsSharded
	defer f.target.close()
	defer func() { _ = f.source.client.Close() }() // Nothing was written.
	f.Loader.IsLive, f.Loader.Place = true, f.place
	f.Loader.Commit = func(writes []rdbload.Write) error { return f.target.commit(writes, f.target.position) }
	if err := f.target.open(); err != nil {
		return 0, err
	}
	if f.target.position.Phase == drained && !f.Resumes && !f.Replaces {
		return 0, errHasDrained
	}
	if err := f.target.checkRights(f.Loader.NewStagingKey("")); err != nil {
		return 0, err
	}
	stopReporting := f.startReporting()
	err = f.followUntilDrained(ctx, outOfTime)
	stopReporting()
	_, isSourceLost := errors.AsType[linkError](err)
	switch phase := f.target.position.Phase; {
	case err == nil && f.Loader.IsSharded:
		return f.target.position.Offset, errors.Join(f.release(), f.target.removeMarks())
	case err == nil:
		return f.target.position.Offset, f.release()
	case (isSourceLost || errors.Is(err, errSourceIsEmpty)) && phase == following:
		// This copy may be all that is left of the source, so it is made usable.
		return 0, errors.Join(fmt.Errorf("%w; rankd has its writes up to offset %d, and may lack later ones", err, f.target.position.Offset), f.release())
	case phase == following || phase == loading:
		return 0, fmt.Errorf("%w (the copy is unfinished and its keys do not expire; run the import again, or delete the key %s first to start over)", err, PositionKey)
	}
	return 0, err
}

func (f *Follower) place(db int, key []byte) (targetDB int, isTaken bool) {
	targetDB, isTaken = f.Scope.place(db)
	return targetDB, isTaken && f.Takes(key)
}

func (f *Follower) followUntilDrained(ctx context.Context, outOfTime <-chan struct{}) error {
	// An import that was killed may have left a transaction in flight, which can apply after this one has read the position.
	hasReread := false
	for pause := leastPause; ; pause = min(2*pause, mostPause) {
		err := f.runSession(ctx)
		if errors.Is(err, errForeignPosition) && f.target.position.Writer != f.target.writer && !hasReread {
			hasReread = true
			if err := f.target.open(); err != nil {
				return err
			}
			continue
		}
		if errors.Is(err, errNeedsSnapshot) {
			continue
		}
		if _, isLink := errors.AsType[linkError](err); !isLink {
			return err
		}
		err = fmt.Errorf("the source at %s: %w", f.Source.Addr, err)
		if phase := f.target.position.Phase; phase == "" || phase == drained { // The address is probably wrong.
			return err
		}
		f.Log.Warn("the source failed, and the import will try again", "error", err)
		select {
		case <-outOfTime:
			return err
		case <-time.After(pause):
		}
	}
}

// startReporting logs the lag every second in which the import has moved or is behind.
func (f *Follower) startReporting() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		var last progress
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if p := f.Meter.read(); p.isFollowing && p != last {
				f.Log.Info("following", "lag_ms", p.lag.Milliseconds(), "behind_bytes", p.received-p.applied, "offset", p.applied)
				last = p
			}
		}
	}()
	return stop
}
