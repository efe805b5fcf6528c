package leaderboard

import (
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// EndAtPart ends the season of a part whose head is some periods further. The rows go to the part of the archive of
// a season, or are dropped if that is 0. The caller must give the part its new season afterwards.
func (s *Seasons) EndAtPart(key *keyspace.Key, periods, archived int) {
	config := *sets.Config(key)
	var turned *board.Board
	if config.Window > 0 && periods == 1 {
		turned = s.Turned(key)
	}
	left := turnRows(key, periods, turned)
	if archived == 0 {
		ClearRows(key)
	} else {
		name, _ := part.Parse(key.Name())
		spread := archiveSpread(config.Spread, archived, rules.Serving)
		archiveName := string(slot.ArchivePrefix(name.Board)) + rules.ArchiveInfix + strconv.Itoa(archived)
		archive := s.Space.Find(key.DB(), spread.Layout.Key([]byte(archiveName), name.Index))
		archive.Delete() // A repair of the archive may have made an empty part meanwhile.
		sets.MoveMembers(key, &archive, true)
		sets.SetSpread(&archive, spread)
	}
	left.putInto(key)
}

// ClearRows empties a board or a part.
func ClearRows(key *keyspace.Key) {
	sets.ReplaceMembers(key, board.New(key.Space().Layout()))
	ClearHidden(key)
}
