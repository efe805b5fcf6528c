package command

import (
	"rankd/engine/internal/value/sets"
)

func combineSets(ctx *Context, op operation, names [][]byte) (*combination, error) {
	c := newCombination(op, sets.Set)
	for _, name := range names {
		key, err := ctx.findKind(name, sets.Set)
		if err != nil {
			return nil, err
		}
		c.addInput(&key)
	}
	return c, checkRepeats(names, c.boards)
}

func scombine(op operation) Handler {
	return func(ctx *Context, args [][]byte) error {
		c, err := combineSets(ctx, op, args[1:])
		if err != nil {
			return err
		}
		return c.list(ctx)
	}
}

func parseScombinestore(op operation) combinationParser {
	return func(ctx *Context, args [][]byte) (*combination, error) { return combineSets(ctx, op, args[2:]) }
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
	c.count(ctx)
	return nil
}
