package engine

import (
	"cmp"
	"math"
	"math/big"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

// boundedIncrement is the options of INCREX. Its numbers are long doubles, which
// hold every 64-bit integer, and round a sum that overflows to one that does too.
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
		switch used = 2; {
		case paired && o.amount == nil && (is(args[0], "byint") || is(args[0], "byfloat")):
			o.isFloat = is(args[0], "byfloat")
			if o.amount, err = o.parseNumber("Increment", args[1]); err != nil {
				return err
			} else if o.amount.IsInf() {
				return replyError("ERR BYFLOAT increment cannot be Infinity")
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
			if used = o.expiry.take(args, "persist"); used == 0 {
				return errSyntax
			}
		}
	}
	if o.onlyFirstDeadline && o.expiry.keyword == "persist" {
		return errSyntax
	}
	return nil
}

// number reads text in the option's kind, or returns fallback if text is nil.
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
		return nil, errorf("ERR %s is not an integer or out of range", what)
	}
	if n, ok := number.ParseLong(text); ok {
		return n, nil
	}
	return nil, errorf("ERR %s is not a valid float", what)
}

func longOf(n int) *big.Float { return new(big.Float).SetInt64(int64(n)) }

func (o *boundedIncrement) numbers() (amount, lower, upper *big.Float, err error) {
	least, most := longOf(math.MinInt), longOf(math.MaxInt)
	if o.isFloat {
		most = number.MaxLong()
		least = least.Neg(most)
	}
	lower, errLower := o.number("LBOUND", o.lower, least)
	upper, errUpper := o.number("UBOUND", o.upper, most)
	switch err = cmp.Or(errLower, errUpper); {
	case err == nil && lower.Cmp(upper) > 0:
		err = replyError("ERR LBOUND can't be greater than UBOUND")
	case err == nil && o.onlyFirstDeadline && !o.expiry.hasTime():
		err = replyError("ERR ENX flag requires an expiration")
	}
	return cmp.Or(o.amount, longOf(1)), lower, upper, err
}

func increx(x *execution, args [][]byte) error {
	var o boundedIncrement
	if err := o.parse(args[2:]); err != nil {
		return err
	}
	deadline, errDeadline := x.deadlineOf(&o.expiry)
	amount, lower, upper, errNumbers := o.numbers()
	key, errKey := x.findKind(args[1], keyspace.String)
	old, errOld := longOf(0), error(nil)
	if key.Kind() == keyspace.String {
		old, errOld = o.parseNumber("value", key.Text())
	}
	if err := cmp.Or(errNumbers, errDeadline, errKey, errOld); err != nil {
		return err
	}
	if old.IsInf() {
		return replyError("ERR value cannot be Infinity")
	}

	sum, _ := number.AddLong(old, amount)
	if below, above := sum.Cmp(lower) < 0, sum.Cmp(upper) > 0; (below || above) && !o.saturates {
		x.replyIncrement(o.isFloat, old, longOf(0))
		return nil
	} else if below {
		sum = lower
	} else if above {
		sum = upper
	}
	change, ok := number.AddLong(sum, new(big.Float).Neg(old))
	if !ok || !o.isFloat && (change.Cmp(longOf(math.MinInt)) < 0 || change.Cmp(longOf(math.MaxInt)) > 0) {
		return replyError("ERR applied increment would overflow")
	}
	if o.onlyFirstDeadline && key.Deadline() != 0 {
		deadline = 0
	}
	x.storeString(&key, number.FormatLong(sum), deadline, o.expiry.keyword != "persist")
	x.replyIncrement(o.isFloat, sum, change)
	return nil
}

func (x *execution) replyIncrement(isFloat bool, value, change *big.Float) {
	x.out.Array(2)
	for _, n := range []*big.Float{value, change} {
		if whole, _ := n.Int64(); isFloat {
			x.out.Decimal(number.FormatLong(n))
		} else {
			x.out.Int(int(whole))
		}
	}
}
