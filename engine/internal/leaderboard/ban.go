package leaderboard

import (
	"bytes"
	"errors"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
)

// The banned members of a database are a sorted set, scored by a serial that gives the order of the bans.
var banLists = namesByDatabase("bans")

// Bans returns the banned members of a database, for reading only.
func Bans(space *keyspace.Keyspace, db int) *board.Board {
	list := internalKey(space, banLists, db)
	return sets.Board(&list)
}

// Ban reports false if the member was banned already.
func Ban(space *keyspace.Keyspace, db int, member []byte) (isNew bool) {
	list := internalKey(space, banLists, db)
	if sets.Board(&list).Find(member).Found {
		return false
	}
	setInternal(&list, member, space.TakeSerial())
	addToBacklog(space, db, member, nil)
	return true
}

// BanAt bans a member of database 0, with the place in the order of the bans that another group has given it.
func BanAt(space *keyspace.Keyspace, member []byte, serial int) {
	list := internalKey(space, banLists, 0)
	wasBanned := sets.Board(&list).Find(member).Found
	setInternal(&list, member, serial)
	if !wasBanned {
		addToBacklog(space, 0, member, nil)
	}
}

// Unban reports whether the member was banned.
func Unban(space *keyspace.Keyspace, db int, member []byte) (wasBanned bool) {
	list := internalKey(space, banLists, db)
	wasBanned = removeMember(&list, member)
	if wasBanned {
		addToBacklog(space, db, member, nil)
	}
	return wasBanned
}

// ErrTooManyErasures passes once the backlog has been swept.
var ErrTooManyErasures = errors.New("ERR too many erasures of this member are under way; try again in a moment")

// Erase removes a member from the sorted sets of a database whose names match a pattern. With a nil
// pattern it removes the member from all of them, and from the list of bans.
func Erase(space *keyspace.Keyspace, db int, member, pattern []byte) error {
	if pendingErasureBytes(space, db, member) > board.MaxDetailBytes-2*MaxPatternBytes {
		return ErrTooManyErasures
	}
	feed.Erase(space, space.NextSerial(), db, member, pattern)
	if pattern == nil {
		list := internalKey(space, banLists, db)
		removeMember(&list, member)
		pattern = []byte("*")
	}
	addToBacklog(space, db, member, pattern)
	return nil
}

// ForgetBans must be called when a database is flushed. Its backlog stays, and finds nothing to do.
// With sharding the bans stay, because they hold in every group, and a flush may empty only one.
func ForgetBans(space *keyspace.Keyspace, db int) {
	if space.Slots != nil {
		return
	}
	list := internalKey(space, banLists, db)
	list.Delete()
}

// BansOn returns the members that must not be written to a key, or nil if there are none. It takes the result of ConfigFor.
func BansOn(key *keyspace.Key, config *rules.BoardConfig) *board.Board {
	if !key.Space().HasInternalKeys() || !config.HasRules() && !IsArchive(key) {
		return nil
	}
	if bans := Bans(key.Space(), key.DB()); bans.Len() > 0 {
		return bans
	}
	return nil
}

// CheckWrite returns an error if a member's row must not change. It takes the result of ConfigFor.
func CheckWrite(key *keyspace.Key, config *rules.BoardConfig, member []byte) error {
	if config.IsReadOnly() {
		return ErrSealed
	}
	if bans := BansOn(key, config); bans != nil && bans.Find(member).Found {
		return ErrBanned
	}
	return nil
}

// ApplyBans must be called when a key has got rows that have not been under its database's bans. It hides
// the rows of banned members, and brings back any other hidden row.
func ApplyBans(key *keyspace.Key) {
	bans := BansOn(key, sets.Config(key))
	members := membersOf(sets.Hidden(key))
	if bans != nil {
		fewer, more := bans, sets.Board(key)
		if fewer.Len() > more.Len() {
			fewer, more = more, fewer
		}
		for entry := range fewer.All() {
			if more.Find(entry.Member).Found {
				members = append(members, bytes.Clone(entry.Member))
			}
		}
	}
	for _, member := range members {
		applyBan(key, bans, member)
	}
	if len(members) > 0 {
		Trim(key)
	}
}

func membersOf(b *board.Board) (members [][]byte) {
	for entry := range b.All() {
		members = append(members, bytes.Clone(entry.Member))
	}
	return members
}

// isMisplaced reports whether a member's row is visible in spite of a ban, or hidden without one.
func isMisplaced(key *keyspace.Key, bans *board.Board, member []byte) bool {
	if bans != nil && bans.Find(member).Found {
		return sets.Board(key).Find(member).Found
	}
	return sets.Hidden(key).Find(member).Found
}

// applyBan adds a row in its new place before it removes the old one, so that the key is never empty in between.
func applyBan(key *keyspace.Key, bans *board.Board, member []byte) {
	if !isMisplaced(key, bans, member) {
		return
	}
	if ref := sets.Board(key).Find(member); ref.Found {
		if bans != nil && bans.Find(member).Found {
			sets.PutHidden(key, ref.Entry)
			sets.Remove(key, &ref)
			key.Notify(notify.SortedSet, "lb.ban")
			return
		}
	} else {
		sets.Put(key, sets.Hidden(key).Find(member).Entry)
	}
	sets.RemoveHidden(key, member)
	key.Notify(notify.SortedSet, "lb.unban")
}
