package acl

import (
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// A reach says which keys a command can show or change besides those that it names.
type reach uint8

const (
	onlyNamedKeys reach = iota
	readsAll
	readsSnapshot // reads all keys, and the hashes of all passwords
	writesAll
	setsLimits     // is LB.TOKENS, which only shows the limits if it has no options
	joins          // is SORT, whose patterns make keys out of elements
	readsMatches   // reads the boards that MATCH selects, and their archives
	writesMatches  // writes the keys that MATCH selects
	setsTemplate   // gives rules to the boards that match its pattern, and so to their archives
	rotates        // creates and deletes archives of its board
	setsRules      // does so too, if one of its rules concerns archives
	adoptsArchives // is LB.RESTORE, whose board may later delete the archives that the call lists
)

var reaches = map[string]reach{
	"sort": joins, "sort_ro": joins,
	"snapshot|open": readsSnapshot, "snapshot|read": readsSnapshot, "snapshot|log": readsSnapshot,
	"lb.bans": readsAll,
	"lb.ban":  writesAll, "lb.unban": writesAll, "lb.feed|on": writesAll, "lb.feed|off": writesAll, "clock|rewind": writesAll,
	"lb.tokens": setsLimits, "lb.changes": readsMatches, "lb.erase": writesMatches,
	"lb.template|set": setsTemplate, "lb.template|del": setsTemplate,
	"lb.rotate": rotates, "lb.create": setsRules, "lb.alter": setsRules, "lb.restore": adoptsArchives,
}

// listUsers is the command whose right a snapshot needs too.
const listUsers = "acl|list"

// archiveInfix comes between a board's name and the number of a season.
const archiveInfix = ":season:"

// A keyRange is the keys that match a pattern, or their archives.
type keyRange struct {
	access     Access
	pattern    []byte
	isArchives bool
}

var everyKey = []byte("*")

// findRefusedReach returns the zero value if the selector covers all keys that a call reaches without naming them.
func (s *selector) findRefusedReach(c *Command, args [][]byte) keyRange {
	switch c.reach {
	case onlyNamedKeys:
	case readsAll, readsSnapshot:
		return s.refusedMatches(everyKey, Read)
	case writesAll:
		return s.refusedMatches(everyKey, Write)
	case setsLimits:
		if len(args) > 1 {
			return s.refusedMatches(everyKey, Write)
		}
	case joins:
		if parseSort(args).joinOption != "" {
			return s.refusedMatches(everyKey, Read)
		}
	case readsMatches:
		return s.refusedBoards(matchOption(args[2:]), Read)
	case writesMatches:
		return s.refusedMatches(matchOption(args[2:]), Write)
	case setsTemplate:
		return s.refusedBoards(args[2], Write)
	case rotates:
		return s.refusedArchives(args[1], Write)
	case setsRules:
		if concernsArchives(args[2:]) {
			return s.refusedArchives(args[1], Write)
		}
	case adoptsArchives:
		return s.refusedByRestore(args)
	}
	return keyRange{}
}

// matchOption takes pairs of a keyword and a value. The commands refuse a second MATCH.
func matchOption(options [][]byte) []byte {
	for ; len(options) > 1; options = options[2:] {
		if resp.Is(options[0], "match") && len(options[1]) > 0 {
			return options[1]
		}
	}
	return everyKey
}

func concernsArchives(rules [][]byte) bool {
	return hasKeyword(rules, "reset", "archive", "sealed", "unsealed")
}

func (s *selector) refusedMatches(pattern []byte, access Access) keyRange {
	if s.coversPattern(pattern, access) {
		return keyRange{}
	}
	return keyRange{access: access, pattern: pattern}
}

func (s *selector) refusedArchives(board []byte, access Access) keyRange {
	var space [256]byte
	if s.coversPrefix(append(append(space[:0], board...), archiveInfix...), access) {
		return keyRange{}
	}
	if s.tagsArchives() && s.coversPrefix(append(append(space[:0], slot.ArchivePrefix(board)...), archiveInfix...), access) {
		return keyRange{}
	}
	return keyRange{access: access, pattern: board, isArchives: true}
}

// refusedBoards checks the boards that match a pattern, and their archives.
func (s *selector) refusedBoards(pattern []byte, access Access) keyRange {
	if lacks := s.refusedMatches(pattern, access); lacks.access != 0 {
		return lacks
	}
	prefix, isWhole := literalPrefix(pattern)
	if isWhole {
		return s.refusedArchives(pattern, access)
	}
	if same := s.findPattern(pattern, access); same != nil && same.isOpenEnded || s.coversPrefix(prefix, access) {
		return keyRange{}
	}
	var space [256]byte
	if s.findPattern(append(append(space[:0], pattern...), archiveInfix+"*"...), access) != nil {
		return keyRange{}
	}
	return keyRange{access: access, pattern: pattern, isArchives: true}
}

// refusedByRestore reads "LB.RESTORE staging destination NX|REPLACE numarchives [archive ...] header".
func (s *selector) refusedByRestore(args [][]byte) keyRange {
	const countAt = 4
	rest := args[countAt+1:]
	n, ok := resp.ParseInt(args[countAt])
	if !ok || n < 0 || n > len(rest) {
		return keyRange{} // The command refuses the count.
	}
	for _, archive := range rest[:n] {
		if !s.mayAccess(archive, Write) {
			return keyRange{access: Write, pattern: archive}
		}
	}
	if hasKeyword(rest[n:], "reset") {
		return s.refusedArchives(args[2], Write)
	}
	return keyRange{}
}
