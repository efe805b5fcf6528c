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
			last := items[end-1]
			copy(items[position:end], items[position-1:])
			items[position-1] = last
			break
		}
		m.Poll()
		m.SetAt(t, end, t.At(end-1))
	}
	m.SetAt(t, position, m.Arg(m.Count()))
	return 0
}

func remove(m *vm.Machine) int {
	t := m.Table(1)
	end := t.Len()
	position := m.IntOr(2, end)
	if position < 1 || position > end {
		return 0
	}
	m.CheckWritable(t)
	removed := t.At(position)
	m.Push(removed)
	// The values in the array part move at once, and any in the hash part move one by one.
	if items := t.Items(); position < len(items) {
		last := min(end, len(items))
		copy(items[position-1:], items[position:last])
		items[last-1] = removed
		position = last
	}
	for ; position < end; position++ {
		m.Poll()
		m.SetAt(t, position, t.At(position+1))
	}
	m.SetAt(t, end, lua.LNil)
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
