package vm

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// maxMetatableChain bounds a chain of __index or __newindex tables, as in Lua.
const maxMetatableChain = 100

// Null is the one userdata value: a null pointer, which stands for JSON's null.
var Null lua.LValue = null{}

type null struct{}

func (null) String() string       { return "userdata: (nil)" }
func (null) Type() lua.LValueType { return lua.LTUserData }

// installFallbacks gives every type the same hidden metatable. The library then handles operations
// on numbers itself, and passes all other operands to these functions. It therefore never applies
// its own coercions or produces its own error messages.
func (m *Machine) installFallbacks() {
	fallbacks := m.state.NewTable()
	for event, builtin := range map[string]Builtin{
		"__add":   arithmetic("__add", func(a, b float64) float64 { return a + b }),
		"__sub":   arithmetic("__sub", func(a, b float64) float64 { return a - b }),
		"__unm":   negate,
		"__index": index,
		"__call":  callObject,
		"__eq":    equal,
		"__lt":    func(m *Machine) int { return m.Return(lua.LBool(m.Less(m.Arg(1), m.Arg(2)))) },
		"__le":    lessOrEqual,
	} {
		fallbacks.RawSetString(event, newOperator(builtin))
	}
	for _, sample := range []lua.LValue{lua.LNil, lua.LTrue, lua.LNumber(0), lua.LString(""), m.root, m.Globals, Null} {
		m.state.SetMetatable(sample, fallbacks)
	}
}

// Metatable returns a value's metatable, or nil.
func (m *Machine) Metatable(value lua.LValue) *Table {
	switch v := value.(type) {
	case *Table:
		return v.Metatable
	case lua.LString:
		return m.StringMetatable
	}
	return nil
}

// Metamethod returns a field of a value's metatable, or lua.LNil.
func (m *Machine) Metamethod(value lua.LValue, event string) lua.LValue {
	if metatable := m.Metatable(value); metatable != nil {
		return metatable.Field(event)
	}
	return lua.LNil
}

// Index returns object[key].
func (m *Machine) Index(object, key lua.LValue) lua.LValue {
	for step := range maxMetatableChain {
		t, isTable := object.(*Table)
		if isTable {
			if value := t.Get(key); value != lua.LNil {
				return value
			}
		}
		switch handler := m.Metamethod(object, "__index"); {
		case handler.Type() == lua.LTFunction:
			return m.Call(handler, object, key)
		case handler != lua.LNil:
			object = handler
		case isTable:
			return lua.LNil
		default:
			m.failOn("index", -step, object) // Only the first object has a name.
		}
	}
	m.Fail("loop in gettable")
	return nil
}

func (m *Machine) setIndex(object, key, value lua.LValue) {
	for step := range maxMetatableChain {
		t, isTable := object.(*Table)
		handler := m.Metamethod(object, "__newindex")
		if isTable {
			if handler == lua.LNil || t.Get(key) != lua.LNil {
				m.RawSet(t, key, value)
				return
			}
			// Lua makes room for the key before it looks for a handler, which can move other keys.
			m.RawSet(t, key, lua.LNil)
		}
		switch {
		case handler.Type() == lua.LTFunction:
			m.Call(handler, object, key, value)
			return
		case handler != lua.LNil:
			object = handler
		default:
			m.failOn("index", -step, object)
		}
	}
	m.Fail("loop in settable")
}

func arithmetic(event string, compute func(a, b float64) float64) Builtin {
	return func(m *Machine) int {
		a, leftOK := ToNumber(m.Arg(1))
		b, rightOK := ToNumber(m.Arg(2))
		if leftOK && rightOK {
			return m.Return(lua.LNumber(compute(a, b)))
		}
		return m.Return(m.callBinary(event, "perform arithmetic on", 1, leftOK))
	}
}

// modulo computes Lua's % operator. The conversion rounds the product before the subtraction, which
// prevents a fused multiply-add.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

func negate(m *Machine) int {
	if n, ok := ToNumber(m.Arg(1)); ok {
		return m.Return(lua.LNumber(-n))
	}
	m.Push(m.Arg(1))
	return m.Return(m.callBinary("__unm", "perform arithmetic on", 1, false))
}

// callBinary applies a metamethod to the arguments at positions left and left+1. If neither has the
// metamethod, it raises an error about the left operand, or about the right one if leftIsValid is
// set.
func (m *Machine) callBinary(event, action string, left int, leftIsValid bool) lua.LValue {
	for position := left; position <= left+1; position++ {
		if handler := m.Metamethod(m.Arg(position), event); handler != lua.LNil {
			return m.Call(handler, m.Arg(left), m.Arg(left+1))
		}
	}
	if leftIsValid {
		left++
	}
	m.failOn(action, left-1, m.Arg(left))
	return nil
}

func callObject(m *Machine) int {
	handler := m.Metamethod(m.Arg(1), "__call")
	if handler.Type() != lua.LTFunction {
		_, site := m.frame(0)
		m.failOn("call", len(site.Operands)-1, m.Arg(1))
	}
	m.state.Insert(handler, 1)
	m.state.Call(m.Count()-1, lua.MultRet)
	return m.Count()
}

// compare applies a comparison metamethod. ok is false unless a and b have the same type and the
// same metamethod.
func (m *Machine) compare(event string, a, b lua.LValue) (result, ok bool) {
	handler := m.Metamethod(a, event)
	if handler == lua.LNil || a.Type() != b.Type() || handler != m.Metamethod(b, event) {
		return false, false
	}
	return lua.LVAsBool(m.Call(handler, a, b)), true
}

func equal(m *Machine) int {
	result, _ := m.compare("__eq", m.Arg(1), m.Arg(2))
	return m.Return(lua.LBool(result))
}

// Less returns a < b.
func (m *Machine) Less(a, b lua.LValue) bool {
	switch left := a.(type) {
	case lua.LNumber:
		if right, ok := b.(lua.LNumber); ok {
			return left < right
		}
	case lua.LString:
		if right, ok := b.(lua.LString); ok {
			return left < right
		}
	}
	result, ok := m.compare("__lt", a, b)
	if !ok && a.Type() == b.Type() {
		m.Fail(fmt.Sprintf("attempt to compare two %s values", a.Type()))
	} else if !ok {
		m.Fail(fmt.Sprintf("attempt to compare %s with %s", a.Type(), b.Type()))
	}
	return result
}

func lessOrEqual(m *Machine) int {
	result, ok := m.compare("__le", m.Arg(1), m.Arg(2))
	if !ok {
		result = !m.Less(m.Arg(2), m.Arg(1))
	}
	return m.Return(lua.LBool(result))
}
