package command

import (
	"cmp"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/lists"
)

// indexes returns the range of count elements at this end of a list, or of all elements if there are fewer.
func (e listEnd) indexes(length, count int) (from, to int) {
	count = min(count, length)
	if e == tail {
		return length - count, length
	}
	return 0, count
}

// element returns the element at this end of a list.
func (e listEnd) element(key *keyspace.Key) []byte {
	index, _ := e.indexes(lists.Of(key).Len(), 1)
	return lists.Of(key).At(index)
}

func pop(side listEnd) Handler {
	return func(ctx *Context, args [][]byte) error {
		if len(args) > 3 {
			return ArityError(ctx.Command.Name)
		}
		count, counted, err := parsePopCount(args)
		if err != nil {
			return err
		}
		key, err := ctx.findKind(args[1], lists.List)
		switch {
		case err != nil:
			return err
		case key.Exists() && counted:
			popMany(ctx, &key, side, count)
		case key.Exists():
			popOne(ctx, &key, side)
		case counted:
			ctx.Out.NullArray()
		default:
			ctx.Out.Null()
		}
		return nil
	}
}

func popOne(ctx *Context, key *keyspace.Key, side listEnd) {
	ctx.Out.Bulk(side.element(key))
	removeAtEnd(ctx, key, side, 1)
}

func popMany(ctx *Context, key *keyspace.Key, side listEnd, count int) {
	from, to := side.indexes(lists.Of(key).Len(), count)
	replyElements(ctx.Out, lists.Of(key), from, to, side == tail)
	if count > 0 {
		removeAtEnd(ctx, key, side, count)
	}
}

func removeAtEnd(ctx *Context, key *keyspace.Key, side listEnd, count int) {
	from, to := side.indexes(lists.Of(key).Len(), count)
	lists.RemoveRange(key, from, to)
	if side == head {
		ctx.notify(listEvents, "lpop", key.Name())
	} else {
		ctx.notify(listEvents, "rpop", key.Name())
	}
	key.NotifyIfDeleted()
}

func lmpop(ctx *Context, args [][]byte) error {
	query, err := parseListPop(args[1:])
	if err != nil {
		return err
	}
	popped, err := query.run(ctx)
	if err == nil && !popped {
		ctx.Out.NullArray()
	}
	return err
}

// listPop is a call of LMPOP or BLMPOP.
type listPop struct {
	keys  [][]byte
	side  listEnd
	count int
}

// parseListPop reads the arguments from numkeys on.
func parseListPop(args [][]byte) (q listPop, err error) {
	n, err := parseAtLeast(args[0], 1, "ERR numkeys should be greater than 0")
	if err != nil {
		return q, err
	}
	if n >= len(args)-1 {
		return q, errSyntax
	}
	q = listPop{keys: args[1 : n+1], count: 1}
	q.side, err = parseListEnd(args[n+1])
	options := args[n+2:]
	if err == nil && len(options) >= 2 && is(options[0], "count") {
		q.count, err = parseAtLeast(options[1], 1, "ERR count should be greater than 0")
		options = options[2:]
	}
	if err == nil && len(options) > 0 {
		err = errSyntax
	}
	return q, err
}

// run pops from the first key that exists. If none does, it writes no reply.
func (q listPop) run(ctx *Context) (popped bool, err error) {
	key, err := firstList(ctx, q.keys)
	if err != nil || !key.Exists() {
		return false, err
	}
	ctx.Out.Array(2)
	ctx.Out.Bulk(key.Name())
	popMany(ctx, &key, q.side, q.count)
	return true, nil
}

// firstList returns the first of some keys that exists, if any does.
func firstList(ctx *Context, names [][]byte) (key keyspace.Key, err error) {
	for _, name := range names {
		key, err = ctx.findKind(name, lists.List)
		if key.Exists() {
			break
		}
	}
	return key, err
}

func lmove(ctx *Context, args [][]byte) error {
	move, err := parseListMove(args[1:])
	if err != nil {
		return err
	}
	moved, err := move.run(ctx)
	if err == nil && !moved {
		ctx.Out.Null()
	}
	return err
}

// listMove is a call of LMOVE or RPOPLPUSH, or of their blocking forms.
type listMove struct {
	source, target []byte
	from, to       listEnd
}

// parseListMove reads two keys, and two ends unless the command implies them.
func parseListMove(args [][]byte) (listMove, error) {
	if len(args) == 2 {
		return listMove{args[0], args[1], tail, head}, nil
	}
	from, errFrom := parseListEnd(args[2])
	to, errTo := parseListEnd(args[3])
	return listMove{args[0], args[1], from, to}, cmp.Or(errFrom, errTo)
}

// run writes no reply if the source is missing.
func (m listMove) run(ctx *Context) (moved bool, err error) {
	source, err := ctx.findKind(m.source, lists.List)
	if err != nil || !source.Exists() {
		return false, err
	}
	element, target := m.from.element(&source), &source
	if string(m.source) == string(m.target) {
		element = chunked.Clone(element) // The push may move the list's bytes.
	} else {
		other, err := ctx.findKind(m.target, lists.List)
		if err != nil {
			return false, err
		}
		target = &other
	}
	ctx.Out.Bulk(element)
	// The push comes first, so that rotating a list of one element keeps its key and its deadline.
	pushElements(ctx, target, m.to, element)
	removeAtEnd(ctx, &source, m.from, 1)
	return true, nil
}
