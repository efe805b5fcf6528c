package stdlib

import (
	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

// sorter is a quicksort that uses the median of three as its pivot. Go's sorts cannot replace it:
// the sort is not stable, and elements that compare equal must end up in the same order as in
// Redis.
type sorter struct {
	machine *vm.Machine
	table   *vm.Table
	order   lua.LValue // lua.LNil for "<"
}

func sortTable(m *vm.Machine) int {
	s := sorter{machine: m, table: m.Table(1), order: m.Arg(2)}
	if s.order != lua.LNil {
		m.Function(2)
	}
	s.sort(1, s.table.Len())
	return 0
}

func (s sorter) sort(low, high int) {
	for low < high {
		s.sortPair(low, high)
		if high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !s.sortPair(low, middle) {
			s.sortPair(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursing into the smaller side bounds the depth.
		split := s.partition(low, middle, high)
		if split-low < high-split {
			s.sort(low, split-1)
			low = split + 1
		} else {
			s.sort(split+1, high)
			high = split - 1
		}
	}
}

// sortPair swaps the values at two positions if they are out of order.
func (s sorter) sortPair(first, second int) (swapped bool) {
	swapped = s.less(s.table.At(second), s.table.At(first))
	if swapped {
		s.swap(first, second)
	}
	return swapped
}

// partition uses the value at middle as the pivot, and returns its final position. The values at
// low and high are already on the correct sides, so the scans can run past them only if the order
// function is inconsistent.
func (s sorter) partition(low, middle, high int) int {
	m := s.machine
	pivot := s.table.At(middle)
	m.Push(pivot)
	s.swap(middle, high-1)
	left, right := low, high-1
	for {
		for left++; s.less(s.table.At(left), pivot); left++ {
			s.require(left <= high)
		}
		for right--; s.less(pivot, s.table.At(right)); right-- {
			s.require(right >= low)
		}
		if right < left {
			break
		}
		s.swap(left, right)
	}
	s.swap(high-1, left)
	m.Truncate(m.Count() - 1)
	return left
}

func (s sorter) require(inRange bool) {
	if !inRange {
		s.machine.Errorf("invalid order function for sorting")
	}
}

func (s sorter) less(a, b lua.LValue) bool {
	if s.order != lua.LNil {
		return lua.LVAsBool(s.machine.Call(s.order, a, b))
	}
	s.machine.Poll()
	return s.machine.Less(a, b)
}

func (s sorter) swap(i, j int) {
	a, b := s.table.At(i), s.table.At(j)
	if items := s.table.Items(); min(i, j) >= 1 && max(i, j) <= len(items) {
		items[i-1], items[j-1] = b, a
		return
	}
	s.machine.SetAt(s.table, i, b)
	s.machine.SetAt(s.table, j, a)
}
