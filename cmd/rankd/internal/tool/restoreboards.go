package tool

// This file keeps spread boards whole in a backup and in a restore, whose groups are from slightly different moments.

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/archive"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

// savedBoards takes each key from the group that a restore gives its slot to.
func savedBoards(saved []savedGroup) []*surveyedBoard {
	settled, _ := handover.Reconcile(tablesOf(saved))
	var keys []engine.SpreadKey
	for _, group := range saved {
		for _, key := range group.spreadKeys {
			if settled.Of(key.Slot).Owner == group.Name {
				keys = append(keys, key)
			}
		}
	}
	return gatherBoards(keys)
}

// listSpreadKeys also finds the keys of slots that are moving.
func listSpreadKeys(data *engine.Engine) (keys []engine.SpreadKey, err error) {
	if table := data.Slots(); table.Move == nil && !table.Paused {
		return data.SpreadKeys(), nil
	}
	err = streamSnapshot(data, func(snapshot io.Reader) (err error) {
		keys, err = engine.ReadSpreadKeys(snapshot)
		return err
	})
	return keys, err
}

// openWholeBoards is like openGroups, but starts again if a change to a spread board has reached the snapshots in an
// order that the servers could not finish. A board that is damaged alike in two attempts
// is so in the installation itself, and is saved as it is.
func openWholeBoards(ctx context.Context, client *redis.Client, allowStale bool) ([]*groupSnapshot, error) {
	const maxAttempts = 30
	var earlier []*surveyedBoard
	for attempt := 1; ; attempt++ {
		snapshots, err := openGroups(ctx, client, allowStale)
		if err != nil {
			return nil, err
		}
		var saved []savedGroup
		for _, s := range snapshots {
			saved = append(saved, savedGroup{Listed: s.Listed, table: s.Table, spreadKeys: s.SpreadKeys})
		}
		now := int(time.Now().UnixMilli())
		damaged := damagedBoards(savedBoards(saved), now)
		torn := slices.IndexFunc(damaged, func(b *surveyedBoard) bool { return !b.isAmong(earlier) })
		switch {
		case torn < 0:
			warnOfDamage(damaged, now, "in this backup")
			return snapshots, nil
		case attempt == maxAttempts:
			return nil, fmt.Errorf("%s was being changed while the groups started their snapshots, %d times in a row; try again when it is rotated or altered less often",
				damaged[torn], maxAttempts)
		}
		earlier = damaged
		for _, s := range snapshots {
			s.close()
		}
	}
}

func warnOfDamage(damaged []*surveyedBoard, now int, where string) {
	for _, b := range damaged {
		fmt.Fprintf(os.Stderr, "Warning: %s, %s.\n", where, b.describeDamage(now))
	}
}

// completeBoards steps back a little if the groups' logs were cut in the middle of a change to a spread board, in a way that the
// servers could not finish. That takes clocks that differ, or archives that end at different moments. Going on
// instead could complete the very deletion that the restore is meant to undo.
func (s *archiveSurvey) completeBoards(ctx context.Context, root string) error {
	const maxStepBack = 5 * time.Second
	earliest, latest := s.span()
	damaged := damagedBoards(savedBoards(s.saved()), int(latest.UnixMilli()))
	if len(damaged) == 0 {
		return nil
	}
	for _, stepBack := range []time.Duration{0, 50 * time.Millisecond, 500 * time.Millisecond, 2 * time.Second} {
		earlier := &archiveSurvey{until: earliest.Add(-stepBack), failures: map[string]error{}}
		if earlier.until.Equal(latest) {
			continue
		}
		for _, g := range s.found {
			earlier.add(ctx, []string{g.dir})
		}
		if len(earlier.failures) > 0 || earlier.settle(ctx, root, false) != nil {
			break
		}
		still := damagedBoards(savedBoards(earlier.saved()), int(earlier.until.UnixMilli()))
		// A board that is damaged in the same way at both moments was so in the installation.
		i := slices.IndexFunc(damaged, func(b *surveyedBoard) bool { return !b.isAmong(still) })
		if i < 0 || slices.ContainsFunc(still, func(b *surveyedBoard) bool { return !b.isAmong(damaged) }) {
			continue
		}
		if latest.Sub(earlier.until) > maxStepBack {
			return fmt.Errorf("the archive of a group ends before a change to %s reached it; give --until a moment before that change, such as %s",
				damaged[i], archive.FormatTime(earlier.until))
		}
		fmt.Printf("A change to %s had reached only some groups, so the restore goes back by %v.\n", damaged[i], latest.Sub(earlier.until))
		*s = *earlier
		return nil
	}
	return ctx.Err()
}

// gathering makes the spread boards of a group whole, for a node that has that group's keys alone.
type gathering struct {
	wanted, leftOut []*surveyedBoard
	others          []savedGroup
}

// planGathering wants the boards whose heads are in the group. With a key it wants only those in the key's slot, as its archives are.
func planGathering(saved []savedGroup, group string, key []byte) *gathering {
	boards, g := savedBoards(saved), new(gathering)
	settled, _ := handover.Reconcile(tablesOf(saved))
	for _, b := range boards {
		switch n := slot.Of([]byte(b.name)); {
		case settled.Of(n).Owner != group, b.head == nil && b.damage(0) == "":
		case key == nil || n == slot.Of(key) || b.isCopying():
			g.wanted = append(g.wanted, b)
		default:
			g.leftOut = append(g.leftOut, b)
		}
	}
	for _, other := range saved {
		if other.Name != group && slices.ContainsFunc(other.spreadKeys, func(key engine.SpreadKey) bool { return g.wants(&key) }) {
			g.others = append(g.others, other)
		}
	}
	return g
}

func (g *gathering) wants(key *engine.SpreadKey) bool {
	return slices.ContainsFunc(g.wanted, func(b *surveyedBoard) bool { return b.layout == key.Layout && b.name == string(key.Board) })
}

// gather holds one other group in memory at a time.
func (g *gathering) gather(r restoration, data *engine.Engine) error {
	data.DropSpreadKeys(func(key *engine.SpreadKey) bool { return !g.wants(key) })
	for _, other := range g.others {
		fmt.Printf("Fetching the parts of spread boards from %s.\n", other.Name)
		source := engine.New()
		err := other.load(source)
		if err == nil {
			err = r.settle(source)
		}
		if err == nil {
			data.CopySpreadKeys(source, g.wants)
		}
		source.Close()
		if err != nil {
			return fmt.Errorf("fetching parts from %s: %w", other.Name, err)
		}
	}
	for _, b := range g.leftOut {
		fmt.Printf("Left out %s, whose rows are in several groups. Name it with --key, or use --alone.\n", b)
	}
	return nil
}

// reportSavedBoards says which spread boards a restore has not made whole.
func reportSavedBoards(r restoration, saved, chosen []savedGroup) {
	if r.installation == "" {
		if len(chosen[0].spreadKeys) > 0 {
			fmt.Printf("%s holds parts of spread boards, and lacks those that were made since. Once it serves, rankd cluster verify lists what is lost.\n", chosen[0].Name)
		}
		return
	}
	boards := savedBoards(saved)
	if r.gathering != nil {
		boards = r.gathering.wanted
	}
	now := slices.MaxFunc(saved, func(a, b savedGroup) int { return a.time - b.time }).time
	warnOfDamage(damagedBoards(boards, now), now, "in the restored data")
}
