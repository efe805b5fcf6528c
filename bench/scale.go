package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// scaleRun grows one rankd to ten times --members. No peer takes part, because it would not fit in memory
// beside rankd.
type scaleRun struct {
	*bench
	*server
	*table
	size int
}

type scaleStep func(scaleRun, context.Context) error

// scaleSuite runs its steps in order on one new server.
func scaleSuite(steps ...scaleStep) func(*bench, context.Context) (string, error) {
	return func(b *bench, ctx context.Context) (string, error) {
		s, err := startServer(ctx, b.servers[0], b.workDir)
		if err != nil {
			return "", err
		}
		defer s.discard()
		r := scaleRun{bench: b, server: s, table: newTable("Case", "Result"), size: 10 * b.members}
		for _, step := range steps {
			if err := step(r, ctx); err != nil {
				return "", s.explain(err)
			}
		}
		return r.String(), nil
	}
}

func (r scaleRun) note(name, result string) {
	log.Printf("%s: %s", name, result)
	r.add(name, result)
}

func (r scaleRun) noteWait(ctx context.Context, during string, work func() error) error {
	wait, err := r.longestWait(ctx, work)
	r.note("longest wait of a write "+during, fmt.Sprint(wait.Milliseconds(), " ms"))
	return err
}

func (r scaleRun) noteMemory(ctx context.Context, names string) error {
	used, err := r.idleUsage(ctx)
	r.note(fmt.Sprintf("resident memory, %s %s", withCommas(r.size), names),
		fmt.Sprintf("%.1f bytes a member, %.2f GB", float64(used.residentBytes)/float64(r.size), float64(used.residentBytes)/1e9))
	return err
}

// rates measures pipelined writes and reads on the players whose ids are below members.
func (r scaleRun) rates(ctx context.Context, members int) (rates []sample, err error) {
	c := comparison{bench: r.bench, servers: []*server{r.server}}
	results := c.emptyResults()
	for _, w := range []workload{pipelinedIncrements, pipelinedRanks} {
		w.keyspace = members
		if err := c.runRounds(ctx, w, results); err != nil {
			return nil, err
		}
		rates = append(rates, results[0].summarize(w).median)
	}
	return rates, nil
}

func (r scaleRun) grow(ctx context.Context) error {
	if err := r.fill(ctx, boardKey, playerGenerator{paddedName, scattered(r.members)}, 0, r.members); err != nil {
		return err
	}
	small, err := r.rates(ctx, r.members)
	if err != nil {
		return err
	}
	started := time.Now()
	if err := r.noteWait(ctx, "while the board grows", func() error {
		return r.fill(ctx, boardKey, playerGenerator{paddedName, scattered(r.size)}, r.members, r.size)
	}); err != nil {
		return err
	}
	r.note("loading the other nine tenths", fmt.Sprintf("%.0f s", time.Since(started).Seconds()))
	if err := cmp.Or(r.expectSize(ctx), r.noteMemory(ctx, "names of 17 bytes")); err != nil {
		return err
	}
	large, err := r.rates(ctx, r.size)
	for i := range large {
		r.note([]string{"ZINCRBY", "ZREVRANK"}[i]+", pipeline 32",
			fmt.Sprintf("%v; %.2fx the time at a tenth of the size", large[i], small[i].requestsPerSecond/large[i].requestsPerSecond))
	}
	return err
}

func (r scaleRun) expectSize(ctx context.Context) error {
	if size, err := r.client.ZCard(ctx, boardKey).Result(); err != nil || size != int64(r.size) {
		return cmp.Or(err, fmt.Errorf("ZCARD is %d, want %d", size, r.size))
	}
	return nil
}

func (r scaleRun) number(ctx context.Context, section, field string) float64 {
	n, _ := strconv.ParseFloat(r.info(ctx, section, field), 64)
	return n
}

// diskBytes sums the files of the data folder whose names match.
func (r scaleRun) diskBytes(pattern string) (total float64) {
	_ = filepath.WalkDir(r.dataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil { // The server may delete a file during the walk.
			return nil //nolint:nilerr
		}
		matches, _ := filepath.Match(pattern, entry.Name())
		if info, err := entry.Info(); err == nil && matches {
			total += float64(info.Size())
		}
		return nil
	})
	return total
}

