package tool

// This file exports a large spread board, by merging its parts from the snapshots of their groups.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/archive"
	"rankd/engine"
	"rankd/engine/slot"
)

// The groups do not start their snapshots at the same instant, so a move or a change can fall between them.
var (
	errPartsMoved   = errors.New("its parts were moving between groups")
	errPartsChanged = errors.New("its parts were being changed, as by the end of a season")
)

func exportParts(ctx context.Context, client *redis.Client, key, format string) (err error) {
	const attempts, pause = 5, 200 * time.Millisecond
	for attempt := range attempts {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt) * pause):
		}
		err = tryExportParts(ctx, client, key, format)
		if !errors.Is(err, errPartsMoved) && !errors.Is(err, errPartsChanged) {
			return err
		}
	}
	return fmt.Errorf("%q: in %d attempts the snapshots did not fit together; in the last, %w", key, attempts, err)
}

// tryExportParts writes nothing unless it has all parts in the same state.
func tryExportParts(ctx context.Context, client *redis.Client, key, format string) error {
	ctx, closeAll := context.WithCancel(ctx)
	defer closeAll()
	slots, err := slotsOfParts(ctx, client, key)
	if err != nil {
		return err
	}
	spooled, err := newSpool(slots.Len())
	if err != nil {
		return err
	}
	defer spooled.close()
	slots.Add(slot.Of([]byte(key)))
	snapshots, err := openOwners(ctx, client, slots)
	if err != nil {
		return err
	}
	found := foundParts{spool: spooled, runs: map[engine.PartFacts]*spoolRun{}}
	if err := found.read(snapshots, key); err != nil {
		return err
	}
	runs, err := found.currentRuns()
	if err != nil {
		return err
	}
	return spooled.write(ctx, runs, found.head.Ascending, format)
}

func slotsOfParts(ctx context.Context, client *redis.Client, key string) (slots slot.Set, err error) {
	parts, err := client.Do(ctx, "LB.INFO", key, "PARTS").Slice()
	if errors.Is(err, redis.Nil) || err == nil && len(parts) == 0 {
		return slots, fmt.Errorf("the board %q has been deleted", key)
	}
	for _, described := range parts {
		cells := flatten(nil, described)
		if len(cells) == 0 || numberIn(cells[0]) < 0 || numberIn(cells[0]) >= slot.Count {
			return slots, errMalformedReply
		}
		slots.Add(numberIn(cells[0]))
	}
	return slots, err
}

// openOwners starts snapshots of the groups that own some slots, at about the same moment. The Slots of each are those to take from it.
func openOwners(ctx context.Context, client *redis.Client, wanted slot.Set) (snapshots []*groupSnapshot, err error) {
	listed, err := archive.ListGroups(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, group := range listed {
		group.Slots = group.Slots.Intersect(wanted)
		if group.Slots.Len() > 0 {
			snapshots, wanted = append(snapshots, &groupSnapshot{manifestEntry: manifestEntry{Listed: group}}), wanted.Without(group.Slots)
		}
	}
	if wanted.Len() > 0 {
		return nil, errPartsMoved
	}
	failures := make([]error, len(snapshots))
	var opening sync.WaitGroup
	for i, s := range snapshots {
		opening.Go(func() {
			failures[i] = s.open(ctx, client.Options(), false)
			if failures[i] == nil && s.Slots.Without(s.Table.Owned()).Len() > 0 {
				failures[i] = errPartsMoved
			}
		})
	}
	opening.Wait()
	return snapshots, cmp.Or(failures...)
}

// foundParts collects what snapshots have of a board's name. That may include the parts of an earlier board.
type foundParts struct {
	spool *spool
	head  engine.PartFacts
	runs  map[engine.PartFacts]*spoolRun
}

func (f *foundParts) read(snapshots []*groupSnapshot, key string) error {
	var totalBytes int64
	for _, s := range snapshots {
		totalBytes += s.SnapshotBytes
	}
	bar := newProgress("reading the snapshots", totalBytes, true)
	defer clearProgress(bar)
	for _, s := range snapshots {
		err := engine.ReadParts(io.TeeReader(s.reader, bar), []byte(key), &s.Slots, func(facts engine.PartFacts) func(engine.Row, []byte) {
			if facts.IsHead {
				f.head = facts
				return nil
			}
			f.runs[facts] = &spoolRun{spool: f.spool}
			return f.runs[facts].add
		})
		if err != nil {
			return fmt.Errorf("the group %s: %w", s.Name, err)
		}
		s.close()
	}
	return nil
}

// currentRuns returns the rows of the head's parts. All of them must have served in the same version of the board.
func (f *foundParts) currentRuns() ([]*spoolRun, error) {
	if !f.head.IsHead {
		return nil, errPartsChanged
	}
	runs, versions := make([]*spoolRun, f.head.Parts), map[int]bool{}
	for facts, run := range f.runs {
		if facts.LayoutID == f.head.LayoutID && facts.IsServing && facts.Index < len(runs) {
			runs[facts.Index], versions[facts.Version] = run, true
		}
	}
	if slices.Contains(runs, nil) || len(versions) > 1 {
		return nil, errPartsChanged
	}
	return runs, nil
}
