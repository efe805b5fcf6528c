package command

import (
	"bytes"
	"cmp"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/number"
	"rankd/engine/resp"
)

const (
	// maxSubmitRows keeps the outcomes of a call short enough to be stored with a token.
	maxSubmitRows = 1000
	// A row is a key, a member and a score.
	submitRowArgs = 3
	// A call with up to usualSubmitRows rows allocates no list.
	usualSubmitRows = 8
)

// submitRows are the arguments of the rows of an LB.MSUBMIT.
type submitRows [][]byte

func parseSubmitRows(args [][]byte) (rows submitRows, err error) {
	n, isCount := number.ParseInt(args[1])
	switch {
	case !isCount || n < 1 || n > maxSubmitRows:
		return nil, Errorf("ERR numrows must be a whole number from 1 to %d", maxSubmitRows)
	case 2+n*submitRowArgs > len(args):
		return nil, Error("ERR numrows must be the number of rows that follow, each with a key, a member and a score")
	}
	return args[2:][:n*submitRowArgs], nil
}

func (r submitRows) len() int { return len(r) / submitRowArgs }

func (r submitRows) name(row int) leaderboard.RowName {
	return leaderboard.RowName{Key: r[row*submitRowArgs], Member: r[row*submitRowArgs+1]}
}

func (r submitRows) score(row int) []byte { return r[row*submitRowArgs+2] }

// sort appends the numbers of the rows in the order of their keys and members. A token and its outcomes are
// stored in that order, so a client may list the rows of a resend in any order.
func (r submitRows) sort(order []int) ([]int, error) {
	compare := func(a, b int) int {
		x, y := r.name(a), r.name(b)
		return cmp.Or(bytes.Compare(x.Key, y.Key), bytes.Compare(x.Member, y.Member))
	}
	for row := range r.len() {
		order = append(order, row)
	}
	slices.SortFunc(order, compare)
	for i := 1; i < len(order); i++ {
		if compare(order[i-1], order[i]) == 0 {
			return nil, Errorf("ERR rows %d and %d have the same key and member", min(order[i-1], order[i])+1, max(order[i-1], order[i])+1)
		}
	}
	return order, nil
}

func (r submitRows) token(ctx *Context, order []int, id []byte) leaderboard.Token {
	names := make([]leaderboard.RowName, 0, usualSubmitRows)
	for _, row := range order {
		names = append(names, r.name(row))
	}
	return leaderboard.BatchToken(ctx.Space, ctx.DB, names, id)
}

func lbMultiSubmit(ctx *Context, args [][]byte) error {
	rows, err := parseSubmitRows(args)
	if err != nil {
		return err
	}
	o := parseOptions(args[2+len(rows):], "id", "data")
	var submission leaderboard.Submission
	id := readSubmitOptions(&o, &submission)
	order, err := rows.sort(make([]int, 0, usualSubmitRows))
	if err := cmp.Or(o.err, err); err != nil {
		return err
	}
	var token leaderboard.Token
	sorted := make([]leaderboard.Outcome, 0, usualSubmitRows)
	if id != nil {
		token = rows.token(ctx, order, id)
		sorted = leaderboard.FindToken(ctx.Space, &token, sorted)
	}
	places := append(make([]int, 0, usualSubmitRows), order...) // the index in sorted of each row
	for place, row := range order {
		places[row] = place
	}
	if len(sorted) != rows.len() {
		if err := checkRows(ctx, rows, &submission, id != nil); err != nil {
			return err
		}
		sorted = slices.Grow(sorted[:0], rows.len())[:rows.len()]
		for row, place := range places {
			key, config, _ := resolveRow(ctx, rows, row, &submission)
			_ = submission.Submit(&key, config, &ctx.rowBuffers, &sorted[place]) // No row can make another one fail.
		}
		if id != nil {
			leaderboard.StoreToken(ctx.Space, ctx.Level, &token, sorted)
		}
	}
	ctx.Out.Array(len(places))
	for _, place := range places {
		ReplyOutcome(ctx.Out, &sorted[place])
	}
	return nil
}

// resolveRow finds a row's board, and puts the row's member and score in the submission.
func resolveRow(ctx *Context, rows submitRows, row int, submission *leaderboard.Submission) (keyspace.Key, *rules.BoardConfig, error) {
	key, errKey := findSortedSet(ctx, rows.name(row).Key)
	config := leaderboard.ConfigFor(&key)
	submission.Member, submission.Score = rows.name(row).Member, score.Score{}
	return key, config, cmp.Or(errKey, parseSubmittedScore(config.Format, rows.score(row), &submission.Score))
}

// checkRows finds any error before a row is applied, and names the row in it.
func checkRows(ctx *Context, rows submitRows, submission *leaderboard.Submission, hasToken bool) error {
	for row := range rows.len() {
		key, config, err := resolveRow(ctx, rows, row, submission)
		if err == nil {
			err = submission.Check(&key, config, row)
		}
		if err != nil {
			return Errorf("%v (row %d); no row was submitted", err, row+1)
		}
	}
	if hasToken {
		return leaderboard.CheckTokenCap(ctx.Space)
	}
	return nil
}

// estimateMultiSubmit allows for a copy of the data in every row.
func estimateMultiSubmit(e *Estimate, args [][]byte) {
	rows, _ := parseSubmitRows(args)
	data, _ := (&options{args: args[2+len(rows):]}).find("data")
	for row := range rows.len() {
		name := rows.name(row)
		e.write(name.Key, e.sizeBoundOf(name.Key).plus(sizeBound{members: 1, sizeBytes: resp.ArgsBytes([][]byte{name.Member, data})}))
	}
	e.Need.Keep(rows.len() * len(data))
}
