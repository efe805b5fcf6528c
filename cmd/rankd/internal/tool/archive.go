package tool

// This file has `rankd backup --follow`, and the restore from its folder.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/archive"
	"rankd/engine"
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
func writeBase(ctx context.Context, node *redis.Options, destination io.Writer) (index uint64, err error) {
	client, err := dial(ctx, sameLogin(node))
	if err != nil {
		return 0, err
	}
	defer func() { _ = client.Close() }() // Every reply has arrived.
	err = withSnapshot(ctx, client, false, func(snapshot *snapshotReader) (err error) {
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

// readArchive replays the log onto a base in memory, and streams a snapshot of the result to read.
func readArchive(ctx context.Context, command *cli.Command, read func(snapshot io.Reader) error) error {
	until, err := parseUntil(command)
	if err != nil {
		return err
	}
	plan, err := archive.NewPlan(command.Args().First(), until)
	if err != nil {
		return err
	}
	// A first pass finds a gap or damage before the long part starts.
	var logBytes int64
	if _, err := plan.Replay(func(entry []byte) error { logBytes += int64(len(entry)); return context.Cause(ctx) }); err != nil {
		return err
	}
	data := engine.New()
	defer data.Close()
	if err := readBackup(ctx, plan.BasePath(), data.Restore); err != nil {
		return err
	}
	bar := newProgress("replaying the log", logBytes, true)
	moment, err := plan.Replay(func(entry []byte) error {
		_, _ = bar.Write(entry) // The bar only counts the bytes.
		return errors.Join(context.Cause(ctx), data.Replay(entry))
	})
	clearProgress(bar)
	if err != nil {
		return err
	}
	// The leader logs an expiry or a reset a little after it is due, but no client sees that delay.
	tick := &engine.Batch{Time: int(moment.UnixMilli())}
	data.Prepare(tick, func() {})
	data.Apply(tick)
	if err := streamSnapshot(data, func(snapshot io.Reader) error { return read(interruptible(ctx, snapshot)) }); err != nil {
		return err
	}
	fmt.Printf("The data is as of %s.\n", archive.FormatTime(moment))
	return nil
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
