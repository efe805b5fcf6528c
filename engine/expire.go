package engine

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

// parseDeadline returns Unix milliseconds. The amount must be at least least.
func (x *execution) parseDeadline(form timeForm, arg []byte, least int) (int, error) {
	amount, err := parseInt(arg)
	if err != nil {
		return 0, err
	}
	base := x.now
	if form.absolute {
		base = 0
	}
	if amount < max(least, math.MinInt/form.milliseconds) || amount > (math.MaxInt-base)/form.milliseconds {
		return 0, errorf("ERR invalid expire time in '%s' command", x.current.Command.Name)
	}
	return base + amount*form.milliseconds, nil
}

// expireAt deletes the key at once if the deadline has come.
func (x *execution) expireAt(key *keyspace.Key, deadline int) {
	if deadline <= x.now {
		key.Delete()
	} else {
		key.SetDeadline(deadline)
	}
}

func expire(form timeForm) handler {
	return func(x *execution, args [][]byte) error {
		condition, err := parseExpireCondition(args[3:])
		if err != nil {
			return err
		}
		deadline, err := x.parseDeadline(form, args[2], math.MinInt)
		if err != nil {
			return err
		}
		key := x.find(args[1])
		sets := key.Exists() && condition.allows(key.Deadline(), deadline)
		if sets {
			x.expireAt(&key, deadline)
		}
		x.out.Flag(sets)
		return nil
	}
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
			return c, errorf("ERR Unsupported option %.128s", arg)
		}
	}
	switch {
	case c.onlyNew && (c.onlyExisting || c.onlyLater || c.onlySooner):
		err = replyError("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.onlyLater && c.onlySooner:
		err = replyError("ERR GT and LT options at the same time are not compatible")
	}
	return c, err
}

// allows takes the lack of a deadline for one that is later than any other.
func (c expireCondition) allows(current, next int) bool {
	if current == 0 {
		return !c.onlyExisting && !c.onlyLater
	}
	return !c.onlyNew && (!c.onlyLater || next > current) && (!c.onlySooner || next < current)
}

func ttl(form timeForm) handler {
	return func(x *execution, args [][]byte) error {
		key := x.find(args[1])
		switch amount := key.Deadline(); {
		case !key.Exists():
			x.out.Int(-2)
		case amount == 0:
			x.out.Int(-1)
		default:
			if !form.absolute {
				amount = max(0, amount-x.now)
			}
			x.out.Int(amount/form.milliseconds + amount%form.milliseconds*2/form.milliseconds)
		}
		return nil
	}
}

func persist(x *execution, args [][]byte) error {
	key := x.find(args[1])
	x.out.Flag(removeDeadline(&key))
	return nil
}

func removeDeadline(key *keyspace.Key) (removed bool) {
	if removed = key.Deadline() != 0; removed {
		key.SetDeadline(0)
	}
	return removed
}

// expiryOption is EX, PX, EXAT or PXAT with its amount, or one keyword that
// excludes them. The same one may be repeated.
type expiryOption struct {
	keyword string
	form    timeForm
	amount  []byte
}

var timeForms = []struct {
	keyword string
	form    timeForm
}{{"ex", inSeconds}, {"px", inMilliseconds}, {"exat", atSecond}, {"pxat", atMillisecond}}

// take returns the number of arguments that it used, which is 0 for none of its own.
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
func (x *execution) deadlineOf(o *expiryOption) (int, error) {
	if !o.hasTime() {
		return 0, nil
	}
	return x.parseDeadline(o.form, o.amount, 1)
}
