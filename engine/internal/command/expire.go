package command

import (
	"math"

	"rankd/engine/internal/leaderboard"
)

func expiryCommands() []Definition {
	const when = " [NX|XX|GT|LT]"
	return []Definition{
		declare("expire", -3, Write|Fast|AddsDeadline, oneKey, expire(inSeconds), "key seconds"+when, "Makes a key expire after some seconds."),
		declare("pexpire", -3, Write|Fast|AddsDeadline, oneKey, expire(inMilliseconds), "key milliseconds"+when, "Makes a key expire after some milliseconds."),
		declare("expireat", -3, Write|Fast|AddsDeadline, oneKey, expire(atSecond), "key unix-seconds"+when, "Makes a key expire at a time."),
		declare("pexpireat", -3, Write|Fast|AddsDeadline, oneKey, expire(atMillisecond), "key unix-milliseconds"+when, "Makes a key expire at a time in milliseconds."),
		declare("persist", 2, Write|Fast, oneKey, persist, "key", "Removes a key's deadline."),
		declare("ttl", 2, ReadOnly|Fast, oneKey, ttl(inSeconds), "key", "Gives the seconds that a key has left."),
		declare("pttl", 2, ReadOnly|Fast, oneKey, ttl(inMilliseconds), "key", "Gives the milliseconds that a key has left."),
		declare("expiretime", 2, ReadOnly|Fast, oneKey, ttl(atSecond), "key", "Gives a key's deadline."),
		declare("pexpiretime", 2, ReadOnly|Fast, oneKey, ttl(atMillisecond), "key", "Gives a key's deadline in milliseconds."),
	}
}

func expire(form timeForm) Handler {
	return func(ctx *Context, args [][]byte) error {
		deadline, condition, err := parseExpire(ctx, form, args)
		if err != nil {
			return err
		}
		key := ctx.find(args[1])
		sets := key.Exists() && condition.allows(key.Deadline(), deadline)
		if sets {
			expireAt(ctx, &key, deadline)
		}
		ctx.Out.Flag(sets)
		return nil
	}
}

func parseExpire(ctx *Context, form timeForm, args [][]byte) (deadline int, condition expireCondition, err error) {
	condition, err = parseExpireCondition(args[3:])
	if err == nil {
		deadline, err = parseDeadline(ctx, form, args[2], math.MinInt)
	}
	return deadline, condition, err
}

type expireCondition struct{ onlyNew, onlyExisting, onlyLater, onlySooner bool }

func parseExpireCondition(args [][]byte) (c expireCondition, err error) {
	for _, arg := range args {
		switch {
		case is(arg, "nx"):
			c.onlyNew = true
		case is(arg, "xx"):
			c.onlyExisting = true
		case is(arg, "gt"):
			c.onlyLater = true
		case is(arg, "lt"):
			c.onlySooner = true
		default:
			return c, Errorf("ERR Unsupported option %.128s", arg)
		}
	}
	switch {
	case c.onlyNew && (c.onlyExisting || c.onlyLater || c.onlySooner):
		err = Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.onlyLater && c.onlySooner:
		err = Error("ERR GT and LT options at the same time are not compatible")
	}
	return c, err
}

// allows reports whether the deadline may change. A key without a deadline counts as expiring later than any other.
func (c expireCondition) allows(current, next int) bool {
	if current == 0 {
		return !c.onlyExisting && !c.onlyLater
	}
	return !c.onlyNew && (!c.onlyLater || next > current) && (!c.onlySooner || next < current)
}

func ttl(form timeForm) Handler {
	return func(ctx *Context, args [][]byte) error {
		key := ctx.find(args[1])
		switch amount := leaderboard.Deadline(&key); {
		case !key.Exists():
			ctx.Out.Int(-2)
		case amount == 0:
			ctx.Out.Int(-1)
		default:
			if !form.absolute {
				amount = max(0, amount-ctx.Now)
			}
			ctx.Out.Int(amount/form.milliseconds + amount%form.milliseconds*2/form.milliseconds)
		}
		return nil
	}
}

func persist(ctx *Context, args [][]byte) error {
	key := ctx.find(args[1])
	ctx.Out.Flag(removeDeadline(&key))
	return nil
}
