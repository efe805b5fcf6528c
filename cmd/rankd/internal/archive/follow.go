package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/reconnect"
	"rankd/cmd/rankd/internal/rights"
	"rankd/raftfsm"
)

const (
	// pollPause is about how much of the log is lost together with the cluster.
	pollPause = 100 * time.Millisecond
	// A page without entries only proves that nothing happened, so an idle server gets one stored at this interval.
	idleInterval = time.Second
	// baseRetryPause is long, because each try makes the server save a snapshot.
	baseRetryPause = 10 * time.Second
	// If the leader's clock goes back by more than this, a new base keeps later restores clear of the wrong times.
	maxClockSkew = time.Minute
)

// Follower keeps an archive up to date.
type Follower struct {
	Dir   string
	Nodes []*redis.Options
	// BaseInterval is the time between two bases, and Keep is how far back a restore must be able to go.
	BaseInterval, Keep time.Duration
	// WriteBase writes a backup, and returns the index of its last log entry.
	WriteBase func(ctx context.Context, node *redis.Options, group string, destination io.Writer) (index uint64, err error)
	Log       *slog.Logger
	Meter     Meter

	group        string    // is empty without sharding
	archive      *writer   // is nil from a failed write until the next try
	storedAt     time.Time // is the time of the last stored page
	wentBack     bool      // is set from a step back of the clock until the next base
	base         *download // is nil unless a base is being taken
	gapReplies   int       // counts the LOGGAP replies since the last page
	nextBaseTry  time.Time
	pruneFailure string // is the last such error, which is logged only once
}

// download is a base on its way. The log is copied meanwhile, because the server keeps little of it.
type download struct {
	cancel context.CancelFunc
	done   chan struct{} // is closed once the following fields are set
	index  uint64
	err    error
}

func (d *download) isDone() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// followLog keeps the archive of one cluster or group. It returns nil when ctx ends.
func (f *Follower) followLog(ctx context.Context) (err error) {
	f.archive, err = openWriter(f.Dir, f.Log)
	if err != nil {
		return err
	}
	defer f.closeArchive()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	err = reconnect.Run(ctx, f.Nodes, f.Log, func(client *redis.Client) (progressed bool, err error) {
		defer f.dropDownload()
		if f.archive == nil {
			if f.archive, err = openWriter(f.Dir, f.Log); err != nil {
				return false, err
			}
		}
		for {
			isCurrent, err := f.copyPage(ctx, client)
			if redis.HasErrorPrefix(err, "SHARDED") {
				stop(errSharded)
			}
			if err != nil {
				return progressed, err
			}
			if !progressed {
				f.Log.Info("following the log", "node", client.Options().Addr)
			}
			progressed = true
			if isCurrent {
				time.Sleep(pollPause)
			}
		}
	})
	if errors.Is(context.Cause(ctx), errSharded) {
		return errSharded
	}
	return err
}

func (f *Follower) closeArchive() {
	if f.archive != nil {
		f.dropDownload()
		f.archive.close()
		f.archive = nil
	}
}

