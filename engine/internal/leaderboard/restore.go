package leaderboard

import (
	"errors"
	"fmt"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
)

// A sorted set from another server arrives in pieces in a staging key, and then takes its real name in
// one step. Any client can use the staging key meanwhile, so it is a valid sorted set after each piece.

// maxStagedTie bounds how far a staged row can raise the counter of serials. Serials are also stored as
// doubles, which are exact up to 2^53, so the counter keeps as many numbers again for its own use.
const maxStagedTie = 1 << 52

// Header is all that a sorted set has apart from its rows, its deadline and its list of archives.
type Header struct {
	rules.BoardConfig
	IsArchive bool
}

// HeaderOf describes a sorted set. Only an archive has an order but no rules, even if it has lost its board.
func HeaderOf(key *keyspace.Key) Header {
	config := sets.CopyOfConfig(key)
	config.Archived = nil
	return Header{config, !config.HasRules() && (IsArchive(key) || config.Rules != rules.Default())}
}

func (h *Header) isPlain() bool { return !h.HasRules() && !h.IsArchive }

// stagingConfig has no next reset, so that no season ends on half of the rows, and leaves an archive unsealed.
func (h *Header) stagingConfig() rules.BoardConfig {
	config := h.BoardConfig
	config.NextReset, config.Sealed = 0, h.Sealed && !h.IsArchive
	return config
}

// IsStagedIn reports whether a key is a sorted set that Stage could have made with this header.
func (h *Header) IsStagedIn(key *keyspace.Key) bool {
	found, wanted := sets.CopyOfConfig(key), h.stagingConfig()
	return key.Kind() == sets.SortedSet && sets.IsMarkedArchive(key) == h.IsArchive &&
		found.Rules == wanted.Rules && found.Season == wanted.Season && found.Period == wanted.Period && found.NextReset == 0
}

// CheckRow returns an error unless a sorted set with this header could hold the row.
func (h *Header) CheckRow(space *keyspace.Keyspace, row *score.Row, tie int64) error {
	limit := int64(max(maxStagedTie, space.NextSerial()-1))
	switch {
	case tie != 0 && h.Ties == rules.ByMember:
		return errors.New("ERR a tie must be 0 under TIES MEMBER")
	case tie < -limit || tie > limit:
		return errors.New("ERR a tie is out of range")
	case len(row.Data) > score.MaxDataBytes:
		return fmt.Errorf("ERR DATA must be at most %d bytes", score.MaxDataBytes)
	case h.Window == 0 && len(row.History) > 0:
		return errors.New("ERR a history needs a WINDOW")
	case h.Window > 0 && !h.fitsWindow(row):
		return errors.New("ERR a history must list periods of the window, newest first, that add up to the score")
	}
	return nil
}

// fitsWindow also bounds the size of the history, because it allows each period only once.
func (h *Header) fitsWindow(row *score.Row) bool {
	newer := h.Period + 1
	for r := (wire.Reader{Data: row.History}); len(r.Data) > 0; h.Format.Read(&r) {
		period := r.Int()
		if period >= newer || period < h.FirstPeriod() {
			return false
		}
		newer = period
	}
	_, sum, ok := h.Format.Since(row.History, 0)
	return ok && len(row.History) > 0 && sum == row.Score
}

// StartStaging gives a missing key its config, whatever template its name matches. Unless the header is
// that of a board, the caller must then stage a row.
func (h *Header) StartStaging(key *keyspace.Key) {
	if !h.isPlain() {
		sets.SetConfig(key, h.stagingConfig())
		noteWindow(key.Space(), &h.Rules)
	}
}

// Stage adds or replaces a row that has passed CheckRow, and hides it if its member is among the bans. Later
// writes get ties beyond the row's. The caller must call Trim afterwards.
func Stage(key *keyspace.Key, bans *board.Board, entry board.Entry) {
	key.Space().RaiseSerial(int(max(entry.Tie, -entry.Tie)))
	if bans != nil && bans.Find(entry.Member).Found {
		sets.PutHidden(key, entry)
	} else {
		sets.Put(key, entry)
	}
}

// nextReset keeps the end of the season that the other server had. If that has passed, the season ends here as
// any overdue one does. An end beyond the schedule's next one is kept only as far as two clocks can differ.
// An end on the first day of 1970 counts as none, because a correction could move it to a negative time.
func (h *Header) nextReset(calendar *schedule.Calendar, now int) int {
	const dayMilliseconds = 24 * 3600 * 1000
	next := NextReset(calendar, &h.Rules, now)
	if next == 0 || h.NextReset < dayMilliseconds || h.NextReset > max(next, now+dayMilliseconds) {
		return next
	}
	return h.NextReset
}

// PlanRestore makes the calendar compute the boundaries for Restore, and for an overdue season that ends in the same entry.
func (h *Header) PlanRestore(calendar *schedule.Calendar, now int) {
	if end := h.nextReset(calendar, now); end != 0 && end <= now {
		periodsPassed(calendar, &h.Rules, end, now)
	}
}

// Restore moves a key for which IsStagedIn holds to another name of its database. No template applies. A board lists
// those of the named keys that are archives, oldest first. Only a spread board lists spread ones, because no other can prune them.
func (h *Header) Restore(staging, target *keyspace.Key, archives [][]byte, calendar *schedule.Calendar, now int) {
	staging.MoveTo(target)
	if h.isPlain() {
		return
	}
	config := h.BoardConfig
	config.NextReset = h.nextReset(calendar, now)
	isListed := map[string]bool{}
	for _, name := range archives {
		archive := target.Space().Find(target.DB(), name)
		canPrune := sets.Config(target).Spread.IsSpread() || !sets.Config(&archive).Spread.IsSpread()
		if sets.IsMarkedArchive(&archive) && canPrune && !isListed[string(name)] {
			isListed[string(name)] = true
			config.Archived = append(config.Archived, rules.Archive{Name: string(name), Serial: sets.Serial(&archive)})
		}
	}
	sets.SetConfig(target, config)
	RenameArchivesOfArrival(target)
}
