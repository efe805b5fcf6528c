package command

import (
	"math"

	"rankd/engine/internal/keyspace"
)

// timeForm is one of the four ways to give a deadline.
type timeForm struct {
	milliseconds int // in one unit
	absolute     bool
}

var (
	inSeconds      = timeForm{1000, false}
	inMilliseconds = timeForm{1, false}
	atSecond       = timeForm{1000, true}
	atMillisecond  = timeForm{1, true}
)

// parseDeadline returns the deadline in Unix milliseconds. It refuses an amount below minAmount.
func parseDeadline(ctx *Context, form timeForm, arg []byte, minAmount int) (int, error) {
	amount, err := parseInt(arg)
	if err != nil {
		return 0, err
	}
	base := ctx.Now
	if form.absolute {
		base = 0
	}
	if amount < max(minAmount, math.MinInt/form.milliseconds) || amount > (math.MaxInt-base)/form.milliseconds {
		return 0, Errorf("ERR invalid expire time in '%s' command", ctx.Command.Name)
	}
	return base + amount*form.milliseconds, nil
}

// expireAt sets a key's deadline, or deletes the key if the deadline has already come.
func expireAt(ctx *Context, key *keyspace.Key, deadline int) {
	if deadline <= ctx.Now {
		deleteKey(key)
	} else {
		key.SetDeadline(deadline)
		key.Notify(genericEvents, "expire")
	}
}

func removeDeadline(key *keyspace.Key) (removed bool) {
	if key.Deadline() == 0 {
		return false
	}
	key.SetDeadline(0)
	key.Notify(genericEvents, "persist")
	return true
}

// expiryOption is EX, PX, EXAT or PXAT with its amount, or an alternative
// such as KEEPTTL that excludes them. As in Redis, a call may repeat the same keyword.
type expiryOption struct {
	keyword string
	form    timeForm
	amount  []byte
}

var timeForms = []struct {
	keyword string
	form    timeForm
}{{"ex", inSeconds}, {"px", inMilliseconds}, {"exat", atSecond}, {"pxat", atMillisecond}}

// take reads an option from the start of args, and returns the number of arguments that it used.
// It returns 0 if args starts with something else.
func (o *expiryOption) take(args [][]byte, alternative string) int {
	if is(args[0], alternative) && (o.keyword == "" || o.keyword == alternative) {
		o.keyword = alternative
		return 1
	}
	for _, f := range timeForms {
		if is(args[0], f.keyword) && len(args) > 1 && (o.keyword == "" || o.keyword == f.keyword) {
			*o = expiryOption{f.keyword, f.form, args[1]}
			return 2
		}
	}
	return 0
}

func (o *expiryOption) hasTime() bool { return o.form != timeForm{} }

// deadlineOf returns 0 if the option gives no time.
func deadlineOf(ctx *Context, o *expiryOption) (int, error) {
	if !o.hasTime() {
		return 0, nil
	}
	return parseDeadline(ctx, o.form, o.amount, 1)
}
