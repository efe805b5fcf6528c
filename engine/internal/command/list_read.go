package command

import (
	"cmp"
	"math"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/lists"
	"rankd/engine/resp"
)

func llen(ctx *Context, key keyspace.Key, _ [][]byte) error {
	ctx.Out.Int(lists.Of(&key).Len())
	return nil
}

func lindex(ctx *Context, key keyspace.Key, args [][]byte) error {
	index, found, err := parseListIndex(args[0], lists.Of(&key).Len())
	switch {
	case found:
		ctx.Out.Bulk(lists.Of(&key).At(index))
	case err != nil && key.Exists():
		return err
	default:
		ctx.Out.Null()
	}
	return nil
}

// parseListIndex reads an index, which counts from the tail if it is negative.
func parseListIndex(arg []byte, length int) (index int, found bool, err error) {
	index, err = parseInt(arg)
	if index < 0 {
		index += length
	}
	return index, err == nil && index >= 0 && index < length, err
}

func lrange(ctx *Context, args [][]byte) error {
	key, from, to, err := resolveListRange(ctx, args)
	if err != nil {
		return err
	}
	if err := checkRange(ctx.Out, to-from); err != nil {
		return err
	}
	elements := lists.Of(&key)
	replyBytes := leastReplyBytes(elements, from, to)
	fits := func() bool { return ctx.Out.Fits(replyBytes) }
	isLong := ctx.isLongRead(to - from + replyBytes/bytesPerCost)
	if isLong && ctx.fitsStreamed(fits) {
		streamElements(ctx, elements.View(from, to))
	} else if !isLong && fits() {
		replyElements(ctx.Out, elements, from, to, false)
	}
	return nil
}

// resolveListRange reads a key and two inclusive indexes, and returns the elements [from, to) that they select.
func resolveListRange(ctx *Context, args [][]byte) (key keyspace.Key, from, to int, err error) {
	start, stop, err := parseIntPair(args[2], args[3])
	if err != nil {
		return key, 0, 0, err
	}
	key, err = ctx.findKind(args[1], lists.List)
	from, to = indexRange(start, stop, lists.Of(&key).Len())
	return key, from, to, err
}

// leastReplyBytes is a close lower bound on the size of a reply that lists the elements [from, to).
func leastReplyBytes(elements *lists.Elements, from, to int) int {
	const extraFramingBytes = 4 // A reply frames an element with at least six bytes, and a list does with two.
	return elements.RangeBytes(from, to) + (to-from)*extraFramingBytes
}

func replyElements(out *resp.Writer, elements *lists.Elements, from, to int, reverse bool) {
	out.Array(to - from)
	for element := range elements.Range(from, to, reverse) {
		out.Bulk(element)
		if out.Overflowed() {
			return
		}
	}
}

// streamElements lists a view without the lock, and sends the output to the client as it grows.
func streamElements(ctx *Context, view *lists.View) {
	ctx.Runtime.Unlocked(func() {
		ctx.Out.Array(view.Len())
		for element := range view.Range(0, view.Len(), false) {
			ctx.Out.Bulk(element)
			if ctx.Out.Overflowed() || !ctx.Runtime.SendOutput(view.RetainedBytes()) {
				return
			}
		}
	})
}

// positionSearch is a call of LPOS, with its progress.
type positionSearch struct {
	wanted   []byte
	fromTail bool
	counted  bool // the reply is an array
	skipped  int  // the number of matches that are still to be passed over
	limit    int
	maxLen   int
	found    int
}

func lpos(ctx *Context, args [][]byte) error {
	search, err := parsePositionSearch(args[2:])
	if err != nil {
		return err
	}
	key, err := ctx.findKind(args[1], lists.List)
	if err != nil {
		return err
	}
	start := len(ctx.Out.Buffer)
	search.run(ctx, lists.Of(&key))
	if search.counted && !ctx.Out.Overflowed() {
		insertHeader(ctx.Out, start, func(out *resp.Writer) { out.Array(search.found) })
	} else if search.found == 0 {
		ctx.Out.Null()
	}
	return nil
}

// parsePositionSearch reads the arguments from the element on.
func parsePositionSearch(args [][]byte) (s positionSearch, err error) {
	rank, count, maxLen := 1, 1, 0
	for options := args[1:]; len(options) > 0; options = options[2:] {
		switch {
		case len(options) < 2:
			err = errSyntax
		case is(options[0], "rank"):
			rank, err = parseNegatable(options[1])
			if err == nil && rank == 0 {
				err = Error("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
					"or use negative to start from the end of the list")
			}
		case is(options[0], "count"):
			s.counted = true
			count, err = parseAtLeast(options[1], 0, "ERR COUNT can't be negative")
		case is(options[0], "maxlen"):
			maxLen, err = parseAtLeast(options[1], 0, "ERR MAXLEN can't be negative")
		default:
			err = errSyntax
		}
		if err != nil {
			return s, err
		}
	}
	s.wanted, s.fromTail, s.skipped = args[0], rank < 0, max(rank, -rank)-1
	s.limit, s.maxLen = cmp.Or(count, math.MaxInt), cmp.Or(maxLen, math.MaxInt)
	return s, nil
}

// run writes the indexes of the matches. It opens a view only once the search has turned out to be long.
func (s *positionSearch) run(ctx *Context, elements *lists.Elements) {
	side, length := listEnd(s.fromTail), elements.Len()
	total := min(length, s.maxLen)
	locked := total
	if ctx.isLongRead(total) {
		locked = ctx.LongCost
	}
	from, to := side.indexes(length, locked)
	done := s.scan(ctx.Out, elements, from, to, 0)
	if done || locked == total || ctx.LogIsBehind {
		return
	}
	from, to = locked, total
	if s.fromTail {
		from, to = length-total, length-locked
	}
	view := elements.View(from, to)
	ctx.Runtime.Unlocked(func() { s.scan(ctx.Out, &view.Elements, 0, view.Len(), from) })
}

// scan searches the elements [from, to), and adds shift to each index that it writes.
func (s *positionSearch) scan(out *resp.Writer, elements *lists.Elements, from, to, shift int) (done bool) {
	const maxIndexBytes = 24
	index, step := from, 1
	if s.fromTail {
		index, step = to-1, -1
	}
	for element := range elements.Range(from, to, s.fromTail) {
		switch {
		case string(element) != string(s.wanted):
		case s.skipped > 0:
			s.skipped--
		default:
			out.Int(shift + index)
			s.found++
			if s.found == s.limit || !out.Fits(maxIndexBytes) {
				return true
			}
		}
		index += step
	}
	return false
}
