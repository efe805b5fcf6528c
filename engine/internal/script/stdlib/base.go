// Package stdlib implements Lua 5.1's base, string, table and math libraries and the bit library,
// as Redis offers them. It uses none of gopher-lua's builtins, because they coerce values
// differently and do not respect limits on time or memory.
package stdlib

import (
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// Install adds the libraries to a machine's globals.
func Install(m *vm.Machine) {
	nextPair, nextItem := vm.NewFunction(next), vm.NewFunction(nextItem)
	m.Globals.DefineAll(vm.Library{
		"assert":         assert,
		"collectgarbage": collectGarbage,
		"error":          raise,
		"gcinfo":         func(m *vm.Machine) int { return m.Return(lua.LNumber(m.ChargedBytes() >> 10)) },
		"getmetatable":   getMetatable,
		"ipairs":         func(m *vm.Machine) int { return m.Return(nextItem, m.Table(1), lua.LNumber(0)) },
		"load":           load,
		"loadstring":     loadString,
		"next":           next,
		"pairs":          func(m *vm.Machine) int { return m.Return(nextPair, m.Table(1), lua.LNil) },
		"pcall":          pcall,
		"rawequal":       func(m *vm.Machine) int { return m.Return(lua.LBool(m.Any(1) == m.Any(2))) },
		"rawget":         func(m *vm.Machine) int { return m.Return(m.Table(1).Get(m.Any(2))) },
		"rawset":         func(m *vm.Machine) int { m.RawSet(m.Table(1), m.Any(2), m.Any(3)); return m.Return(m.Arg(1)) },
		"select":         selectArguments,
		"setmetatable":   setMetatable,
		"tonumber":       toNumber,
		"tostring":       func(m *vm.Machine) int { return m.Return(ToString(m, m.Any(1))) },
		"type":           func(m *vm.Machine) int { return m.Return(m.Copy(m.Any(1).Type().String())) },
		"unpack":         unpack,
		"xpcall":         xpcall,
	})
	stringFunctions := stringLibrary()
	m.StringMetatable.Define("__index", stringFunctions)
	m.Globals.Define("string", stringFunctions)
	m.Globals.Define("table", tableLibrary())
	m.Globals.Define("math", mathLibrary())
	m.Globals.Define("bit", bitLibrary())
	m.Globals.Define("_G", m.Globals)
	m.Globals.Define("_VERSION", lua.LString("Lua 5.1"))
}

// ToString implements tostring. A __tostring metamethod may make it return a value of any type.
func ToString(m *vm.Machine, value lua.LValue) lua.LValue {
	if handler := m.Metamethod(value, "__tostring"); handler != lua.LNil {
		return m.Call(handler, value)
	}
	switch v := value.(type) {
	case lua.LString:
		return value
	case lua.LNumber:
		return m.Copy(numeral.Format(float64(v)))
	}
	return m.Copy(value.String())
}

func toNumber(m *vm.Machine) int {
	var n float64
	var ok bool
	if base := m.IntOr(2, 10); base == 10 {
		n, ok = vm.ToNumber(m.Any(1))
	} else {
		text := m.Text(1)
		if base < 2 || base > 36 {
			m.BadArgument(2, "base out of range")
		}
		n, ok = parseUnsigned(text, base)
	}
	if !ok {
		return m.Return(lua.LNil)
	}
	return m.Return(lua.LNumber(n))
}

// parseUnsigned parses like C's strtoul, which saturates on overflow and wraps a negative number
// around.
func parseUnsigned(text string, base int) (n float64, ok bool) {
	text, negative := strings.CutPrefix(strings.Trim(numeral.UntilZero(text), numeral.Spaces), "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	if base == 16 && len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		text = text[2:]
	}
	if text == "" || numeral.CountDigits(text, base) < len(text) {
		return 0, false
	}
	value, err := strconv.ParseUint(text, base, 64)
	if err != nil {
		value = math.MaxUint64
	} else if negative {
		value = -value
	}
	return float64(value), true
}

func next(m *vm.Machine) int {
	t := m.Table(1)
	cursor, ok := t.CursorAfter(m.Arg(2))
	if !ok {
		m.Fail("invalid key to 'next'")
	}
	if key, value, _ := t.Scan(cursor); key != nil {
		return m.Return(key, value)
	}
	return m.Return(lua.LNil)
}

func nextItem(m *vm.Machine) int {
	position := m.Int(2) + 1
	if item := m.Table(1).At(position); item != lua.LNil {
		return m.Return(lua.LNumber(position), item)
	}
	return 0
}

func selectArguments(m *vm.Machine) int {
	count := m.Count() - 1
	if text, ok := m.Arg(1).(lua.LString); ok && strings.HasPrefix(string(text), "#") {
		return m.Return(lua.LNumber(count))
	}
	first := m.Int(1)
	if first < 0 {
		first += count + 1
	}
	if first < 1 {
		m.BadArgument(1, "index out of range")
	}
	return max(0, count-first+1)
}

func unpack(m *vm.Machine) int {
	t := m.Table(1)
	first, last := m.IntOr(2, 1), m.IntOr(3, t.Len())
	count := max(0, last-first+1)
	if count > vm.MaxResults-m.Count() {
		m.Errorf("too many results to unpack")
	}
	for i := range count {
		m.Push(t.At(first + i))
	}
	return count
}

func getMetatable(m *vm.Machine) int {
	if protected := m.Metamethod(m.Any(1), "__metatable"); protected != lua.LNil {
		return m.Return(protected)
	}
	if metatable := m.Metatable(m.Arg(1)); metatable != nil {
		return m.Return(metatable)
	}
	return m.Return(lua.LNil)
}

func setMetatable(m *vm.Machine) int {
	t := m.Table(1)
	metatable, ok := m.Arg(2).(*vm.Table)
	if !ok && (m.Count() < 2 || m.Arg(2) != lua.LNil) {
		m.BadArgument(2, "nil or table expected")
	}
	if m.Metamethod(t, "__metatable") != lua.LNil {
		m.Errorf("cannot change a protected metatable")
	}
	m.CheckWritable(t)
	t.Metatable = metatable
	return m.Return(t)
}

// collectGarbage implements collectgarbage. It never starts a collection, since Go's garbage
// collector manages the memory.
func collectGarbage(m *vm.Machine) int {
	switch option := m.TextOr(1, "collect"); option {
	case "count":
		m.Push(lua.LNumber(m.ChargedBytes()) / 1024)
	case "step":
		m.Push(lua.LTrue)
	case "collect", "stop", "restart":
		m.Push(lua.LNumber(0))
	case "setpause", "setstepmul":
		m.Push(lua.LNumber(200))
	default:
		m.BadArgument(1, "invalid option '"+option[:min(len(option), 80)]+"'")
	}
	return 1
}
