package vm

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
)

// ToNumber converts a number, or a string that contains one, to a float.
func ToNumber(value lua.LValue) (n float64, ok bool) {
	switch v := value.(type) {
	case lua.LNumber:
		return float64(v), true
	case lua.LString:
		return numeral.Parse(string(v))
	}
	return 0, false
}

// ToText converts a string or a number to a Go string.
func ToText(value lua.LValue) (text string, ok bool) {
	switch v := value.(type) {
	case lua.LString:
		return string(v), true
	case lua.LNumber:
		return numeral.Format(float64(v)), true
	}
	return "", false
}

// Count returns how many arguments and pushed values the running builtin has.
func (m *Machine) Count() int { return m.state.GetTop() }

// Arg returns an argument, counting from 1, or lua.LNil if it is absent.
func (m *Machine) Arg(position int) lua.LValue { return m.state.Get(position) }

// Any returns an argument that must be present.
func (m *Machine) Any(position int) lua.LValue {
	if position > m.Count() {
		m.BadArgument(position, "value expected")
	}
	return m.Arg(position)
}

// Table returns an argument that must be a table.
func (m *Machine) Table(position int) *Table {
	t, ok := m.Arg(position).(*Table)
	if !ok {
		m.wrongType(position, "table")
	}
	return t
}

// Function returns an argument that must be a function.
func (m *Machine) Function(position int) lua.LValue {
	if m.Arg(position).Type() != lua.LTFunction {
		m.wrongType(position, "function")
	}
	return m.Arg(position)
}

// Text returns an argument that must convert to a string.
func (m *Machine) Text(position int) string {
	text, ok := ToText(m.Arg(position))
	if !ok {
		m.wrongType(position, "string")
	}
	return text
}

// TextOr is like Text, but returns absent if the argument is nil or missing.
func (m *Machine) TextOr(position int, absent string) string {
	if m.Arg(position) == lua.LNil {
		return absent
	}
	return m.Text(position)
}

// Number returns an argument that must convert to a number.
func (m *Machine) Number(position int) float64 {
	n, ok := ToNumber(m.Arg(position))
	if !ok {
		m.wrongType(position, "number")
	}
	return n
}

// Offset is like Number, but drops the fraction. It is for positions in a string.
func (m *Machine) Offset(position int) int { return numeral.Truncate(m.Number(position)) }

// OffsetOr is like Offset, but returns absent if the argument is nil or missing.
func (m *Machine) OffsetOr(position, absent int) int {
	if m.Arg(position) == lua.LNil {
		return absent
	}
	return m.Offset(position)
}

// Int is like Offset, but truncates to 32 bits, as Lua does for every integer argument that is not
// a position in a string.
func (m *Machine) Int(position int) int { return int(int32(m.Offset(position))) }

// IntOr is like Int, but returns absent if the argument is nil or missing.
func (m *Machine) IntOr(position, absent int) int { return int(int32(m.OffsetOr(position, absent))) }

func (m *Machine) wrongType(position int, expected string) {
	actual := "no value"
	if position <= m.Count() {
		actual = m.Arg(position).Type().String()
	}
	m.BadArgument(position, fmt.Sprintf("%s expected, got %s", expected, actual))
}

// BadArgument raises an error about an argument. The message calls the builtin by the name that the
// script used for it.
func (m *Machine) BadArgument(position int, problem string) {
	name := "?"
	if _, site := m.frame(1); len(site.Operands) > 0 {
		callee := site.Operands[len(site.Operands)-1]
		if callee.Name != "" {
			name = callee.Name
		}
		if callee.Kind == "method" {
			position--
			if position == 0 {
				m.Errorf("calling '%s' on bad self (%s)", name, problem)
			}
		}
	}
	m.Errorf("bad argument #%d to '%s' (%s)", position, name, problem)
}
