package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

func tableLibrary() *vm.Table {
	return vm.NewLibrary(vm.Library{
		"concat":   concat,
		"foreach":  forEach,
		"foreachi": forEachItem,
		"getn":     func(m *vm.Machine) int { return m.Return(lua.LNumber(m.Table(1).Len())) },
		"insert":   insert,
		"maxn":     maxKey,
		"remove":   remove,
		"setn":     func(m *vm.Machine) int { m.Table(1); m.Errorf("'setn' is obsolete"); return 0 },
		"sort":     sortTable,
	})
}

func concat(m *vm.Machine) int {
	separator, t := m.TextOr(2, ""), m.Table(1)
	first, last := m.IntOr(3, 1), m.IntOr(4, t.Len())
	result := m.NewBuffer()
	for position := first; position <= last; position++ {
		text, ok := vm.ToText(t.At(position))
		if !ok {
			m.Errorf("invalid value (%s) at index %d in table for 'concat'", t.At(position).Type(), position)
		}
		if position > first {
			result.Add(separator)
		}
		result.Add(text)
	}
	return m.Return(result.Finish())
}

func insert(m *vm.Machine) int {
	t := m.Table(1)
	end := t.Len() + 1
	position := end
	if m.Count() == 3 {
		position = m.Int(2)
	} else if m.Count() != 2 {
		m.Errorf("wrong number of arguments to 'insert'")
	}
	for ; end > position; end-- {
		if items := t.Items(); position >= 1 && end <= len(items) {
			copy(items[position:end], items[position-1:])
			break
		}
		m.Poll()
		m.RawSet(t, lua.LNumber(end), t.At(end-1))
	}
	m.RawSet(t, lua.LNumber(position), m.Arg(m.Count()))
	return 0
}

func remove(m *vm.Machine) int {
	t := m.Table(1)
	items := t.Items()[:t.Len()]
	position := m.IntOr(2, len(items))
	if position < 1 || position > len(items) {
		return 0
	}
	m.CheckWritable(t)
	m.Push(items[position-1])
	copy(items[position-1:], items[position:])
	items[len(items)-1] = lua.LNil
	return 1
}

func maxKey(m *vm.Machine) int {
	var highest lua.LNumber
	for key := range m.Table(1).All {
		m.Poll()
		if n, ok := key.(lua.LNumber); ok {
			highest = max(highest, n)
		}
	}
	return m.Return(highest)
}

func forEach(m *vm.Machine) int {
	t, visit := m.Table(1), m.Function(2)
	for key, value := range t.All {
		if result := m.Call(visit, key, value); result != lua.LNil {
			return m.Return(result)
		}
	}
	return 0
}

func forEachItem(m *vm.Machine) int {
	t, visit := m.Table(1), m.Function(2)
	for i := range t.Len() {
		if result := m.Call(visit, lua.LNumber(i+1), t.At(i+1)); result != lua.LNil {
			return m.Return(result)
		}
	}
	return 0
}
