package command

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/probe"
	"rankd/engine/resp"
)

const errSpreadLex Error = "SPREAD lexical ranges do not work on a spread board"

// anchors returns the ends of a range by score, in the order of the walk.
func (r *bounds) anchors(reverse bool) (low, high probe.Anchor) {
	first, last := &r.min, &r.max
	if reverse {
		first, last = last, first
	}
	return probe.ScoreBound(first.score, first.exclusive), probe.ScoreBound(last.score, !last.exclusive)
}

func kindAt(offset int) QueryKind {
	if offset == 0 {
		return TopQuery
	}
	return PageQuery
}

// limited refuses a range that is too long for the client, before its rows are fetched.
func (q *SpreadQuery) limited(from, to int) (int, int, error) {
	if err := checkRange(&q.Out, to-from); err != nil {
		return 0, 0, err
	}
	return q.fitting(from, to)
}

func (q *SpreadQuery) fitting(from, to int) (int, int, error) {
	if !fitsItems(q.restart(), to-from) {
		return 0, 0, probe.ErrTooLarge
	}
	return from, to, nil
}

func (q *SpreadQuery) planRange(r rangeQuery, args [][]byte) (probe.Task, error) {
	bounds, err := r.parse(args[1:])
	if err != nil {
		return nil, err
	}
	l := q.entryListing(r.withScores)
	if r.reverse {
		l.Direction = probe.Down
	}
	switch start, stop := bounds.min.rank, bounds.max.rank; r.by {
	case byLex:
		return nil, errSpreadLex
	case byScore:
		l.Low, l.High = bounds.anchors(r.reverse)
		l.Offset, l.Len, r.reverse = max(r.offset, 0), r.limit, false // The places already count in the order of the walk.
		l.Range = func(c *probe.Counts) (from, to int, err error) { return q.limited(r.page(c.Low, max(c.Low, c.High))) }
	default:
		l.Offset = start
		if (start < 0) == (stop < 0) && stop-start < board.MaxLen {
			l.Len = max(0, stop-start+1)
		}
		l.Range = func(c *probe.Counts) (from, to int, err error) { return q.limited(indexRange(start, stop, c.Total)) }
	}
	q.Kind = kindAt(l.Offset)
	return l, nil
}

// entryListing lacks a Range.
func (q *SpreadQuery) entryListing(withScores bool) *probe.Listing {
	return &probe.Listing{High: probe.Anchor{Kind: probe.AtEnd}, Len: -1, Write: func(_ *probe.Counts, rows *probe.Rows) {
		writeEntries(q.restart(), rows.To-rows.From, rows.All(), withScores)
	}}
}

// rowListing reads the last options. Its result lacks a Range.
func (q *SpreadQuery) rowListing(o *options, n int) *probe.Listing {
	q.form = parseRowForm(o)
	return &probe.Listing{
		Direction: probe.BestFirst, High: probe.Anchor{Kind: probe.AtEnd}, Len: n, Write: q.writeRows,
		WithData: q.form.withData, CountsTies: q.form.style == competition, CountsScores: q.form.style == dense,
	}
}

func (q *SpreadQuery) writeRows(c *probe.Counts, rows *probe.Rows) {
	if rows == nil {
		q.restart().NullArray()
		return
	}
	q.form.format = c.State.Format
	q.form.writeRows(q.restart(), rows.All(), rows.From, rows.To, func(board.Entry) int {
		return rankIn(q.form.style, rows.From, rows.Ahead, rows.Scores)
	})
}

func (q *SpreadQuery) planTop(args [][]byte) (probe.Task, error) {
	n, offset, o := parseLBTop(args)
	l := q.rowListing(&o, n)
	q.Kind, l.Offset = kindAt(offset), offset
	l.Range = func(c *probe.Counts) (from, to int, err error) {
		return q.limited(min(offset, c.Total), min(offset+n, c.Total))
	}
	return l, o.err
}

func (q *SpreadQuery) planAround(args [][]byte) (probe.Task, error) {
	n, o := parseLBAround(args)
	l := q.rowListing(&o, 2*n+1)
	l.Low.Kind, l.Member = probe.AtMember, args[2]
	l.Range = func(c *probe.Counts) (from, to int, err error) { return q.limited(placesAround(c.Low, n, c.Total)) }
	return l, o.err
}

func (q *SpreadQuery) planPage(args [][]byte) (probe.Task, error) {
	n, o := parseLBPage(args)
	l, isFirst := q.rowListing(&o, n), string(args[2]) == "0"
	if o.err != nil {
		return nil, o.err
	}
	var end pageEnd
	q.Kind = TopQuery
	if !isFirst {
		var err error
		end, err = parsePageCursor(args[2])
		if err != nil {
			return nil, err
		}
		q.Kind, l.Low = PageQuery, probe.Anchor{Kind: probe.AtCursor, IsAfter: true, Entry: end.entry(score.Format{Len: end.fields})}
	}
	l.Range = func(c *probe.Counts) (from, to int, err error) {
		if !isFirst && !end.suits(c.State.Format, c.Total) {
			return 0, 0, errInvalidCursor
		}
		return q.limited(c.Low, min(c.Low+n, c.Total))
	}
	l.Write = func(c *probe.Counts, rows *probe.Rows) {
		q.writeRows(c, rows)
		next, header := []byte("0"), resp.Writer{LimitBytes: q.Out.LimitBytes}
		if rows.To < c.Total {
			next = pageCursor(c.State.Format, &rows.Last)
		}
		if q.Out.Fits(len(next)) {
			header.Array(2)
			header.Bulk(next)
			q.Out.Buffer = resp.Append(header.Buffer, q.Out.Buffer)
		}
	}
	return l, nil
}

func (q *SpreadQuery) planCutoff(args [][]byte) (probe.Task, error) {
	percents := make([]float64, len(args[2:]))
	for i, arg := range args[2:] {
		var err error
		percents[i], err = parsePercent(arg)
		if err != nil {
			return nil, err
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(percents)))
	// Each percentage costs as much as a page at a deep offset.
	const maxPercents = 1000
	if len(distinct) > maxPercents {
		return nil, Errorf("SPREAD a spread board gives at most %d cutoffs in one call", maxPercents)
	}
	task, scores := &probe.Listings{All: make([]probe.Listing, len(distinct))}, make([]resp.Writer, len(distinct))
	for i, percent := range distinct {
		task.All[i] = cutoffListing(percent, &scores[i])
		scores[i].RESP3, scores[i].LimitBytes = q.Out.RESP3, q.Out.LimitBytes
	}
	task.Finish = func() {
		out := q.restart()
		out.Array(len(percents))
		for _, percent := range percents {
			if i, _ := slices.BinarySearch(distinct, percent); out.Fits(len(scores[i].Buffer)) {
				out.Raw(scores[i].Buffer)
			}
		}
	}
	return task, nil
}

func cutoffListing(percent float64, out *resp.Writer) probe.Listing {
	return probe.Listing{
		Direction: probe.BestFirst, High: probe.Anchor{Kind: probe.AtEnd}, Fraction: percent / 100, Len: 1,
		Range: func(c *probe.Counts) (from, to int, err error) {
			if c.Total == 0 {
				return 0, 0, nil
			}
			place := cutoffPlace(percent, c.Total)
			return place, place + 1, nil
		},
		Write: func(c *probe.Counts, rows *probe.Rows) {
			out.Rewind(0)
			if c.Total == 0 {
				out.Null()
			}
			for entry := range rows.All() {
				replyScoreOfEntry(out, c.State.Format, &entry)
			}
		},
	}
}
