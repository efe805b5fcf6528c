package rules

import (
	"bytes"

	"rankd/engine/glob"
	"rankd/engine/internal/number"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// ArchiveInfix stands between a board's name and the season's number in the name of an archive.
const ArchiveInfix = ":season:"

// CutSeason returns the name of the board whose archive would have this name.
func CutSeason(name []byte) (boardName []byte, hasSeason bool) {
	end := len(name)
	for end > 0 && '0' <= name[end-1] && name[end-1] <= '9' {
		end--
	}
	if end == len(name) {
		return nil, false
	}
	return bytes.CutSuffix(name[:end], []byte(ArchiveInfix))
}

// SeasonInName returns the season whose archive would have this name, or 0.
func SeasonInName(name []byte) int {
	if boardName, hasSeason := CutSeason(name); hasSeason {
		if season, ok := number.ParseInt(name[len(boardName)+len(ArchiveInfix):]); ok {
			return season
		}
	}
	return 0
}

// MatchesKey reports whether a pattern for the feed or for an erasure matches a key. Under sharding an archive
// also matches by the name that it would have without, so that "game:*" goes on covering the archives of its boards.
// A part matches by the name of its board.
func MatchesKey(pattern, name []byte, isSharded bool) bool {
	if !isSharded {
		return glob.Match(pattern, name)
	}
	name = part.Visible(name)
	if glob.Match(pattern, name) {
		return true
	}
	plain := slot.PlainArchiveName(name)
	return plain != nil && glob.Match(pattern, plain)
}
