package leaderboard

import (
	"slices"
	"sort"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/tokens"
)

// These functions fill the parts of a board that is being spread. A part hides rows by the bans of its own
// group, which may be ahead of the head's, because the sweep of a ban does not come a second time.

// StartPart replaces whatever a key holds with an empty part.
func StartPart(key *keyspace.Key, config rules.BoardConfig) {
	key.Delete()
	sets.SetConfig(key, config)
	noteWindow(key.Space(), &config.Rules)
}

// UnstageRow removes a member's row, hidden or not.
func UnstageRow(key *keyspace.Key, member []byte) {
	if !removeMember(key, member) && sets.Hidden(key).Find(member).Found {
		sets.RemoveHidden(key, member)
	}
}

// StageRow adds or replaces a row.
func StageRow(key *keyspace.Key, entry board.Entry) {
	if Bans(key.Space(), key.DB()).Find(entry.Member).Found {
		sets.PutHidden(key, entry)
	} else {
		sets.Put(key, entry)
	}
}

// StageRows is like StageRow for rows of distinct members, and is quickest if they are in order. It reorders the slice.
func StageRows(key *keyspace.Key, entries []board.Entry) {
	if bans := Bans(key.Space(), key.DB()); bans.Len() > 0 {
		entries = slices.DeleteFunc(entries, func(entry board.Entry) bool {
			isBanned := bans.Find(entry.Member).Found
			if isBanned {
				sets.PutHidden(key, entry)
			}
			return isBanned
		})
	}
	sets.PutAll(key, entries)
}

// TokensEnd returns the first time at which all of the group's present tokens have expired, or 0 if it has none.
// The window may have been longer when they were stored, so it does not tell.
func TokensEnd(space *keyspace.Keyspace) int {
	if CountTokens(space) == 0 {
		return 0
	}
	stores, old := []keyspace.Key{space.Find(keyspace.InternalDB, tokensKey)}, level1Deadlines(space)
	for store := range slotStores(space) {
		stores = append(stores, store)
	}
	const latestTime = 1 << 53
	return sort.Search(latestTime, func(time int) bool {
		return old.CountBelow(float64(time), false) == old.Len() &&
			!slices.ContainsFunc(stores, func(store keyspace.Key) bool { return tokens.Count(&store, time) > 0 })
	})
}
