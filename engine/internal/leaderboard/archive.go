package leaderboard

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/value/sets"
	"rankd/engine/slot"
)

// Archives lists the archives of a board that still exist, oldest first.
func Archives(key *keyspace.Key) (names [][]byte) {
	for _, archive := range sets.Config(key).Archived {
		if stillExists(key, archive) {
			names = append(names, []byte(archive.Name))
		}
	}
	return names
}

// ForgetArchives must be called for a key that has moved to another database, because its archives stay behind.
func ForgetArchives(key *keyspace.Key) {
	if sets.HasRules(key) {
		config := *sets.Config(key)
		config.Archived = nil
		sets.SetConfig(key, config)
	}
}

// IsArchive reports whether a key holds a past season. An archive of feature level 1 has no mark, and
// is known by the board that lists it.
func IsArchive(key *keyspace.Key) bool {
	if sets.IsMarkedArchive(key) {
		return true
	}
	prefix, hasSeason := rules.CutSeason(key.Name())
	if !hasSeason || !key.Exists() || sets.HasRules(key) {
		return false
	}
	lists := func(ownerName []byte) bool {
		owner := key.Space().Find(key.DB(), ownerName)
		return slices.Contains(sets.Config(&owner).Archived, rules.Archive{Name: string(key.Name()), Serial: sets.Serial(key)})
	}
	untagged, hasUntagged := UntaggedBoard(key.Space(), prefix)
	return lists(prefix) || hasUntagged && lists(untagged)
}

// UntaggedBoard takes what precedes the season in an archive's name. The archive may belong to the board of that
// name. Under sharding it may also belong to a board without a hash tag, whose name UntaggedBoard returns.
func UntaggedBoard(space *keyspace.Keyspace, prefix []byte) (name []byte, found bool) {
	if space.Slots == nil {
		return nil, false
	}
	if boards := slot.Boards(prefix); len(boards) > 1 {
		return boards[0], true
	}
	return nil, false
}

func sealArchives(key *keyspace.Key, sealed bool) {
	for _, name := range Archives(key) {
		archive := key.Space().Find(key.DB(), name)
		config := sets.CopyOfConfig(&archive)
		config.Sealed = sealed
		if !config.Spread.IsSpread() { // The driver of the board's change takes it to the archive's parts.
			sets.SetConfig(&archive, config)
		}
	}
}

func findArchive(key *keyspace.Key, season int) keyspace.Key {
	if key.Space().Slots != nil {
		return findSeason(key, slot.ArchivePrefix(key.Name()), season)
	}
	return findSeason(key, key.Name(), season)
}

func findSeason(key *keyspace.Key, prefix []byte, season int) keyspace.Key {
	name := append(bytes.Clone(prefix), rules.ArchiveInfix...)
	return key.Space().Find(key.DB(), strconv.AppendInt(name, int64(season), 10))
}

// firstFreeSeason skips the numbers whose archive would overwrite a key, or take the name that an older archive is about to get.
func firstFreeSeason(key *keyspace.Key, from int) int {
	isRenaming := IsRenamingArchives(key.Space())
	for season := from; ; season++ {
		if archive := findArchive(key, season); !archive.Exists() && (!isRenaming || !new(findSeason(key, key.Name(), season)).Exists()) {
			return season
		}
	}
}

// pruneArchives deletes the oldest archives that are past the board's limit, and returns the rest.
// It first drops from the list those that have gone by other means. A list within its limit is
// checked for them only when its length has doubled, so that a long list stays cheap.
func pruneArchives(key *keyspace.Key, list []rules.Archive) []rules.Archive {
	limit := sets.Config(key).Archives
	if limit == rules.AllArchives {
		limit = math.MaxInt
	}
	if len(list) > limit && key.Space().HasBacklog() { // An archive that an erasure empties must not take the place of another.
		for _, archive := range list {
			Sweep(new(key.Space().Find(key.DB(), []byte(archive.Name))), false)
		}
	}
	isPowerOfTwo := len(list)&(len(list)-1) == 0
	if len(list) > limit || isPowerOfTwo {
		list = slices.DeleteFunc(slices.Clone(list), func(archive rules.Archive) bool { return !stillExists(key, archive) })
	}
	for ; len(list) > limit; list = list[1:] {
		oldest := key.Space().Find(key.DB(), []byte(list[0].Name))
		if sets.Config(&oldest).Spread.IsSpread() { // The driver of the board's change deletes the rest.
			break
		}
		oldest.Delete()
		oldest.Notify(notify.Generic, "del")
	}
	return list
}

// stillExists reports whether an archive's name holds the same sorted set, and that has not become a board of its own.
func stillExists(key *keyspace.Key, archive rules.Archive) bool {
	found := key.Space().Find(key.DB(), []byte(archive.Name))
	return found.Exists() && sets.Serial(&found) == archive.Serial && !sets.HasRules(&found)
}
