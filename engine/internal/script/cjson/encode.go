package cjson

import (
	"fmt"
	"math"
	"strconv"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

type encoder struct {
	*settings
	machine *vm.Machine
	out     *vm.Buffer
}

func (s *settings) encode(m *vm.Machine) int {
	requireOneArgument(m)
	e := encoder{s, m, m.NewBuffer()}
	e.value(m.Arg(1), outermost())
	return m.Return(e.out.Finish())
}

func (e encoder) fail(value lua.LValue, reason string) {
	e.machine.Errorf("Cannot serialise %s: %s", value.Type(), reason) //nolint:misspell // Redis's spelling
}

func (e encoder) value(value lua.LValue, at nesting) {
	switch v := value.(type) {
	case lua.LString:
		e.text(string(v))
	case lua.LNumber:
		e.number(v)
	case lua.LBool:
		e.out.Add(v.String())
	case *lua.LFunction:
		e.fail(v, "type not supported")
	case *vm.Table:
		e.table(v, at)
	default:
		e.out.Add("null")
	}
}

func (e encoder) table(t *vm.Table, at nesting) {
	m := e.machine
	const neededSlots = 3
	if at.exceeds(e.encodeMaxDepth, neededSlots) {
		m.Errorf("Cannot serialise, excessive nesting (%d)", at.depth) //nolint:misspell // Redis's spelling
	}
	// Looking for the mark can run Lua code, which could detach t from the argument. On the stack
	// it still counts towards the budget.
	m.Push(t)
	if t.Metatable != nil && lua.LVAsBool(m.Index(t.Metatable, lua.LString(arrayMark))) {
		e.array(t, t.Len(), at.inArray())
	} else if length := e.arrayLength(t); length > 0 {
		e.array(t, length, at.inArray())
	} else {
		e.object(t, at.inObject())
	}
	m.Truncate(m.Count() - 1)
}

func (e encoder) number(n lua.LNumber) {
	word, isInvalid := numeral.NonFinite(float64(n))
	switch {
	case !isInvalid && e.precision == maxPrecision:
		e.out.Add(numeral.Format(float64(n)))
	case !isInvalid:
		e.out.Add(strconv.FormatFloat(float64(n), 'g', e.precision, 64))
	case e.encodeInvalidNumbers == off:
		e.fail(n, "must not be NaN or Inf")
	case e.encodeInvalidNumbers == asNull:
		e.out.Add("null")
	case math.IsNaN(float64(n)):
		e.out.Add("nan") // It has no sign.
	default:
		e.out.Add(word)
	}
}

// escapes holds the escape sequence of each byte that needs one.
var escapes = func() (escapes [256]string) {
	for c := range ' ' {
		escapes[c] = fmt.Sprintf(`\u%04x`, c)
	}
	escapes[0x7f] = `\u007f`
	for i := range len(escapedBytes) {
		escapes[escapedBytes[i]] = `\` + escapeLetters[i:i+1]
	}
	return escapes
}()

const escapedBytes, escapeLetters = "\"\\/\b\f\n\r\t", `"\/bfnrt`

func (e encoder) text(text string) {
	e.out.Add(`"`)
	copied := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != "" {
			e.out.Add(text[copied:i])
			e.out.Add(escape)
			copied = i + 1
		}
	}
	e.out.Add(text[copied:])
	e.out.Add(`"`)
}

// arrayLength returns the highest key if all keys are positive integers. It returns zero for a table
// that encodes as an object.
func (e encoder) arrayLength(t *vm.Table) int {
	length, count := 0, 0
	for key := range t.All {
		e.machine.Poll()
		n, ok := key.(lua.LNumber)
		if !ok || n < 1 || float64(n) != math.Floor(float64(n)) {
			return 0
		}
		if n > math.MaxInt32 {
			// Redis's highest key overflows here, and starts again with the keys that follow. If
			// those make an array, Redis leaves this key out.
			length = 0
		} else {
			length = max(length, int(n))
		}
		count++
	}
	if e.sparseRatio == 0 || length <= max(count*e.sparseRatio, e.safeLength) {
		return length
	}
	if e.convertSparse == off {
		e.fail(t, "excessively sparse array")
	}
	return 0
}

func (e encoder) array(t *vm.Table, length int, inner nesting) {
	e.out.Add("[")
	for i := range length {
		if i > 0 {
			e.out.Add(",")
		}
		e.value(t.At(i+1), inner)
	}
	e.out.Add("]")
}

func (e encoder) object(t *vm.Table, inner nesting) {
	e.out.Add("{")
	separator := ""
	for key, value := range t.All {
		e.out.Add(separator)
		switch k := key.(type) {
		case lua.LString:
			e.text(string(k))
		case lua.LNumber:
			e.out.Add(`"`)
			e.number(k)
			e.out.Add(`"`)
		default:
			e.fail(key, "table key must be a number or string")
		}
		e.out.Add(":")
		e.value(value, inner)
		separator = ","
	}
	e.out.Add("}")
}