// saveUnderLoad keeps writing through one automatic snapshot. It kills the server when the next snapshot
// is nearly done, because the log is then at its longest.
func (r scaleRun) saveUnderLoad(ctx context.Context) error {
	before, err := r.idleUsage(ctx)
	if err != nil {
		return err
	}
	load := pipelinedIncrements
	load.keyspace = r.size
	var peakResident, peakDisk, snapshotBytes float64
	err = r.driver.underLoad(ctx, r.server, load, func() error {
		saves := r.number(ctx, "persistence", "rdb_saves")
		err := r.noteWait(ctx, "under full load, through two snapshots", func() error {
			return r.poll(ctx, 20*time.Minute, func() error {
				snapshotBytes = r.number(ctx, "persistence", "snapshot_bytes")
				peakResident, peakDisk = max(peakResident, r.number(ctx, "memory", "used_memory_rss")), max(peakDisk, r.diskBytes("*"))
				if r.number(ctx, "persistence", "rdb_saves") == saves || r.diskBytes("*.unfinished") < 0.9*snapshotBytes {
					return errors.New("the second snapshot is not nearly done")
				}
				return nil
			})
		})
		r.kill()
		return err
	})
	r.note("peak memory meanwhile", fmt.Sprintf("%+.1f%%", 100*(peakResident/float64(before.residentBytes)-1)))
	r.note("peak disk use meanwhile", fmt.Sprintf("%.2fx the snapshot of %.2f GB", peakDisk/snapshotBytes, snapshotBytes/1e9))
	return err
}

func (r scaleRun) restart(ctx context.Context) error {
	started := time.Now()
	err := cmp.Or(r.launch(ctx), r.waitUntilServing(ctx))
	r.note("restart after kill -9, with the longest log", fmt.Sprintf("%.0f s", time.Since(started).Seconds()))
	return cmp.Or(err, r.expectSize(ctx))
}

// dropWait records the longest wait of a write during a command that deletes a board. It keeps measuring
// afterwards, while the server frees the memory in the background.
func (r scaleRun) dropWait(ctx context.Context, during string, command ...any) error {
	return r.noteWait(ctx, during, func() error {
		defer time.Sleep(2 * time.Second)
		return r.client.Do(ctx, command...).Err()
	})
}

func (r scaleRun) drop(ctx context.Context) error {
	// A running snapshot would keep the boards alive.
	if err := cmp.Or(r.client.Copy(ctx, boardKey, "twin", 0, false).Err(), r.dropWait(ctx, "during DEL", "DEL", "twin"),
		r.waitUntilIdle(ctx), r.dropWait(ctx, "during FLUSHALL", "FLUSHALL")); err != nil {
		return err
	}
	after, err := r.idleUsage(ctx)
	r.note("resident memory after those", fmt.Sprintf("%.0f MB", float64(after.residentBytes)/1e6))
	return err
}

func (r scaleRun) integerNames(ctx context.Context) error {
	return cmp.Or(r.fill(ctx, boardKey, playerGenerator{integerName, scattered(r.size)}, 0, r.size), r.expectSize(ctx),
		r.noteMemory(ctx, "integer names"), r.dropWait(ctx, "during expiry", "PEXPIRE", boardKey, 100))
}

// churn replaces a board's players 3.6 times over. On a board of 10M, that equals an hour of 10,000
// replacements a second.
func (r scaleRun) churn(ctx context.Context) error {
	players, tenth := playerGenerator{paddedName, scattered(r.members)}, max(1, r.members/10)
	err := r.fill(ctx, boardKey, players, 0, r.members)
	var readings []float64
	for round := 0; round < 36 && err == nil; round++ {
		const perCommand = 250
		err = r.sendPipelined(ctx, tenth/perCommand, 1, func(buffer []byte, i int) []byte {
			args := []string{"ZREM", boardKey}
			for id := range perCommand {
				args = append(args, string(paddedName(nil, round*tenth+i*perCommand+id)))
			}
			return appendCommand(buffer, args...)
		})
		err = cmp.Or(err, r.fill(ctx, boardKey, players, r.members+round*tenth, r.members+(round+1)*tenth))
		if round%12 == 11 || round == 0 {
			used, errUsage := r.idleUsage(ctx)
			readings, err = append(readings, float64(used.residentBytes)/1e6), cmp.Or(err, errUsage)
		}
	}
	r.note(fmt.Sprintf("resident MB of %s members, as they are replaced 3.6 times", withCommas(r.members)), strings.Trim(fmt.Sprintf("%.0f", readings), "[]"))
	return err
}
