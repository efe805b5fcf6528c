// Package cjson is the JSON library that Redis gives scripts, with its default settings. It cannot
// use encoding/json, which differs in its escapes, its numbers, the input that it accepts and its
// errors.
package cjson

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

const maxDepth = 1000

// Library returns the cjson table.
func Library() *vm.Table {
	library := vm.NewLibrary(vm.Library{"encode": encode, "decode": decode})
	library.Define("null", vm.Null)
	library.Define("_NAME", lua.LString("cjson"))
	library.Define("_VERSION", lua.LString("2.1.0"))
	return library
}

func requireOneArgument(m *vm.Machine) {
	if m.Count() != 1 {
		m.BadArgument(1, "expected 1 argument")
	}
}

type encoder struct {
	machine *vm.Machine
	out     *vm.Buffer
}

func encode(m *vm.Machine) int {
	requireOneArgument(m)
	e := encoder{m, m.NewBuffer()}
	e.value(m.Arg(1), 1)
	return m.Return(e.out.Finish())
}

func (e encoder) fail(value lua.LValue, reason string) {
	e.machine.Errorf("Cannot serialise %s: %s", value.Type(), reason) //nolint:misspell // Redis's spelling
}

func (e encoder) value(value lua.LValue, depth int) {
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
		if depth > maxDepth {
			e.machine.Errorf("Cannot serialise, excessive nesting (%d)", depth) //nolint:misspell // Redis's spelling
		}
		if length := e.arrayLength(v); length > 0 {
			e.array(v, length, depth)
		} else {
			e.object(v, depth)
		}
	default:
		e.out.Add("null")
	}
}

func (e encoder) number(n lua.LNumber) {
	if _, ok := numeral.NonFinite(float64(n)); ok {
		e.fail(n, "must not be NaN or Inf")
	}
	e.out.Add(numeral.Format(float64(n)))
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

// arrayLength returns the highest key if all keys are positive integers, and zero otherwise.
func (e encoder) arrayLength(t *vm.Table) int {
	const maxSparseRatio, alwaysSafeLength = 2, 10
	length, count := 0, 0
	for key := range t.All {
		e.machine.Poll()
		n, ok := key.(lua.LNumber)
		if !ok || n < 1 || n > math.MaxInt32 || float64(n) != math.Floor(float64(n)) {
			return 0
		}
		length = max(length, int(n))
		count++
	}
	if length > max(count*maxSparseRatio, alwaysSafeLength) {
		e.fail(t, "excessively sparse array")
	}
	return length
}

func (e encoder) array(t *vm.Table, length, depth int) {
	e.out.Add("[")
	for i := range length {
		if i > 0 {
			e.out.Add(",")
		}
		e.value(t.At(i+1), depth+1)
	}
	e.out.Add("]")
}

func (e encoder) object(t *vm.Table, depth int) {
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
		e.value(value, depth+1)
		separator = ","
	}
	e.out.Add("}")
}
