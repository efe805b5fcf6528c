package command

import (
	"rankd/engine/internal/probe"
)

func (q *SpreadQuery) planCount(low, high probe.Anchor) probe.Task {
	return &probe.Survey{Probes: []probe.Probe{probe.Count(probe.Up, low, high)}, Use: func(results []probe.Result) (probe.Task, error) {
		q.restart().Int(max(0, results[0].High-results[0].Low))
		return nil, nil
	}}
}

func (q *SpreadQuery) planRank(name string, args [][]byte, direction probe.Direction) (task probe.Task, err error) {
	q.withScore, err = parseRank(name, args)
	q.Kind, q.ranking = RankQuery, probe.Ranking{Direction: direction, Members: args[2:3], Write: q.writeRank}
	return &q.ranking, err
}

func (q *SpreadQuery) writeRank(_ *probe.State, found []probe.Ranked) {
	if len(found) == 0 {
		writeRank(q.restart(), 0, 0, false, q.withScore)
	} else {
		writeRank(q.restart(), found[0].Place, found[0].Score, true, q.withScore)
	}
}

// planRanking reads the last options, and returns any error in them.
func (q *SpreadQuery) planRanking(members [][]byte, o *options, write func(*probe.State, []probe.Ranked)) (probe.Task, error) {
	q.form = parseRowForm(o)
	q.ranking = probe.Ranking{Direction: probe.BestFirst, Members: members, Write: write}
	q.ranking.WithData, q.ranking.CountsTies, q.ranking.CountsScores = q.form.withData, q.form.style != ordinal, q.form.style == dense
	return &q.ranking, o.err
}

// rankIn gives the rank that players see, from the numbers of the rows, of the better rows and of the better scores ahead.
func rankIn(style style, place, ahead, scores int) int {
	return 1 + [...]int{ordinal: place, competition: ahead, dense: scores}[style]
}

func rankOf(style style, row *probe.Ranked) int {
	return rankIn(style, row.Place, row.Ahead, row.Scores)
}

func (q *SpreadQuery) planLBRank(args [][]byte) (probe.Task, error) {
	o := parseLBRank(args)
	q.Kind = RankQuery
	return q.planRanking(args[2:3], &o, q.writeStanding)
}

func (q *SpreadQuery) writeStanding(state *probe.State, found []probe.Ranked) {
	if len(found) == 0 {
		q.restart().NullArray()
		return
	}
	row, style := &found[0], q.form.style
	q.form.format = state.Format
	q.form.writeStanding(q.restart(), &row.Entry, rankOf(style, row), rankOf(min(style, competition), row), row.Total)
}

func (q *SpreadQuery) planAmong(args [][]byte) (probe.Task, error) {
	members, o, ok := parseAmong(args)
	if !ok {
		return nil, errAmongCount
	}
	return q.planRanking(members, &o, func(state *probe.State, found []probe.Ranked) {
		out := q.restart()
		q.form.format = state.Format
		out.Array(len(found))
		for i := 0; i < len(found) && !out.Overflowed(); i++ {
			q.form.replyRow(out, rankOf(q.form.style, &found[i]), &found[i].Entry)
		}
	})
}