func (f *Follower) copyPage(ctx context.Context, client *redis.Client) (isCurrent bool, err error) {
	// Only a page that is read after the download proves that the base is of this history, and gives it a time.
	hasBase := f.base != nil && f.base.isDone()
	page, err := readPage(ctx, client, f.group, cmp.Or(f.archive.cursor, "$"))
	if redis.HasErrorPrefix(err, "LOGGAP") {
		f.gapReplies++
	}
	// Another node may still have the entries, so each gets a try first.
	if f.gapReplies >= len(f.Nodes) {
		f.gapReplies = 0
		f.Log.Error("the archive gets a gap and a new base", "error", err)
		f.Meter.gaps.Add(1)
		f.dropDownload()
		f.archive.startRun()
		return true, nil
	} else if err != nil {
		return false, reconnect.Explain(client, err)
	}
	f.gapReplies = 0
	now := time.UnixMilli(int64(page.Time))
	if f.storedAt.Sub(now) > maxClockSkew {
		f.dropDownload()
		f.wentBack, hasBase = true, false
	}
	f.prune(now) // This comes first, because it may be what cures a full disk.
	if len(page.Entries) > 0 || hasBase || f.archive.segment == nil || now.Sub(f.storedAt).Abs() >= idleInterval {
		if err := cmp.Or(f.archive.append(page), f.archive.checkPresent()); err != nil {
			f.closeArchive() // The next try goes on from what the folder really holds.
			return false, err
		}
		f.storedAt = now
	}
	if hasBase && rights.IsRefusal(f.base.err) {
		return false, reconnect.Explain(client, f.base.err)
	}
	if hasBase && (f.base.err != nil || page.Last >= f.base.index) {
		f.finishBase(now.Add(-time.Millisecond)) // The page proves the log complete only before its own time.
	}
	newest, found := f.archive.newest(func(base file) bool { return base.isBase() && base.run == f.archive.run })
	if found && page.IsCurrent {
		f.Meter.noteCurrent(now.Sub(newest.time))
	}
	isDue := !found || f.wentBack || now.Sub(newest.time) >= f.BaseInterval || newest.time.Sub(now) > maxClockSkew
	if isDue && f.base == nil && time.Now().After(f.nextBaseTry) {
		f.startBase(ctx, client)
	}
	return page.IsCurrent, nil
}

func readPage(ctx context.Context, client *redis.Client, group, cursor string) (page raftfsm.LogPage, err error) {
	const headerItems = 5
	args := []any{"SNAPSHOT", "LOG", cursor}
	if group != "" {
		args = append(args, "GROUP", group)
	}
	items, err := client.Do(ctx, args...).Slice()
	if err != nil {
		return page, err
	}
	if len(items) < headerItems || (len(items)-headerItems)%2 != 0 {
		return page, fmt.Errorf("SNAPSHOT LOG gave %d items", len(items))
	}
	number := func(i int) uint64 { n, _ := items[i].(int64); return uint64(n) }
	text := func(i int) string { s, _ := items[i].(string); return s }
	page = raftfsm.LogPage{Cursor: text(0), After: number(1), Last: number(2), Time: int(number(3)), IsCurrent: number(4) == 1}
	for i := headerItems; i < len(items); i += 2 {
		page.Entries = append(page.Entries, raftfsm.LogEntry{Index: number(i), Data: []byte(text(i + 1))})
	}
	return page, nil
}

// prune goes by the earlier of two clocks, so that one wrong clock cannot empty the archive.
func (f *Follower) prune(leaderTime time.Time) {
	now := time.UnixMilli(min(leaderTime.UnixMilli(), time.Now().UnixMilli()))
	removed, err := f.archive.prune(now.Add(-f.Keep))
	if removed > 0 {
		f.Log.Info("removed old files", "count", removed)
	}
	if err != nil && err.Error() != f.pruneFailure {
		f.pruneFailure = err.Error()
		f.Log.Error("cannot remove an old file", "error", err)
	}
}

func (f *Follower) startBase(ctx context.Context, client *redis.Client) {
	f.archive.endSegment() // The log before the base can then be pruned with the previous base.
	d, path := &download{done: make(chan struct{})}, f.archive.unfinishedBasePath()
	ctx, d.cancel = context.WithCancel(ctx)
	f.base = d
	go func() {
		defer close(d.done)
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err == nil {
			d.index, err = f.WriteBase(ctx, client.Options(), f.group, out)
			err = cmp.Or(err, out.Sync(), out.Close())
		}
		d.err = err
	}()
}

func (f *Follower) finishBase(now time.Time) {
	defer f.dropDownload()
	var base file
	err := f.base.err
	if err == nil {
		base, err = f.archive.addBase(f.base.index, now)
	}
	if err != nil {
		f.Log.Error("no base was taken; trying again", "error", err, "pause", baseRetryPause)
		f.nextBaseTry = time.Now().Add(baseRetryPause)
		return
	}
	f.wentBack = false
	f.Log.Info("took a base", "file", base.name())
}

func (f *Follower) dropDownload() {
	if f.base == nil {
		return
	}
	f.base.cancel()
	<-f.base.done
	f.base = nil
	_ = os.Remove(f.archive.unfinishedBasePath()) // The file is gone if it has become a base.
}
