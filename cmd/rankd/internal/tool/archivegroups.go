package tool

// This file finds, in the archives of all groups, the data of one moment.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"rankd/cmd/rankd/internal/archive"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

// archivedGroup is what a replay of one group's archive has come to.
type archivedGroup struct {
	savedGroup
	dir     string
	moment  time.Time
	known   groups.Known
	awaited handover.Claims // the replay goes on until the group has heard of these
}

// survey replays a group's archive only to learn its slots, since all groups together may not fit in memory.
func (g *archivedGroup) survey(ctx context.Context, until time.Time) (err error) {
	data := engine.New()
	defer data.Close()
	if g.moment, err = replayArchive(ctx, g.dir, until, g.awaited, data); err != nil {
		return err
	}
	return g.describe(ctx, until, data)
}

func (g *archivedGroup) describe(ctx context.Context, until time.Time, data *engine.Engine) (err error) {
	_, directory := data.Directory(0)
	if g.known, err = groups.ReadDirectory(directory); err != nil {
		return err
	}
	if g.table = data.Slots(); g.table == nil {
		return fmt.Errorf("%s holds no group", g.dir)
	}
	if g.spreadKeys, err = listSpreadKeys(data); err != nil {
		return err
	}
	g.Listed, g.time = g.known.Self, data.Time()
	if g.ID == "" { // Sharding had only just been enabled.
		g.Listed = groups.Listed{Name: g.table.Group, ID: g.table.Installation, IsFirst: true}
	}
	until = cmp.Or(until, g.moment) // The archive may grow meanwhile.
	g.load = func(data *engine.Engine) error {
		_, err := replayArchive(ctx, g.dir, until, g.awaited, data)
		return err
	}
	return nil
}

// archiveSurvey has the groups of an archive as of one moment, or each as of its own end.
type archiveSurvey struct {
	until    time.Time
	found    []*archivedGroup
	failures map[string]error // by the folder that could not be replayed
}

func (s *archiveSurvey) add(ctx context.Context, dirs []string) {
	for _, dir := range dirs {
		g := &archivedGroup{dir: dir}
		if err := g.survey(ctx, s.until); err != nil {
			s.failures[dir] = err
		} else {
			s.found = append(s.found, g)
		}
	}
}

// dropOutsiders leaves out the groups that had been removed, and those of an earlier installation that the archive has followed.
// It returns the groups that belonged to the installation and have no data.
func (s *archiveSurvey) dropOutsiders() (absent []groups.Listed) {
	latest := slices.MaxFunc(s.found, func(a, b *archivedGroup) int { return a.moment.Compare(b.moment) })
	s.found = slices.DeleteFunc(s.found, func(g *archivedGroup) bool { return g.table.Installation != latest.table.Installation })
	var removed []string
	for _, g := range s.found {
		removed, absent = append(removed, g.known.Removed...), append(absent, g.known.Present...)
	}
	s.found = slices.DeleteFunc(s.found, func(g *archivedGroup) bool { return slices.Contains(removed, g.ID) })
	slices.SortFunc(s.found, func(a, b *archivedGroup) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(absent, func(group groups.Listed) bool {
		return slices.Contains(removed, group.ID) || slices.ContainsFunc(s.found, func(g *archivedGroup) bool { return g.ID == group.ID })
	})
}

func (s *archiveSurvey) saved() (saved []savedGroup) {
	for _, g := range s.found {
		saved = append(saved, g.savedGroup)
	}
	return saved
}

func (s *archiveSurvey) anyFailure() error {
	return s.failures[slices.Min(slices.Collect(maps.Keys(s.failures)))]
}

// checkAbsent accepts that a group has no data only if it had no slots, as a group has that has just joined.
func (s *archiveSurvey) checkAbsent(root string, absent []groups.Listed) error {
	tables := tablesOf(s.saved())
	settled, _ := handover.Reconcile(tables)
	var known handover.Claims
	for _, table := range tables {
		known = known.Merge(table.Claims)
	}
	covered := 0
	for _, claim := range settled {
		covered += claim.Last - claim.First + 1
	}
	slices.SortStableFunc(absent, func(a, b groups.Listed) int { return known.OwnedBy(b.Name).Len() - known.OwnedBy(a.Name).Len() })
	if len(absent) == 0 || known.OwnedBy(absent[0].Name).Len() == 0 && covered == slot.Count {
		return nil
	}
	if err := s.failures[archive.GroupDir(root, absent[0])]; err != nil {
		return fmt.Errorf("the group %s: %w", absent[0].Name, err)
	}
	return fmt.Errorf("the archive lacks the group %s; give --until a moment before that group got its slots", absent[0].Name)
}

// completeMoves goes a little past the moment for the targets of moves that their sources had finished by then. That takes a target whose
// clock is ahead of its source's, or whose archive ends sooner.
func (s *archiveSurvey) completeMoves(ctx context.Context) error {
	const maxRounds = 10
	for range maxRounds {
		_, missing := handover.Reconcile(tablesOf(s.saved()))
		i := slices.IndexFunc(s.found, func(g *archivedGroup) bool { return missing.OwnedBy(g.Name).Len() > 0 })
		if i < 0 {
			return nil
		}
		g := s.found[i]
		g.awaited = g.awaited.Merge(slices.DeleteFunc(missing, func(claim handover.Claim) bool { return claim.Owner != g.Name }))
		if s.until.IsZero() || g.survey(ctx, s.until) != nil {
			break
		}
	}
	earliest, _ := s.span()
	return cmp.Or(ctx.Err(), fmt.Errorf("the archive of a group ends before some slots reached it; give --until a moment before that move, such as %s", archive.FormatTime(earliest)))
}

func (s *archiveSurvey) span() (earliest, latest time.Time) {
	byMoment := func(a, b *archivedGroup) int { return a.moment.Compare(b.moment) }
	return slices.MinFunc(s.found, byMoment).moment, slices.MaxFunc(s.found, byMoment).moment
}

// settle chooses the groups, and unless isPartial is set, sees to it that they have all slots between them.
func (s *archiveSurvey) settle(ctx context.Context, root string, isPartial bool) error {
	absent := s.dropOutsiders()
	switch {
	case len(s.found) == 0:
		return fmt.Errorf("%s holds only groups that had been removed", root)
	case isPartial:
		return nil
	}
	if err := s.checkAbsent(root, absent); err != nil {
		return err
	}
	return s.completeMoves(ctx)
}

// finish returns the groups to restore. With isPartial, only one of them is wanted, to go back into its installation.
func (s *archiveSurvey) finish(ctx context.Context, root string, isPartial bool) ([]savedGroup, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(s.found) == 0 {
		return nil, s.anyFailure()
	}
	if err := s.settle(ctx, root, isPartial); err != nil {
		return nil, err
	}
	if !isPartial {
		if err := s.completeBoards(ctx, root); err != nil {
			return nil, err
		}
	}
	if earliest, latest := s.span(); earliest.Equal(latest) {
		fmt.Printf("The data is as of %s.\n", archive.FormatTime(latest))
	} else {
		fmt.Printf("The groups' data is as of moments from %s to %s.\n", archive.FormatTime(earliest), archive.FormatTime(latest))
	}
	return s.saved(), nil
}
