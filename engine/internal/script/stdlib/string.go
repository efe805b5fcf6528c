package stdlib

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

func stringLibrary() *vm.Table {
	return vm.NewLibrary(vm.Library{
		"byte":    byteValues,
		"char":    char,
		"find":    find,
		"format":  format,
		"gfind":   gmatch,
		"gmatch":  gmatch,
		"gsub":    gsub,
		"len":     func(m *vm.Machine) int { return m.Return(lua.LNumber(len(m.Text(1)))) },
		"lower":   changeCase('A', 'a'),
		"match":   match,
		"rep":     repeat,
		"reverse": reverse,
		"sub":     substring,
		"upper":   changeCase('a', 'A'),
	})
}

// fromStart resolves a position that may count back from the end.
func fromStart(position int, text string) int {
	if position < 0 {
		return max(0, position+len(text)+1)
	}
	return position
}

// between returns the bytes from position first to position last, inclusive. Positions count from
// 1.
func between(text string, first, last int) string {
	first, last = max(1, fromStart(first, text)), min(len(text), fromStart(last, text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func substring(m *vm.Machine) int {
	return m.Return(m.Copy(between(m.Text(1), m.Offset(2), m.OffsetOr(3, -1))))
}

func byteValues(m *vm.Machine) int {
	text := m.Text(1)
	first := fromStart(m.OffsetOr(2, 1), text)
	text = between(text, first, m.OffsetOr(3, first))
	if len(text) > vm.MaxResults-m.Count() {
		m.Errorf("stack overflow (string slice too long)")
	}
	for i := range len(text) {
		m.Push(lua.LNumber(text[i]))
	}
	return len(text)
}

func char(m *vm.Machine) int {
	text := m.NewBuilder(m.Count())
	for position := 1; position <= m.Count(); position++ {
		m.Poll()
		c := m.Int(position)
		if c < 0 || c > math.MaxUint8 {
			m.BadArgument(position, "invalid value")
		}
		text.WriteByte(byte(c))
	}
	return m.Return(lua.LString(text.String()))
}

func repeat(m *vm.Machine) int {
	text, count := m.Text(1), max(0, m.Int(2))
	m.ChargeString(min(len(text), math.MaxInt32) * count)
	return m.Return(lua.LString(strings.Repeat(text, count)))
}

// mapBytes builds a string as long as the first argument, by calling byteAt for each position.
func mapBytes(m *vm.Machine, byteAt func(text string, i int) byte) int {
	const bytesPerPoll = 1 << 20
	text := m.Text(1)
	result := m.NewBuilder(len(text))
	for i := range len(text) {
		if i%bytesPerPoll == 0 {
			m.Poll()
		}
		result.WriteByte(byteAt(text, i))
	}
	return m.Return(lua.LString(result.String()))
}

func reverse(m *vm.Machine) int {
	return mapBytes(m, func(text string, i int) byte { return text[len(text)-1-i] })
}

// changeCase maps the alphabet that starts at from to the one that starts at to.
func changeCase(from, to byte) vm.Builtin {
	return func(m *vm.Machine) int {
		return mapBytes(m, func(text string, i int) byte {
			if letter := text[i] - from; letter < 26 {
				return to + letter
			}
			return text[i]
		})
	}
}
