package command

import (
	"cmp"
	"math"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/lists"
)

// listEnd is the side of a list that a command pushes to or pops from.
type listEnd bool

const (
	head listEnd = false
	tail listEnd = true
)

func parseListEnd(arg []byte) (listEnd, error) {
	switch {
	case is(arg, "left"):
		return head, nil
	case is(arg, "right"):
		return tail, nil
	}
	return head, errSyntax
}

func push(side listEnd) Handler {
	return withKind(lists.List, func(ctx *Context, key keyspace.Key, elements [][]byte) error {
		pushElements(ctx, &key, side, elements...)
		ctx.Out.Int(lists.Of(&key).Len())
		return nil
	})
}

func pushIfExists(side listEnd) Handler {
	return withKind(lists.List, func(ctx *Context, key keyspace.Key, elements [][]byte) error {
		if key.Exists() {
			pushElements(ctx, &key, side, elements...)
		}
		ctx.Out.Int(lists.Of(&key).Len())
		return nil
	})
}

func pushElements(ctx *Context, key *keyspace.Key, side listEnd, elements ...[]byte) {
	lists.Push(key, side == head, elements...)
	if side == head {
		ctx.notify(listEvents, "lpush", key.Name())
	} else {
		ctx.notify(listEvents, "rpush", key.Name())
	}
}

func linsert(ctx *Context, args [][]byte) error {
	isAfter, pivot := is(args[2], "after"), args[3]
	if !isAfter && !is(args[2], "before") {
		return errSyntax
	}
	key, err := ctx.findKind(args[1], lists.List)
	if err != nil {
		return err
	}
	elements, index := lists.Of(&key), 0
	for element := range elements.Range(0, elements.Len(), false) {
		if string(element) == string(pivot) {
			break
		}
		index++
	}
	switch {
	case !key.Exists():
		ctx.Out.Int(0)
	case index == elements.Len():
		ctx.Out.Int(-1)
	default:
		if isAfter {
			index++
		}
		lists.Insert(&key, index, args[4])
		ctx.notify(listEvents, "linsert", key.Name())
		ctx.Out.Int(elements.Len())
	}
	return nil
}

func lset(ctx *Context, key keyspace.Key, args [][]byte) error {
	if !key.Exists() {
		return errNoSuchKey
	}
	index, found, err := parseListIndex(args[0], lists.Of(&key).Len())
	if !found {
		return cmp.Or(err, error(Error("ERR index out of range")))
	}
	lists.Set(&key, index, args[1])
	ctx.notify(listEvents, "lset", key.Name())
	ctx.Out.OK()
	return nil
}

func lrem(ctx *Context, args [][]byte) error {
	count, err := parseNegatable(args[2])
	if err != nil {
		return err
	}
	key, err := ctx.findKind(args[1], lists.List)
	if err != nil {
		return err
	}
	removed := lists.RemoveEqual(&key, args[3], cmp.Or(max(count, -count), math.MaxInt), count < 0)
	notifyRemoved(&key, listEvents, "lrem", removed)
	ctx.Out.Int(removed)
	return nil
}

// parseNegatable reads an integer whose sign gives a direction.
func parseNegatable(arg []byte) (int, error) {
	n, err := parseInt(arg)
	if n == math.MinInt {
		return 0, Errorf("ERR value is out of range, value must between %d and %d", -math.MaxInt, math.MaxInt)
	}
	return n, err
}

func ltrim(ctx *Context, args [][]byte) error {
	key, from, to, err := resolveListRange(ctx, args)
	if err != nil {
		return err
	}
	ctx.Out.OK()
	if !key.Exists() {
		return nil
	}
	if from == to {
		key.Delete()
	} else {
		lists.RemoveRange(&key, to, lists.Of(&key).Len())
		if from > 0 {
			lists.RemoveRange(&key, 0, from)
		}
	}
	ctx.notify(listEvents, "ltrim", key.Name())
	key.NotifyIfDeleted()
	return nil
}
