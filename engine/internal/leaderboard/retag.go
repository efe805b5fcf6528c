package leaderboard

import (
	"slices"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
	"rankd/engine/slot"
)

// An archive from before sharding is not in its board's slot. Such archives may be too many for one entry, so they
// are renamed after sharding has started, while the first group has every slot and no move may begin. The boards
// come first, and then the archives that no board lists.

// renamingKey exists in keyspace.InternalDB until that is done.
var renamingKey = []byte("renaming-archives")

// IsRenamingArchives reports whether some archives may still have their names from before sharding.
func IsRenamingArchives(space *keyspace.Keyspace) bool {
	if space.Slots == nil {
		return false
	}
	key := space.Find(keyspace.InternalDB, renamingKey)
	return key.Exists()
}

// SetRenamingArchives starts or ends the renaming.
func SetRenamingArchives(space *keyspace.Keyspace, isRenaming bool) {
	key := space.Find(keyspace.InternalDB, renamingKey)
	if isRenaming {
		texts.Set(&key, nil)
	} else {
		key.Delete()
	}
}

func hasOldName(boardName []byte, archive rules.Archive) bool {
	name := []byte(archive.Name)
	return slot.Tag(name) == nil || slot.Of(name) != slot.Of(boardName)
}

// CountMisplaced counts the archives in a board's list that RenameArchives has yet to deal with.
func CountMisplaced(key *keyspace.Key) (n int) {
	for _, archive := range sets.Config(key).Archived {
		if hasOldName(key.Name(), archive) {
			n++
		}
	}
	return n
}

// RenameArchives gives up to limit of a board's archives names in its slot. They are named after the board,
// even if it had another name when their seasons ended. Those that no longer exist leave the list.
func RenameArchives(key *keyspace.Key, limit int) {
	config := sets.CopyOfConfig(key)
	old, renamed := config.Archived, 0
	config.Archived = make([]rules.Archive, 0, len(old))
	for _, archive := range old {
		if renamed < limit && hasOldName(key.Name(), archive) {
			renamed++
			found := key.Space().Find(key.DB(), []byte(archive.Name))
			Sweep(&found, false) // A sweep that is under way could miss the new name.
			if !stillExists(key, archive) {
				continue
			}
			archive.Name = string(moveArchive(key.Space().Find(key.DB(), found.Name()), key.Name()))
		}
		config.Archived = append(config.Archived, archive)
	}
	if renamed > 0 {
		sets.SetConfig(key, config)
	}
}

// RenameArchivesOfArrival must be called for a board that has just got its name, because the search for boards may miss that name.
func RenameArchivesOfArrival(key *keyspace.Key) {
	if n := len(sets.Config(key).Archived); n > 0 && IsRenamingArchives(key.Space()) {
		RenameArchives(key, n)
	}
}

// IsMisplacedOrphan reports whether a key is an archive without a hash tag. Once the boards have renamed theirs, no
// board lists it. An archive of feature level 1 in the default order cannot be told from a plain sorted set by then.
func IsMisplacedOrphan(key *keyspace.Key) bool {
	return slot.Tag(key.Name()) == nil && rules.SeasonInName(key.Name()) > 0 && key.Kind() == sets.SortedSet && HeaderOf(key).IsArchive
}

// RenameOrphan gives an archive the name that it would have got under sharding, so that a new board of the old name skips its season.
func RenameOrphan(key *keyspace.Key) {
	Sweep(key, false)
	if found := key.Space().Find(key.DB(), key.Name()); IsMisplacedOrphan(&found) {
		boardName, _ := rules.CutSeason(found.Name())
		moveArchive(found, boardName)
	}
}

// moveArchive overwrites no key. It repeats the season at the end of the name until the name is free.
func moveArchive(archive keyspace.Key, boardName []byte) (name []byte) {
	space := archive.Space()
	suffix := strconv.AppendInt([]byte(rules.ArchiveInfix), int64(rules.SeasonInName(archive.Name())), 10)
	target := space.Find(archive.DB(), slices.Concat(slot.ArchivePrefix(boardName), suffix))
	for target.Exists() {
		target = space.Find(archive.DB(), slices.Concat(target.Name(), suffix))
	}
	space.Quietly(func() { archive.MoveTo(&target) })
	target.Notify(notify.New, "new")
	archive.Notify(notify.Generic, "rename_from")
	target.Notify(notify.Generic, "rename_to")
	return target.Name()
}
