package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/rewrite"
	"rankd/engine/internal/script/vm"
)

func loadString(m *vm.Machine) int {
	source := m.Text(1)
	return compile(m, source, m.TextOr(2, source))
}

func load(m *vm.Machine) int {
	read, name := m.Function(1), m.TextOr(2, "=(load)")
	source := m.NewBuffer()
	for {
		piece := m.Call(read)
		text, ok := vm.ToText(piece)
		if !ok && piece != lua.LNil {
			return m.Return(lua.LNil, m.Join(m.Where(1), "reader function must return a string"))
		}
		if text == "" {
			return compile(m, string(source.Finish()), name)
		}
		source.Add(text)
	}
}

// compile accepts only source text. It reports bytecode as a syntax error.
func compile(m *vm.Machine, source, name string) int {
	// The syntax trees are much larger than the source, so they are charged even though they are
	// temporary.
	const workBytesPerByte, maxNameBytes = 128, 256
	m.Charge(min(len(source), rewrite.MaxSourceBytes) * workBytesPerByte)
	proto, err := vm.Compile(source, string(m.Copy(numeral.UntilZero(name[:min(len(name), maxNameBytes)]))))
	if err != nil {
		return m.Return(lua.LNil, m.Copy(err.Error()))
	}
	m.Charge(rewrite.ChunkOf(proto).SizeBytes)
	return m.Return(m.Load(proto))
}
