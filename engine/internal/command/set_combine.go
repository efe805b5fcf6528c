package command

import (
	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/value/sets"
)

func combineSets(ctx *Context, op operation, names [][]byte) (c combination, err error) {
	c.operation = op
	for _, name := range names {
		key, err := ctx.findKind(name, sets.Set)
		if err != nil {
			return c, err
		}
		c.inputs = append(c.inputs, algebra.Input{Board: sets.Board(&key), IsSet: true})
	}
	return c, checkRepeats(c.inputs)
}

func scombine(op operation) Handler {
	return func(ctx *Context, args [][]byte) error {
		c, err := combineSets(ctx, op, args[1:])
		if err != nil {
			return err
		}
		if err := reserveResult(ctx, &c); err != nil {
			return err
		}
		result := c.compute()
		defer result.Release()
		replySet(ctx.Out, result.Len(), result.All())
		return nil
	}
}

func scombinestore(op operation) Handler {
	return func(ctx *Context, args [][]byte) error {
		c, err := combineSets(ctx, op, args[2:])
		if err != nil {
			return err
		}
		result := c.compute()
		defer result.Release()
		if result.Len() > board.MaxLen {
			return errTooMany
		}
		result.ScoreByPosition()
		storeEntries(ctx, sets.Set, args[1], result.All())
		return nil
	}
}

func sintercard(ctx *Context, args [][]byte) error {
	n, err := parseAtLeast(args[1], 1, "ERR numkeys should be greater than 0")
	if err != nil {
		return err
	}
	if n > len(args)-2 {
		return Error("ERR Number of keys can't be greater than number of args")
	}
	limit := 0
	for options := args[2+n:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "limit") {
			return errSyntax
		}
		limit, err = parseAtLeast(options[1], 0, "ERR LIMIT can't be negative")
		if err != nil {
			return err
		}
	}
	c, err := combineSets(ctx, intersection, args[2:][:n])
	if err != nil {
		return err
	}
	c.limit = limit
	ctx.Out.Int(c.count())
	return nil
}
