package command

import (
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/resp"
)

// rowForm says how a reply shows the rows of a board.
type rowForm struct {
	format   score.Format
	style    style
	withData bool
}

func (f rowForm) extraItems() int {
	if f.withData {
		return 1
	}
	return 0
}

// replyRows sends the rows at the places [from, to). It looks up only the first rank, and counts on from there.
func replyRows(ctx *Context, s standings, from, to int, form rowForm) error {
	if err := checkRange(ctx.Out, to-from); err != nil {
		return err
	}
	low := min(s.flip(from), s.flip(to-1))
	rows := listing{s.Board, low, low + to - from, !s.ascending, true}
	if rows.isLong(ctx) || form.withData && ctx.isLongRead(dataCost(s.Board, to-from)) {
		streamRows(ctx, rows, from, s.rankAt(from, s.at(from), form.style), form)
	} else if expectMembers(ctx.Out, s.Board, low, low+to-from, to-from, true) {
		form.writeRows(ctx.Out, s.places(from, to), from, to, func(first board.Entry) int { return s.rankAt(from, first, form.style) })
	}
	return nil
}

// dataCost is about the work of copying the data of some rows, in the unit of Board.LookupCost.
func dataCost(b *board.Board, rows int) int {
	const bytesPerLookup = 256
	if b.IsPacked() || rows == 0 {
		return 0
	}
	return rows * (b.SizeBytes() / b.Len() / bytesPerLookup)
}

func streamRows(ctx *Context, rows listing, from, firstRank int, form rowForm) {
	rows.stream(ctx, func(entries iter.Seq[board.Entry]) {
		form.writeRows(ctx.Out, entries, from, from+rows.to-rows.from, func(board.Entry) int { return firstRank })
	})
}

func (f rowForm) writeRows(out *resp.Writer, entries iter.Seq[board.Entry], from, to int, firstRank func(board.Entry) int) {
	out.Array(to - from)
	var last struct { // Variables that the loop changes are on the heap, so they share one allocation.
		count, rank int
		score       score.Score
	}
	for entry := range entries {
		isTied := false
		if f.style != ordinal {
			present := f.format.Of(&entry)
			isTied, last.score = present == last.score, present
		}
		last.count++
		switch {
		case last.count == 1:
			last.rank = firstRank(entry)
		case isTied:
		case f.style == dense:
			last.rank++
		default:
			last.rank = from + last.count
		}
		f.replyRow(out, last.rank, &entry)
		if out.Overflowed() {
			break
		}
	}
}

func (f rowForm) replyRow(out *resp.Writer, rank int, entry *board.Entry) {
	out.Array(3 + f.extraItems())
	out.Int(rank)
	out.Bulk(entry.Member)
	replyScoreOfEntry(out, f.format, entry)
	if f.withData {
		replyData(out, entry)
	}
}

func replyScoreOfEntry(out *resp.Writer, format score.Format, entry *board.Entry) {
	if format.Len == 0 {
		out.Score(entry.Score)
	} else {
		replyScore(out, format, new(format.Of(entry)))
	}
}

// replyScore sends fields as a string in every protocol, since a double would round them.
func replyScore(out *resp.Writer, format score.Format, s *score.Score) {
	if format.Len == 0 {
		out.Score(s.Number)
		return
	}
	var text [board.MaxFields * len("-9223372036854775808,")]byte
	out.Bulk(format.AppendText(text[:0], *s))
}

func replyData(out *resp.Writer, entry *board.Entry) {
	data := score.DataOf(entry)
	replyFound(out, data, len(data) > 0)
}
