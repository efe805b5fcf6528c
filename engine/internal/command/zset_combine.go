package command

import (
	"bytes"
	"slices"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
)

type operation = algebra.Operation

const (
	union        = algebra.Union
	intersection = algebra.Intersection
	difference   = algebra.Difference
)

// combination is a parsed ZUNION, ZINTER or ZDIFF, or one of their variants.
type combination struct {
	algebra.Combination
	boards []*board.Board // the boards of the inputs
	kind   keyspace.Kind  // the type of the result

	stores, counts bool
	withScores     bool
	limit          int // for ZINTERCARD; 0 is none
}

func newCombination(op operation, kind keyspace.Kind) *combination {
	return &combination{Combination: algebra.Combination{Operation: op}, kind: kind}
}

func (c *combination) addInput(key *keyspace.Key) {
	c.boards = append(c.boards, sets.Board(key))
	c.Inputs = append(c.Inputs, algebra.Input{Members: sets.Board(key), Weight: 1, IsSet: key.Kind() == sets.Set})
}

func zcombine(op operation) Handler {
	return func(ctx *Context, args [][]byte) error {
		c := newCombination(op, sets.SortedSet)
		if err := parseCombination(ctx, c, args[0], args[1:]); err != nil {
			return err
		}
		return c.list(ctx)
	}
}

func parseZcombinestore(op operation) combinationParser {
	return func(ctx *Context, args [][]byte) (*combination, error) {
		c := newCombination(op, sets.SortedSet)
		c.stores = true
		return c, parseCombination(ctx, c, args[0], args[2:])
	}
}

func zintercard(ctx *Context, args [][]byte) error {
	c := newCombination(intersection, sets.SortedSet)
	c.counts = true
	if err := parseCombination(ctx, c, args[0], args[1:]); err != nil {
		return err
	}
	c.count(ctx)
	return nil
}

// A combinationParser reads a call of a command that stores a combination.
type combinationParser func(ctx *Context, args [][]byte) (*combination, error)

func storeCombination(parse combinationParser) Handler {
	return func(ctx *Context, args [][]byte) error {
		c, err := parse(ctx, args)
		if err != nil {
			return err
		}
		ctx.notifyMissingSources(args)
		result, taken := ctx.takePrecomputed(args)
		if taken == nil {
			result, err = buildCombination(ctx.Space.Layout(), &c.Combination, c.kind)
		}
		if err != nil {
			return err
		}
		return storeBoard(ctx, c.kind, args[1], result)
	}
}

func buildCombination(layout *board.Layout, c *algebra.Combination, kind keyspace.Kind) (board.Board, error) {
	result := c.Compute()
	defer result.Release()
	if result.Len() > board.MaxLen {
		return board.Board{}, errTooMany
	}
	if kind == sets.Set {
		result.ScoreByPosition()
	} else {
		result.Sort()
	}
	return result.Build(layout), nil
}

func (c *combination) count(ctx *Context) {
	c.read(ctx, func(inputs *algebra.Combination) { ctx.Out.Int(inputs.CountIntersection(c.limit)) })
}

func (c *combination) list(ctx *Context) error {
	if err := reserveResult(ctx, c); err != nil {
		return err
	}
	c.read(ctx, func(inputs *algebra.Combination) {
		result := inputs.Compute()
		defer result.Release()
		if c.kind == sets.Set {
			replySet(ctx.Out, result.Len(), result.All())
			return
		}
		result.Sort()
		replyEntries(ctx.Out, result.Len(), result.All(), c.withScores)
	})
	return nil
}

// reserveResult reserves the memory in which a read computes a combination.
func reserveResult(ctx *Context, c *combination) error {
	if !ctx.Runtime.HasMemoryLimit() {
		return nil
	}
	_, scratchBytes := c.sizeBound()
	return ctx.Runtime.ReserveScratch(scratchBytes)
}

func (c *combination) sizeBound() (result sizeBound, scratchBytes int) {
	inputs := make([]sizeBound, len(c.Inputs))
	for i, b := range c.boards {
		inputs[i] = sizeBoundOf(b)
	}
	return combinedSizeBound(c.Operation, inputs)
}

// parseCombination reads the arguments from numkeys on.
func parseCombination(ctx *Context, c *combination, name []byte, args [][]byte) error {
	n, err := parseInt(args[0])
	switch {
	case err != nil:
		return err
	case n < 1:
		return Errorf("ERR at least 1 input key is needed for '%s' command", bytes.ToLower(name))
	case n >= len(args):
		return errSyntax
	}
	for i := range n {
		key := ctx.find(args[1+i])
		if key.Exists() && key.Kind() != sets.SortedSet && key.Kind() != sets.Set {
			return errWrongType
		}
		c.addInput(&key)
	}
	for options := args[1+n:]; len(options) > 0; {
		options, err = c.takeOption(options)
		if err != nil {
			return err
		}
	}
	return checkRepeats(args[1:][:n], c.boards)
}

func (c *combination) takeOption(args [][]byte) (rest [][]byte, err error) {
	weighs := c.Operation != difference && !c.counts
	option, args := args[0], args[1:]
	switch {
	case weighs && is(option, "weights") && len(args) >= len(c.Inputs):
		for i := range c.Inputs {
			var ok bool
			c.Inputs[i].Weight, ok = number.ParseScore(args[i])
			if !ok {
				return nil, Error("ERR weight value is not a float")
			}
		}
		return args[len(c.Inputs):], nil
	case weighs && is(option, "aggregate") && len(args) > 0:
		names := []string{algebra.Sum: "sum", algebra.Min: "min", algebra.Max: "max", algebra.Count: "count"}
		if i := slices.IndexFunc(names, func(name string) bool { return is(args[0], name) }); i >= 0 {
			c.Aggregate = algebra.Aggregate(i)
			return args[1:], nil
		}
	case !c.stores && !c.counts && is(option, "withscores"):
		c.withScores = true
		return args, nil
	case c.counts && is(option, "limit") && len(args) > 0:
		c.limit, err = parseAtLeast(args[0], 0, "ERR LIMIT can't be negative")
		return args[1:], err
	}
	return nil, errSyntax
}

// checkRepeats keeps the work in proportion to the data. Naming one huge key a
// million times would otherwise stall the server, and every replay after it.
// Replay depends on these numbers, so they can only ever be raised by a new
// entry format. It compares names, because each lookup of a compact value gives another board.
func checkRepeats(names [][]byte, inputs []*board.Board) error {
	const freeMembers, maxRepeats = 1 << 24, 16
	total, distinct := 0, 0
	for _, input := range inputs {
		total += input.LookupCost()
	}
	if total <= freeMembers {
		return nil
	}
	seen := map[string]bool{}
	for i, input := range inputs {
		if !seen[string(names[i])] {
			seen[string(names[i])] = true
			distinct += input.LookupCost()
		}
	}
	if total > distinct*maxRepeats {
		return Errorf("ERR large input keys are repeated more than %d times", maxRepeats)
	}
	return nil
}
