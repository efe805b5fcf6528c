package command

import (
	"cmp"
	"math"
	"math/big"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/texts"
	"rankd/engine/resp"
)

// boundedIncrement is the options of INCREX. Its numbers are long doubles. They hold
// every 64-bit integer exactly, and a sum outside that range is still outside it after rounding.
type boundedIncrement struct {
	amount            *big.Float
	lower, upper      []byte
	isFloat           bool
	saturates         bool
	onlyFirstDeadline bool // ENX
	expiry            expiryOption
}

func (o *boundedIncrement) parse(args [][]byte) (err error) {
	var used int
	for ; len(args) > 0; args = args[used:] {
		paired := len(args) > 1
		used = 2
		switch {
		case paired && o.amount == nil && (is(args[0], "byint") || is(args[0], "byfloat")):
			o.isFloat = is(args[0], "byfloat")
			o.amount, err = o.parseNumber("Increment", args[1])
			if err != nil {
				return err
			}
			if o.amount.IsInf() {
				return Error("ERR BYFLOAT increment cannot be Infinity")
			}
		case paired && o.lower == nil && is(args[0], "lbound"):
			o.lower = args[1]
		case paired && o.upper == nil && is(args[0], "ubound"):
			o.upper = args[1]
		case !o.saturates && is(args[0], "saturate"):
			o.saturates, used = true, 1
		case !o.onlyFirstDeadline && is(args[0], "enx"):
			o.onlyFirstDeadline, used = true, 1
		case o.expiry.keyword != "":
			return errSyntax
		default:
			used = o.expiry.take(args, "persist")
			if used == 0 {
				return errSyntax
			}
		}
	}
	if o.onlyFirstDeadline && o.expiry.keyword == "persist" {
		return errSyntax
	}
	return nil
}

// number parses text as an integer or a float, as the options say. It returns fallback if text is nil.
func (o *boundedIncrement) number(what string, text []byte, fallback *big.Float) (*big.Float, error) {
	if text == nil {
		return fallback, nil
	}
	return o.parseNumber(what, text)
}

func (o *boundedIncrement) parseNumber(what string, text []byte) (*big.Float, error) {
	if !o.isFloat {
		if n, ok := number.ParseInt(text); ok {
			return longOf(n), nil
		}
		return nil, Errorf("ERR %s is not an integer or out of range", what)
	}
	if n, ok := number.ParseLongDouble(text); ok {
		return n, nil
	}
	return nil, Errorf("ERR %s is not a valid float", what)
}

func longOf(n int) *big.Float { return new(big.Float).SetInt64(int64(n)) }

func (o *boundedIncrement) numbers() (amount, lower, upper *big.Float, err error) {
	least, most := longOf(math.MinInt), longOf(math.MaxInt)
	if o.isFloat {
		most = number.MaxLongDouble()
		least = least.Neg(most)
	}
	lower, errLower := o.number("LBOUND", o.lower, least)
	upper, errUpper := o.number("UBOUND", o.upper, most)
	err = cmp.Or(errLower, errUpper)
	switch {
	case err == nil && lower.Cmp(upper) > 0:
		err = Error("ERR LBOUND can't be greater than UBOUND")
	case err == nil && o.onlyFirstDeadline && !o.expiry.hasTime():
		err = Error("ERR ENX flag requires an expiration")
	}
	return cmp.Or(o.amount, longOf(1)), lower, upper, err
}

func increx(ctx *Context, args [][]byte) error {
	var o boundedIncrement
	if err := o.parse(args[2:]); err != nil {
		return err
	}
	deadline, errDeadline := deadlineOf(ctx, &o.expiry)
	amount, lower, upper, errNumbers := o.numbers()
	key, errKey := ctx.findKind(args[1], texts.String)
	old, errOld := longOf(0), error(nil)
	if key.Kind() == texts.String {
		old, errOld = o.parseNumber("value", texts.Get(&key))
	}
	if err := cmp.Or(errNumbers, errDeadline, errKey, errOld); err != nil {
		return err
	}
	if old.IsInf() {
		return Error("ERR value cannot be Infinity")
	}

	sum, _ := number.AddLongDouble(old, amount)
	below, above := sum.Cmp(lower) < 0, sum.Cmp(upper) > 0
	if (below || above) && !o.saturates {
		replyIncrement(ctx.Out, o.isFloat, old, longOf(0))
		return nil
	} else if below {
		sum = lower
	} else if above {
		sum = upper
	}
	change, ok := number.AddLongDouble(sum, new(big.Float).Neg(old))
	if !ok || !o.isFloat && (change.Cmp(longOf(math.MinInt)) < 0 || change.Cmp(longOf(math.MaxInt)) > 0) {
		return Error("ERR applied increment would overflow")
	}
	if o.onlyFirstDeadline && key.Deadline() != 0 {
		deadline = 0
	}
	o.store(ctx, &key, number.FormatLongDouble(sum), deadline)
	replyIncrement(ctx.Out, o.isFloat, sum, change)
	return nil
}

func (o *boundedIncrement) store(ctx *Context, key *keyspace.Key, value []byte, deadline int) {
	if deadline != 0 && deadline <= ctx.Now {
		storeExpiredString(key, value)
		return
	}
	texts.Set(key, value)
	if o.isFloat {
		key.Notify(stringEvents, "incrbyfloat")
	} else {
		key.Notify(stringEvents, "incrby")
	}
	if deadline != 0 {
		expireAt(ctx, key, deadline)
	} else if o.expiry.keyword == "persist" {
		removeDeadline(key)
	}
}

func replyIncrement(out *resp.Writer, isFloat bool, value, change *big.Float) {
	out.Array(2)
	for _, n := range []*big.Float{value, change} {
		if isFloat {
			out.Decimal(number.FormatLongDouble(n))
		} else {
			whole, _ := n.Int64()
			out.Int(int(whole))
		}
	}
}
