package tool

// This file has `rankd backup --follow`, and the restore from its folder.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/archive"
	"rankd/engine"
	"rankd/engine/handover"
)

func archiveFlags() []cli.Flag {
	atLeastASecond := func(d time.Duration) error {
		if d < time.Second {
			return errors.New("it must be at least 1s")
		}
		return nil
	}
	return []cli.Flag{
		&cli.StringFlag{Name: "follow", Usage: "keep backups and the log after them in this `folder`, until a signal; --addr may then list several nodes"},
		&cli.DurationFlag{Name: "base-every", Value: 6 * time.Hour, Usage: "with --follow, the `time` between two full backups", Validator: atLeastASecond},
		&cli.DurationFlag{Name: "keep", Value: 7 * 24 * time.Hour, Usage: "with --follow, the `time` that a restore can go back", Validator: atLeastASecond},
		metricsFlag(),
	}
}

func keepArchive(ctx context.Context, command *cli.Command) error {
	if command.String("follow") == "-" {
		return errors.New("--follow needs a folder, and cannot write to a pipe")
	}
	nodes, err := nodesToFollow(command)
	if err != nil {
		return err
	}
	follower := &archive.Follower{
		Dir: command.String("follow"), Nodes: nodes, BaseInterval: command.Duration("base-every"), Keep: command.Duration("keep"),
		WriteBase: writeBase, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}
	return runWithMetrics(ctx, command, follower.Meter.Handler(), follower.Run)
}

// writeBase has a client of its own, because saving a snapshot may take far longer than a read of the log.
func writeBase(ctx context.Context, node *redis.Options, group string, destination io.Writer) (index uint64, err error) {
	client, err := dial(ctx, sameLogin(node))
	if err != nil {
		return 0, err
	}
	defer func() { _ = client.Close() }() // Every reply has arrived.
	err = withSnapshot(ctx, client, group, false, func(snapshot *snapshotReader) (err error) {
		index, err = snapshot.conn.Do(ctx, "SNAPSHOT", "INDEX").Uint64()
		if err != nil {
			return err
		}
		return encodeBackup(destination, snapshot)
	})
	return index, err
}

func parseUntil(command *cli.Command) (until time.Time, err error) {
	if !command.IsSet("until") {
		return time.Time{}, nil
	}
	text := command.String("until")
	if milliseconds, err := strconv.ParseUint(text, 10, 63); err == nil {
		return time.UnixMilli(int64(milliseconds)), nil
	}
	until, err = time.Parse(time.RFC3339, text)
	if err != nil || until.IsZero() {
		return until, fmt.Errorf("--until %q: give a time with its zone, such as 2026-05-04T13:20:00Z or 2026-05-04T15:20:00+02:00, or Unix milliseconds", text)
	}
	return until.Truncate(time.Millisecond), nil
}

// readArchive replays the log onto a base in memory, and passes the result on.
func readArchive(ctx context.Context, command *cli.Command, to restoreTarget) (isSingle bool, err error) {
	root := command.Args().First()
	until, errUntil := parseUntil(command)
	others, err := archive.OtherDirs(root)
	if err := cmp.Or(errUntil, err); err != nil {
		return false, err
	}
	data := engine.New()
	defer data.Close()
	first := &archivedGroup{dir: root}
	first.moment, err = replayArchive(ctx, root, until, nil, data)
	if err == nil && data.Slots() == nil {
		if err := streamSnapshot(data, func(snapshot io.Reader) error { return to.single(interruptible(ctx, snapshot)) }); err != nil {
			return true, err
		}
		fmt.Printf("The data is as of %s.\n", archive.FormatTime(first.moment))
		return true, nil
	}
	if err == nil {
		err = first.describe(ctx, until, data)
	}
	data.Close()
	survey := &archiveSurvey{until: until, failures: map[string]error{}}
	if err != nil {
		survey.failures[root] = err
	} else {
		survey.found = append(survey.found, first)
	}
	survey.add(ctx, others)
	saved, err := survey.finish(ctx, root, command.Bool("rejoin"))
	if err != nil {
		return false, err
	}
	return false, to.groups(saved)
}

var errCaughtUp = errors.New("the replay has gone far enough")

// replayArchive fills an engine with the data of one archive, and returns the moment that the data is as of.
// It goes on past until for as long as the slot table lacks any of the awaited claims.
func replayArchive(ctx context.Context, dir string, until time.Time, awaited handover.Claims, data *engine.Engine) (time.Time, error) {
	plan, err := archive.NewPlan(dir, until)
	if err != nil {
		return until, err
	}
	// A first pass finds a gap or damage before the long part starts.
	var logBytes int64
	if _, err := plan.Replay(func(entry []byte) error { logBytes += int64(len(entry)); return context.Cause(ctx) }); err != nil {
		return until, err
	}
	if err := readBackup(ctx, plan.BasePath(), data.Restore); err != nil {
		return until, err
	}
	if awaited != nil {
		plan = plan.ToEnd()
	}
	bar, latest := newProgress("replaying the log", logBytes, true), until
	moment, err := plan.Replay(func(entry []byte) error {
		if at := time.UnixMilli(int64(engine.EntryTime(entry))); awaited != nil && at.After(until) {
			if table := data.Slots(); table != nil && slices.Equal(table.Claims.Merge(awaited), table.Claims) {
				return errCaughtUp
			}
			latest = at
		}
		_, _ = bar.Write(entry) // The bar only counts the bytes.
		return errors.Join(context.Cause(ctx), data.Replay(entry))
	})
	clearProgress(bar)
	if errors.Is(err, errCaughtUp) || err == nil && awaited != nil {
		moment = latest
	} else if err != nil {
		return until, err
	}
	// The leader logs an expiry or a reset a little after it is due, but no client sees that delay.
	tick := &engine.Batch{Time: int(moment.UnixMilli())}
	data.Prepare(tick, func() {})
	data.Apply(tick)
	return moment, nil
}

func streamSnapshot(data *engine.Engine, read func(io.Reader) error) error {
	snapshot := data.Snapshot()
	defer snapshot.Close()
	out, in := io.Pipe()
	saved := make(chan struct{})
	go func() {
		defer close(saved)
		in.CloseWithError(snapshot.Save(in))
	}()
	err := read(out)
	out.CloseWithError(err)
	<-saved
	return err
}
