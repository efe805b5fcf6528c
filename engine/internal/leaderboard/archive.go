package leaderboard

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
)

// ArchiveInfix stands between a board's name and the season's number in the name of an archive.
const ArchiveInfix = ":season:"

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
		sets.SetConfig(key, sets.Config(key).WithoutArchives())
	}
}

func findArchive(key *keyspace.Key, season int) keyspace.Key {
	name := append(bytes.Clone(key.Name()), ArchiveInfix...)
	return key.Space().Find(key.DB(), strconv.AppendInt(name, int64(season), 10))
}

// firstFreeSeason skips the numbers whose archive would overwrite a key.
func firstFreeSeason(key *keyspace.Key, from int) int {
	for season := from; ; season++ {
		if archive := findArchive(key, season); !archive.Exists() {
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
	isPowerOfTwo := len(list)&(len(list)-1) == 0
	if len(list) > limit || isPowerOfTwo {
		list = slices.DeleteFunc(slices.Clone(list), func(archive rules.Archive) bool { return !stillExists(key, archive) })
	}
	for ; len(list) > limit; list = list[1:] {
		oldest := key.Space().Find(key.DB(), []byte(list[0].Name))
		oldest.Delete()
	}
	return list
}

// stillExists reports whether an archive's name holds the same sorted set, and that has not become a board of its own.
func stillExists(key *keyspace.Key, archive rules.Archive) bool {
	found := key.Space().Find(key.DB(), []byte(archive.Name))
	return found.Exists() && sets.Serial(&found) == archive.Serial && !sets.HasRules(&found)
}
