package vm

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/rewrite"
)

// These are immutable once init has run, and shared by all machines.
var (
	operators           rewrite.Operators
	protectedCall, noop *lua.LFunction
	// operatorMark is the environment of every operator. It identifies the functions that are
	// hidden from a script's view of the stack.
	operatorMark = &lua.LTable{}
)

func init() {
	for operator, builtin := range [rewrite.OperatorCount]Builtin{
		rewrite.GetGlobal: func(m *Machine) int { return m.Return(m.Index(m.Globals, m.Arg(1))) },
		rewrite.SetGlobal: func(m *Machine) int { m.setIndex(m.Globals, m.Arg(1), m.Arg(2)); return 0 },
		rewrite.Index:     index,
		rewrite.SetIndex:  func(m *Machine) int { m.setIndex(m.Arg(1), m.Arg(2), m.Arg(3)); return 0 },
		rewrite.Length:    length,
		rewrite.Multiply:  arithmetic("__mul", func(a, b float64) float64 { return a * b }),
		rewrite.Divide:    arithmetic("__div", func(a, b float64) float64 { return a / b }),
		rewrite.Modulo:    arithmetic("__mod", modulo),
		rewrite.Power:     arithmetic("__pow", numeral.Power),
		rewrite.Concat:    concat,
		rewrite.Construct: construct,
		rewrite.Group:     func(m *Machine) int { return m.Return(&group{m.appendMembers(nil, 1)}) },
		rewrite.Closure:   closure,
		rewrite.ForNumber: forNumber,
		rewrite.Identity:  (*Machine).Count,
	} {
		operators[operator] = newOperator(builtin)
	}
	protectedCall, noop = newOperator(callAndIntercept), newOperator((*Machine).Count)
}

func newOperator(builtin Builtin) *lua.LFunction {
	return &lua.LFunction{IsG: true, Env: operatorMark, GFunction: func(state *lua.LState) int {
		return builtin(machineOf(state))
	}}
}

func index(m *Machine) int { return m.Return(m.Index(m.Arg(1), m.Arg(2))) }

func length(m *Machine) int {
	switch v := m.Arg(1).(type) {
	case lua.LString:
		m.Push(lua.LNumber(len(v)))
	case *Table:
		m.Push(lua.LNumber(v.Len()))
	default:
		m.failOn("get length of", 0, v)
	}
	return 1
}

// concat implements a chain of ".." operators. It works from right to left, and joins each sequence
// of strings and numbers in one step.
func concat(m *Machine) int {
	for last := m.Count(); last > 1; last = m.Count() {
		first := last + 1
		for first > 1 && lua.LVCanConvToString(m.Arg(first-1)) {
			first--
		}
		var result lua.LValue
		if first < last {
			parts := make([]string, 0, 8)
			for position := first; position <= last; position++ {
				parts = append(parts, m.Text(position))
			}
			result = m.Join(parts...)
		} else {
			first = last - 1
			result = m.callBinary("__concat", "concatenate", first, lua.LVCanConvToString(m.Arg(first)))
		}
		m.Truncate(first - 1)
		m.Push(result)
	}
	return 1
}

// group carries some of a long constructor's values in one register.
type group struct{ members []lua.LValue }

func (*group) String() string       { return "group" }
func (*group) Type() lua.LValueType { return lua.LTUserData }

func (m *Machine) appendMembers(values []lua.LValue, first int) []lua.LValue {
	for position := first; position <= m.Count(); position++ {
		if g, ok := m.Arg(position).(*group); ok {
			values = append(values, g.members...)
		} else {
			values = append(values, m.Arg(position))
		}
	}
	return values
}

func construct(m *Machine) int {
	layout := m.Text(1)
	values := m.appendMembers(make([]lua.LValue, 0, 16), 2)
	keyed := 0
	for _, field := range layout {
		if field == rewrite.KeyedField {
			keyed++
		}
	}
	t := m.NewTable(len(values)-2*keyed, keyed)
	m.Push(t)

	// Items are stored first, even if they are nil, because they take precedence over keyed fields
	// and determine the table's length.
	pairs := make([]entry, 0, 8)
	for field := 0; len(values) > 0; field++ {
		if field < len(layout) && layout[field] == rewrite.KeyedField {
			pairs, values = append(pairs, entry{values[0], values[1]}), values[2:]
		} else {
			t.Append(values[0])
			values = values[1:]
		}
	}
	items := len(t.items)
	for _, pair := range pairs {
		m.Poll() // Hashing a long key takes time.
		if _, isItem := itemIndex(pair.key, items); !isItem {
			m.RawSet(t, pair.key, pair.value)
		}
	}
	return 1
}

// closure copies the values that a new function captures out of the registers. The library would
// close these upvalues too early after an error, and too late after a break.
func closure(m *Machine) int {
	function := m.Arg(1).(*lua.LFunction)
	for i, upvalue := range function.Upvalues {
		if !upvalue.IsClosed() {
			function.Upvalues[i] = closedUpvalue(copyIfNumber(upvalue.Value()))
		}
	}
	m.Charge(closureBytes + len(function.Upvalues)*(upvalueBytes+boxBytes+numberBlockBytes))
	return 1
}

func closedUpvalue(value lua.LValue) *lua.Upvalue {
	upvalue := &lua.Upvalue{}
	upvalue.SetValue(value)
	return upvalue
}

func forNumber(m *Machine) int {
	n, ok := ToNumber(m.Arg(1))
	if !ok {
		m.Fail(fmt.Sprintf("'for' %s must be a number", m.Arg(2)))
	}
	return m.Return(lua.LNumber(n))
}
