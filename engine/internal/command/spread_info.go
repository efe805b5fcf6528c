package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/probe"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
)

func (s boardSize) appendTo(data []byte) []byte {
	for _, n := range [...]int{s.members, s.memoryBytes, s.shards, s.banned} {
		data = wire.AppendInt(data, n)
	}
	return data
}

func readBoardSize(r *wire.Reader) boardSize { return boardSize{r.Int(), r.Int(), r.Int(), r.Int()} }

// measure asks each part for its size.
func (q *SpreadQuery) measure(use func(state *probe.State, sizes []boardSize, sum boardSize) (probe.Task, error)) probe.Task {
	probes, question := make([]probe.Probe, len(q.Layout.Slots)), appendQuestion(askSize, false)
	for i := range probes {
		probes[i] = probe.Custom(i, question)
	}
	return &probe.Survey{Probes: probes, Use: func(results []probe.Result) (probe.Task, error) {
		sizes, sum := make([]boardSize, len(results)), boardSize{}
		for i := range results {
			s := readBoardSize(&wire.Reader{Data: results[i].Custom})
			sizes[i], sum = s, boardSize{sum.members + s.members, sum.memoryBytes + s.memoryBytes, sum.shards + s.shards, sum.banned + s.banned}
		}
		return use(&results[0].State, sizes, sum)
	}}
}

func (q *SpreadQuery) planMemoryUsage(args [][]byte) (probe.Task, error) {
	return q.measure(func(_ *probe.State, _ []boardSize, sum boardSize) (probe.Task, error) {
		q.restart().Int(sum.memoryBytes)
		return nil, nil
	}), checkSamples(args[3:])
}

// planInfo has the head write the reply, because only the head knows the archives.
func (q *SpreadQuery) planInfo(args [][]byte) (probe.Task, error) {
	switch err := checkInfoOptions(args); {
	case err != nil:
		return nil, err
	case len(args) == 3 && is(args[2], "shards"):
		return nil, Error("SPREAD each part of a spread board has shards of its own; use LB.INFO key PARTS")
	case len(args) == 3:
		return q.measure(q.writeParts), nil
	}
	return q.measure(func(state *probe.State, _ []boardSize, sum boardSize) (probe.Task, error) {
		question := appendQuestion(askInfo, q.Out.RESP3, sum.appendTo(wire.AppendInt(wire.AppendInt(nil, state.Season), state.Period)))
		return &probe.Survey{Probes: []probe.Probe{probe.Custom(len(q.Layout.Slots), question)}, Use: func(results []probe.Result) (probe.Task, error) {
			if len(results[0].Custom) == 0 {
				return nil, probe.ErrMixed
			}
			return q.relay(results)
		}}, nil
	}), nil
}

// answerInfo writes nothing if the sizes are of another season than the head's.
func answerInfo(ctx *Context, head *keyspace.Key, question []byte) {
	r, config := wire.Reader{Data: question}, sets.Config(head)
	if season, period := r.Int(), r.Int(); season == config.Season && period == config.Period {
		replyInfo(ctx, head, readBoardSize(&r))
	}
}

func (q *SpreadQuery) writeParts(_ *probe.State, sizes []boardSize, _ boardSize) (probe.Task, error) {
	out := q.restart()
	out.Array(len(sizes))
	for i, size := range sizes {
		out.Array(3)
		out.Int(int(q.Layout.Slots[i]))
		out.Int(size.members)
		out.Int(size.memoryBytes)
	}
	return nil, nil
}
