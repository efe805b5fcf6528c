package command

import (
	"bytes"
	"slices"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
)

type operation uint8

const (
	union operation = iota
	intersection
	difference
)

// combination is a parsed ZUNION, ZINTER or ZDIFF, or one of their variants.
type combination struct {
	operation      operation
	stores, counts bool

	inputs     []algebra.Input
	aggregate  algebra.Aggregate
	withScores bool
	limit      int // for ZINTERCARD; 0 is none
}

func zcombine(op operation) Handler {
	return func(ctx *Context, args [][]byte) error {
		c := combination{operation: op}
		if err := parseCombination(ctx, &c, args[0], args[1:]); err != nil {
			return err
		}
		if err := reserveResult(ctx, &c); err != nil {
			return err
		}
		result := c.compute()
		defer result.Release()
		result.Sort()
		replyEntries(ctx.Out, result.Len(), result.All(), c.withScores)
		return nil
	}
}

func zcombinestore(op operation) Handler {
	return func(ctx *Context, args [][]byte) error {
		c := combination{operation: op, stores: true}
		if err := parseCombination(ctx, &c, args[0], args[2:]); err != nil {
			return err
		}
		result := c.compute()
		defer result.Release()
		if result.Len() > board.MaxLen {
			return errTooMany
		}
		result.Sort()
		storeEntries(ctx, sets.SortedSet, args[1], result.All())
		return nil
	}
}

func zintercard(ctx *Context, args [][]byte) error {
	c := combination{operation: intersection, counts: true}
	if err := parseCombination(ctx, &c, args[0], args[1:]); err != nil {
		return err
	}
	ctx.Out.Int(c.count())
	return nil
}

func (c *combination) count() (n int) {
	for range algebra.Intersection(c.inputs, algebra.Sum) {
		n++
		if n == c.limit {
			break
		}
	}
	return n
}

// reserveResult reserves the memory in which a read computes a combination.
func reserveResult(ctx *Context, c *combination) error {
	if !ctx.Runtime.HasMemoryLimit() {
		return nil
	}
	inputs := make([]sizeBound, len(c.inputs))
	for i, input := range c.inputs {
		inputs[i] = sizeBoundOf(input.Board)
	}
	_, scratchBytes := combinedSizeBound(c.operation, inputs)
	return ctx.Runtime.ReserveScratch(scratchBytes)
}

// compute does not sort the result. Equal inputs still give the same order, which replay depends on.
func (c *combination) compute() *algebra.Result {
	switch c.operation {
	case union:
		return algebra.Union(c.inputs, c.aggregate)
	case intersection:
		return algebra.Collect(algebra.Intersection(c.inputs, c.aggregate))
	}
	return algebra.Difference(c.inputs)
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
	c.inputs = make([]algebra.Input, n)
	for i := range c.inputs {
		key := ctx.find(args[1+i])
		if key.Exists() && key.Kind() != sets.SortedSet && key.Kind() != sets.Set {
			return errWrongType
		}
		c.inputs[i] = algebra.Input{Board: sets.Board(&key), Weight: 1, IsSet: key.Kind() == sets.Set}
	}
	for options := args[1+n:]; len(options) > 0; {
		options, err = c.takeOption(options)
		if err != nil {
			return err
		}
	}
	return checkRepeats(c.inputs)
}

func (c *combination) takeOption(args [][]byte) (rest [][]byte, err error) {
	weighs := c.operation != difference && !c.counts
	option, args := args[0], args[1:]
	switch {
	case weighs && is(option, "weights") && len(args) >= len(c.inputs):
		for i := range c.inputs {
			var ok bool
			c.inputs[i].Weight, ok = number.ParseScore(args[i])
			if !ok {
				return nil, Error("ERR weight value is not a float")
			}
		}
		return args[len(c.inputs):], nil
	case weighs && is(option, "aggregate") && len(args) > 0:
		names := []string{algebra.Sum: "sum", algebra.Min: "min", algebra.Max: "max", algebra.Count: "count"}
		if i := slices.IndexFunc(names, func(name string) bool { return is(args[0], name) }); i >= 0 {
			c.aggregate = algebra.Aggregate(i)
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
// entry format.
func checkRepeats(inputs []algebra.Input) error {
	const freeMembers, maxRepeats = 1 << 24, 16
	total, distinct := 0, 0
	for _, input := range inputs {
		total += input.Board.LookupCost()
	}
	if total <= freeMembers {
		return nil
	}
	seen := map[*board.Board]bool{}
	for _, input := range inputs {
		if !seen[input.Board] {
			seen[input.Board] = true
			distinct += input.Board.LookupCost()
		}
	}
	if total > distinct*maxRepeats {
		return Errorf("ERR large input keys are repeated more than %d times", maxRepeats)
	}
	return nil
}
