package command

import (
	"bytes"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/internal/value/texts"
)

// sortQuery is a call of SORT or SORT_RO.
type sortQuery struct {
	by            *sortPattern // nil if the elements are their own weights, or keep their order
	keepsOrder    bool
	alpha         bool
	descending    bool
	offset, limit int           // a negative limit means no limit
	gets          []sortPattern // never empty
	stores        bool
	destination   []byte
}

// These bound the work for each element. They are part of the log's format.
const maxSortGets, maxSortPatternBytes = 128, 1024

// parseSort reads the arguments after the key.
func parseSort(args [][]byte, mayStore bool) (q sortQuery, err error) {
	q.limit = -1
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch option := args[0]; {
		case is(option, "asc"), is(option, "desc"):
			q.descending = is(option, "desc")
		case is(option, "alpha"):
			q.alpha = true
		case is(option, "limit") && len(args) > 2:
			q.offset, q.limit, err = parseIntPair(args[1], args[2])
			args = args[2:]
		case (is(option, "by") || is(option, "get")) && len(args) > 1 && len(args[1]) > maxSortPatternBytes,
			is(option, "get") && len(q.gets) == maxSortGets:
			err = Errorf("ERR SORT takes at most %d GET patterns, and a pattern can have %d bytes", maxSortGets, maxSortPatternBytes)
		case is(option, "by") && len(args) > 1:
			q.by = new(parseSortPattern(args[1]))
			q.keepsOrder = q.keepsOrder || !q.by.namesKey
			args = args[1:]
		case is(option, "get") && len(args) > 1:
			q.gets = append(q.gets, parseSortPattern(args[1]))
			args = args[1:]
		case is(option, "store") && len(args) > 1 && mayStore:
			q.stores, q.destination = true, args[1]
			args = args[1:]
		default:
			err = errSyntax
		}
	}
	if q.keepsOrder {
		q.by = nil
	}
	if len(q.gets) == 0 {
		q.gets = []sortPattern{{isElement: true}}
	}
	return q, err
}

// page applies LIMIT to a result of some length.
func (q *sortQuery) page(length int) (from, to int) {
	from = min(max(q.offset, 0), length)
	if q.limit < 0 {
		return from, length
	}
	return from, from + min(q.limit, length-from)
}

// sortPattern is an argument of BY or GET. An element takes the place of its first star, which gives
// the name of a string, or of a hash if "->" and a field follow.
type sortPattern struct {
	isElement      bool // the pattern is "#"
	namesKey       bool // the pattern has a star
	prefix, suffix []byte
	field          []byte // empty for a string
}

func parseSortPattern(arg []byte) (p sortPattern) {
	p.isElement = string(arg) == "#"
	p.prefix, p.suffix, p.namesKey = bytes.Cut(arg, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

// sortJoin looks up the keys that patterns name. It reads only strings and hashes, which never have
// deferred work, so those keys need not catch up inside an entry.
type sortJoin struct {
	find func(name []byte) *keyspace.Key
	name []byte
}

// get returns what a pattern gives for an element. The value stays valid until its key changes.
func (j *sortJoin) get(p *sortPattern, element []byte) (value []byte, found bool) {
	if p.isElement {
		return element, true
	}
	if !p.namesKey {
		return nil, false
	}
	j.name = append(chunked.Append(append(j.name[:0], p.prefix...), element), p.suffix...)
	key := j.find(j.name)
	if len(p.field) > 0 {
		return hashes.Dict(key).Get(p.field)
	}
	return texts.Get(key), key.Kind() == texts.String
}
