package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

func raise(m *vm.Machine) int {
	value, level := m.Arg(1), m.IntOr(2, 1)
	if text, ok := vm.ToText(value); ok && level > 0 {
		value = m.Join(m.Where(level), text)
	}
	m.Raise(value)
	return 0
}

func assert(m *vm.Machine) int {
	if lua.LVIsFalse(m.Any(1)) {
		m.Raise(m.Join(m.Where(1), numeral.UntilZero(m.TextOr(2, "assertion failed!"))))
	}
	return m.Count()
}

// pcall implements Redis's version of pcall, which turns an error reply into its text.
func pcall(m *vm.Machine) int {
	m.Truncate(max(1, m.Count()))
	failure := m.Protect(m.Count() - 1)
	if failure == nil {
		m.Insert(1, lua.LTrue)
		return m.Count()
	}
	if t, ok := failure.Value.(*vm.Table); ok {
		if text := m.Index(t, lua.LString("err")); lua.LVCanConvToString(text) {
			return m.Return(lua.LFalse, text)
		}
	}
	return m.Return(lua.LFalse, failure.Value)
}

// xpcall runs its handler after the stack has unwound, whereas Lua runs it before. Scripts have no
// debug library, so they can hardly tell the difference.
func xpcall(m *vm.Machine) int {
	handler := m.Any(2)
	m.Truncate(2)
	m.Push(m.Arg(1))
	failure := m.Protect(0)
	if failure == nil {
		m.Insert(3, lua.LTrue)
		return m.Count() - 2
	}
	// If the handler itself raises an error, it is called again with that error.
	const maxAttempts = 200
	for attempt := 0; attempt < maxAttempts && handler.Type() == lua.LTFunction; attempt++ {
		m.Return(handler, failure.Value)
		failure = m.Protect(1)
		if failure == nil {
			return m.Return(lua.LFalse, m.Arg(3))
		}
	}
	return m.Return(lua.LFalse, lua.LString("error in error handling"))
}
