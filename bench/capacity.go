package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
	"time"
)

var capacityNames = []struct {
	title      string
	appendName func(text []byte, id int) []byte
}{
	{"numbered", paddedName},
	{"UUID", uuidName},
	{"text, 16 bytes", textName(16)},
	{"text, 40 bytes", textName(40)},
}

// runCapacity grows one board for each kind of name, and measures it at a tenth of --members and at --members.
func (b *bench) runCapacity(ctx context.Context) (string, error) {
	if !hasProcessFigures {
		return "Left out: resident memory comes from Linux's /proc.", nil
	}
	t := newTable("Names", "Players", "Data, MB", "Resident, MB", "Snapshot, MB", "Restart, s", "Long log, MB", "Folder with it, MB", "Restart with it, s")
	for _, names := range capacityNames {
		s, err := startServer(ctx, b.servers[0], b.workDir)
		if err != nil {
			return "", err
		}
		r := capacityRun{scaleRun: scaleRun{bench: b, server: s}, appendName: names.appendName}
		for _, size := range []int{max(1, b.members/10), b.members} {
			log.Printf("%s players: %s", withCommas(size), names.title)
			cells, err := r.measure(ctx, size)
			if err != nil {
				defer s.discard()
				return "", s.explain(err)
			}
			t.add(append([]string{names.title, withCommas(size)}, cells...)...)
		}
		s.discard()
	}
	return t.String(), nil
}

type capacityRun struct {
	scaleRun
	appendName func(text []byte, id int) []byte
}

// measure grows the board to size, and returns the figures of its row.
func (r *capacityRun) measure(ctx context.Context, size int) (cells []string, err error) {
	if err := r.fill(ctx, boardKey, playerGenerator{r.appendName, scattered(size)}, r.size, size); err != nil {
		return nil, err
	}
	r.size = size
	used, err := r.idleUsage(ctx)
	if err := cmp.Or(err, r.client.Save(ctx).Err()); err != nil {
		return nil, err
	}
	dataBytes, snapshotBytes := r.number(ctx, "memory", "used_memory"), r.number(ctx, "persistence", "snapshot_bytes")
	r.kill()
	fromSnapshot, err := r.timeStart(ctx)
	if err != nil {
		return nil, err
	}
	megabytes := func(sizeBytes float64) string { return withCommas(int(sizeBytes/1e6 + 0.5)) }
	cells = []string{megabytes(dataBytes), megabytes(float64(used.residentBytes)), megabytes(snapshotBytes), fmt.Sprintf("%.1f", fromSnapshot.Seconds())}

	before := r.snapshotFiles()
	logBytes, err := r.killWithLongLog(ctx)
	if err != nil {
		return nil, err
	}
	folderBytes, wasInTime := r.diskBytes("*"), slices.Equal(r.snapshotFiles(), before)
	withLog, err := r.timeStart(ctx)
	if !wasInTime { // The snapshot of a tiny board can end before the kill, and then there is no log to replay.
		return append(cells, notMeasured, notMeasured, notMeasured), err
	}
	return append(cells, megabytes(logBytes), megabytes(folderBytes), fmt.Sprintf("%.1f", withLog.Seconds())), err
}

func (r *capacityRun) snapshotFiles() []string {
	files, _ := fs.Glob(os.DirFS(r.dataDir), "snapshots/*.snapshot") // The pattern is valid.
	return files
}

func (r *capacityRun) timeStart(ctx context.Context) (time.Duration, error) {
	started := time.Now()
	if err := r.launch(ctx); err != nil {
		return 0, err
	}
	err := r.waitUntilServing(ctx)
	took := time.Since(started)
	return took, cmp.Or(err, r.expectSize(ctx))
}

// killWithLongLog changes scores until the server starts a snapshot by itself, and kills the server at once. It returns
// the size of the log.
func (r *capacityRun) killWithLongLog(ctx context.Context) (logBytes float64, err error) {
	saves := r.number(ctx, "persistence", "rdb_saves")
	writing, stopWriting := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() {
		var err error
		for pass := 1; err == nil; pass++ {
			score := func(id int) int { return scattered(r.size)(pass*r.size + id) }
			err = r.fill(writing, boardKey, playerGenerator{r.appendName, score}, 0, r.size)
		}
		stopped <- err
	}()
	err = r.poll(ctx, idleTimeout, func() error {
		if len(stopped) == 0 && r.info(ctx, "persistence", "rdb_bgsave_in_progress") != "1" && r.number(ctx, "persistence", "rdb_saves") == saves {
			return errors.New("no snapshot has started")
		}
		return nil
	})
	logBytes = r.number(ctx, "persistence", "log_bytes")
	failedEarly := len(stopped) > 0
	stopWriting()
	r.kill()
	if errWriting := <-stopped; failedEarly {
		return 0, errWriting
	}
	return logBytes, err
}
