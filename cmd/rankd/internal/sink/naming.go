package sink

import (
	"slices"
	"strconv"
	"strings"

	"rankd/engine/slot"
)

// naming is how a server names archives. With sharding, those of "k" are "{k}:season:N", so that they have its slot.
type naming struct{ isSharded bool }

const archiveInfix = ":season:"

func withSeason(prefix string, season int) string {
	return prefix + archiveInfix + strconv.Itoa(season)
}

func (n naming) archiveName(board string, season int) string {
	if n.isSharded {
		board = string(slot.ArchivePrefix([]byte(board)))
	}
	return withSeason(board, season)
}

// cutSeason is the inverse of withSeason. The season is 0 for any other key.
func cutSeason(key string) (prefix string, season int) {
	at := strings.LastIndex(key, archiveInfix)
	if at < 0 {
		return key, 0
	}
	season, _ = strconv.Atoi(key[at+len(archiveInfix):])
	if season < 0 || withSeason(key[:at], season) != key {
		return key, 0
	}
	return key[:at], season
}

// board returns a key, or for the archive of that season the name of its board. The boards "k" and "{k}"
// have the same names for their archives, which count as those of "k".
func (n naming) board(key string, season int) string {
	if season == 0 || !strings.Contains(key, archiveInfix) {
		return key
	}
	prefix, isArchive := strings.CutSuffix(key, withSeason("", season))
	if !isArchive || !n.isSharded {
		return prefix
	}
	if boards := slot.Boards([]byte(prefix)); len(boards) > 0 {
		return string(boards[0])
	}
	return prefix
}

// keysOf lists the keys whose rows a target would store under a board and a season. The board comes last.
func (n naming) keysOf(board string, season int) []string {
	archives := slices.Compact([]string{withSeason(board, season), n.archiveName(board, season)})
	return append(slices.DeleteFunc(archives, func(key string) bool { return n.board(key, season) != board }), board)
}
