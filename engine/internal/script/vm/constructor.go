package vm

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/rewrite"
)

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

// construct implements a table constructor. It takes the same steps as Lua, because they decide the
// table's layout.
func construct(m *Machine) int {
	layout := m.Text(1)
	values := m.appendMembers(make([]lua.LValue, 0, 16), 2)
	keyed := strings.Count(layout, string(rewrite.KeyedField))
	itemCount, reserved := len(values)-2*keyed, roundSizeHint(len(layout)-keyed)
	if keyed == 0 {
		reserved = max(reserved, itemCount) // With no keys to move, growing later would change nothing.
	}
	t := m.NewTable(reserved, roundSizeHint(keyed))
	m.Push(t)

	// Lua stores a keyed field at once, but stores items in batches. That decides the value of a
	// key that is given in both ways.
	const batchSize = 50
	batch, stored := make([]lua.LValue, 0, batchSize), 0
	store := func(items []lua.LValue) {
		for _, item := range items {
			t.SetItem(stored, item)
			stored++
		}
	}
	for _, field := range []byte(layout) {
		if field == rewrite.KeyedField {
			m.Poll() // Hashing a long key takes time.
			m.RawSet(t, values[0], values[1])
			values = values[2:]
			continue
		}
		batch, values = append(batch, values[0]), values[1:]
		if len(batch) == batchSize {
			store(batch)
			batch = batch[:0]
		}
	}
	if itemCount > reserved {
		m.resize(t, tableSize{itemCount, len(t.nodes)})
	}
	store(batch)
	store(values)
	return 1
}

// roundSizeHint rounds a constructor's number of fields up to four significant bits, which is all
// that Lua's instruction has room for.
func roundSizeHint(count int) int {
	shift := 0
	for ; count >= 16; shift++ {
		count = (count + 1) / 2
	}
	return count << shift
}

// argTable makes the table that a vararg function knows as arg.
func argTable(m *Machine) int {
	count := m.Count()
	t := m.NewTable(count, 1)
	for i := range count {
		t.SetItem(i, m.Arg(i+1))
	}
	t.Define("n", lua.LNumber(count))
	return m.Return(t)
}
