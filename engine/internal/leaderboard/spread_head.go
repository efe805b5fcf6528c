package leaderboard

import (
	"bytes"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// Deadline is Key.Deadline, but includes the deadline that the head of a spread board holds back.
func Deadline(key *keyspace.Key) int {
	if spread := sets.Config(key).Spread; key.Deadline() == 0 && spread.IsSpreadHead() {
		return spread.Deadline
	}
	return key.Deadline()
}

// HoldDeadline gives a head a deadline at which it does not expire. So it can finish a change, or end a season that is due first.
func HoldDeadline(head *keyspace.Key, deadline int) {
	spread := *sets.Config(head).Spread
	spread.Deadline = deadline
	sets.SetSpread(head, &spread)
	if head.Deadline() != 0 {
		head.SetDeadline(0)
	}
}

// ReleaseDeadline lets a head expire, unless its season ends first. The key must not be used afterwards, since it may have expired.
func ReleaseDeadline(head *keyspace.Key) {
	deadline, config := Deadline(head), sets.Config(head)
	switch {
	case deadline == 0:
	case config.NextReset != 0 && config.NextReset <= deadline:
		HoldDeadline(head, deadline)
	default:
		HoldDeadline(head, 0)
		head.SetDeadline(deadline)
	}
}

// archiveSpread is the state in which the head or a part of an archive starts. The archive's ID follows from
// the board's, so that a part which has missed the end of a season can still find it.
func archiveSpread(board *rules.Spread, season int, phase rules.Phase) *rules.Spread {
	layout := &part.Layout{ID: board.Layout.ID + uint64(season), Slots: board.Layout.Slots}
	return &rules.Spread{Layout: layout, IsPart: board.IsPart, Phase: phase, Version: 1, TieOffset: board.TieOffset}
}

// PlanEndAtHead makes the calendar compute the boundaries that EndAtHead will ask for.
func PlanEndAtHead(head *keyspace.Key, calendar *schedule.Calendar, time int) {
	if config := sets.Config(head); config.NextReset != 0 {
		planEnd(calendar, config, time)
	}
}

// EndAtHead ends the season of a spread board, early or on schedule. If the parts have rows it makes the head of the
// archive, in the phase Publishing. It returns the reply of LB.ROTATE, and the season of that head or else 0.
func (s *Seasons) EndAtHead(head *keyspace.Key, isScheduled, hasRows bool) (archiveName []byte, archived int) {
	config := sets.Config(head)
	nextReset, periods := config.NextReset, 1
	if isScheduled {
		nextReset = NextReset(s.Calendar, &config.Rules, s.Space.Time())
		periods = periodsPassed(s.Calendar, &config.Rules, config.NextReset, s.Space.Time())
	}
	return endSeason(head, nextReset, periods, func(archive *keyspace.Key, season int) {
		if hasRows && config.Archives != 0 {
			archiveConfig := config.ForArchive()
			archiveConfig.Spread = archiveSpread(config.Spread, season, rules.Publishing)
			sets.SetConfig(archive, archiveConfig)
		}
	})
}

// FindArchive finds the key of one of a board's seasons.
func FindArchive(key *keyspace.Key, season int) keyspace.Key { return findArchive(key, season) }

// RelistArchives adds to a head's list the spread archives that it lacks, after one of them or the head has been lost.
func RelistArchives(head *keyspace.Key) {
	const maxSeasons = 1 << 14
	config := *sets.Config(head)
	listed := map[string]bool{}
	config.Archived = slices.DeleteFunc(slices.Clone(config.Archived), func(archive rules.Archive) bool {
		listed[archive.Name] = stillExists(head, archive)
		return !listed[archive.Name]
	})
	for season := max(1, config.Season-maxSeasons); season < config.Season; season++ {
		archive := findArchive(head, season)
		spread := sets.Config(&archive).Spread
		if spread.IsSpreadHead() && spread.Layout.ID == config.Spread.Layout.ID+uint64(season) && !listed[string(archive.Name())] {
			config.Archived = append(config.Archived, rules.Archive{Name: string(archive.Name()), Serial: sets.Serial(&archive)})
		}
	}
	slices.SortStableFunc(config.Archived, func(a, b rules.Archive) int {
		return rules.SeasonInName([]byte(a.Name)) - rules.SeasonInName([]byte(b.Name))
	})
	sets.SetConfig(head, config)
}

// scheduledHeads lists, by name, the heads whose seasons end on a schedule. They have no timers.
func scheduledHeads(space *keyspace.Keyspace) (heads []keyspace.Key) {
	for key := range space.SpreadKeys() {
		if config := sets.Config(key); config.Spread.IsSpreadHead() && config.NextReset != 0 {
			heads = append(heads, space.Find(key.DB(), bytes.Clone(key.Name())))
		}
	}
	slices.SortFunc(heads, func(a, b keyspace.Key) int { return bytes.Compare(a.Name(), b.Name()) })
	return heads
}

// rescheduleHeads leaves it to the driver to tell the parts. A head that is not settled is published again when it settles.
func rescheduleHeads(space *keyspace.Keyspace, boundaryOf func(*rules.BoardConfig) int) {
	for _, head := range scheduledHeads(space) {
		old := sets.Config(&head)
		config := *old
		config.NextReset = boundaryOf(old)
		if config.NextReset == old.NextReset {
			continue
		}
		if old.Spread.Phase == rules.Settled {
			config.Spread = old.Spread.With(rules.Publishing)
			config.Spread.Version++
		}
		sets.SetConfig(&head, config)
	}
}
