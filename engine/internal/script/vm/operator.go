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
		rewrite.ArgTable:  argTable,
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
