package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/shared"
)

// ErasedSince returns the members that the shared changes after a number have erased from a board.
// It returns false if the group no longer has all of those changes.
func ErasedSince(space *keyspace.Keyspace, number int, boardName []byte) (members map[string]bool, isKnown bool) {
	members = map[string]bool{}
	for change := range shared.ChangesAfter(space, number) {
		if kind, _ := findShared(change.Args); kind == sharedErase {
			if pattern := (&options{args: change.Args[2:]}).pattern(); rules.MatchesKey(pattern, boardName, true) {
				members[string(change.Args[1])] = true
			}
		}
	}
	return members, shared.Read(space).Trimmed <= number
}

// MayHaveSweptSince reports whether any shared change after a number may be a ban, an unban or an erasure.
func MayHaveSweptSince(space *keyspace.Keyspace, number int) bool {
	for change := range shared.ChangesAfter(space, number) {
		if kind, _ := findShared(change.Args); kind == sharedBan || kind == sharedUnban || kind == sharedErase {
			return true
		}
	}
	return shared.Read(space).Trimmed > number
}
