package command

import (
	"rankd/engine/internal/probe"
	"rankd/engine/part"
	"rankd/engine/resp"
)

// QueryKind groups the reads of a spread board by the rounds that they need.
type QueryKind uint8

// The kinds of query.
const (
	OtherQuery QueryKind = iota
	RankQuery            // the rank of one member
	TopQuery             // a range without an offset
	PageQuery            // a range at an offset, or after a cursor
)

// SpreadQuery is a read of all parts of a board, on the node that has the client. Its reply is that of the
// command's own handler, with which it shares the parsing and the writing.
type SpreadQuery struct {
	Layout *part.Layout
	Out    resp.Writer // holds only this reply
	Kind   QueryKind
	// IsRandom says that an equal call must not share the reply.
	IsRandom bool
	// MayTakeLong says that the query can take long although its probes and answers are short.
	MayTakeLong bool

	// These save the most common query its allocations.
	ranking   probe.Ranking
	withScore bool
	form      rowForm
}

// Plan returns the task that writes the reply to a call, or else the call's error.
func (q *SpreadQuery) Plan(name string, args [][]byte) (probe.Task, error) {
	switch name {
	case "zrank":
		return q.planRank(name, args, probe.Up)
	case "zrevrank":
		return q.planRank(name, args, probe.Down)
	case "zcard":
		return q.planCount(probe.Anchor{}, probe.Anchor{Kind: probe.AtEnd}), nil
	case "zcount":
		bounds, err := parseRange(byScore, args[2], args[3])
		return q.planCount(bounds.anchors(false)), err
	case "zrange":
		return q.planRange(rangeQuery{takesMode: true}, args)
	case "zrevrange":
		return q.planRange(rangeQuery{reverse: true}, args)
	case "zrangebyscore":
		return q.planRange(rangeQuery{by: byScore}, args)
	case "zrevrangebyscore":
		return q.planRange(rangeQuery{by: byScore, reverse: true}, args)
	case "zscan":
		return q.planScan(args)
	case "zrandmember":
		return q.planPick(args)
	case "lb.rank":
		return q.planLBRank(args)
	case "lb.among":
		return q.planAmong(args)
	case "lb.top":
		return q.planTop(args)
	case "lb.page":
		return q.planPage(args)
	case "lb.around":
		return q.planAround(args)
	case "lb.cutoff":
		return q.planCutoff(args)
	case "lb.dump":
		return q.planDump(args)
	case "lb.info":
		return q.planInfo(args)
	case "memory|usage":
		return q.planMemoryUsage(args)
	}
	return nil, Errorf("SPREAD '%s' does not work on a spread board", name)
}

// restart returns the output without what an earlier attempt has written.
func (q *SpreadQuery) restart() *resp.Writer {
	q.Out.Rewind(0)
	return &q.Out
}

// relay sends a reply that a part has written.
func (q *SpreadQuery) relay(results []probe.Result) (probe.Task, error) {
	if out, reply := q.restart(), results[0].Custom; out.Fits(len(reply)) {
		out.Raw(reply)
	}
	return nil, nil
}
