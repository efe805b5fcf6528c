package vm

import (
	"errors"
	"reflect"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"rankd/engine/internal/script/rewrite"
)

// ErrMemory aborts a run that has exceeded its memory budget.
var ErrMemory = errors.New("ERR Script exceeded its memory budget and changed nothing")

const (
	stringBytes  = 24  // a header, and the allocator's rounding
	closureBytes = 112 // including its entry in heapWalk.seen
	upvalueBytes = 72
	boxBytes     = 128
	// numberBlockBytes is the size of the blocks in which the library allocates numbers. One number
	// keeps its whole block alive.
	numberBlockBytes = 256
	// A string of at least minSharedBytes is counted once, however many references it has. Tracking
	// shorter strings would take more memory than the strings themselves.
	minSharedBytes = 64
)

// memory tracks the memory use of one run. Each allocation adds to the charge, and nothing
// subtracts from it. When the charge exceeds the budget, the machine measures what is still
// reachable and corrects the charge.
type memory struct {
	budgetBytes   int
	chargedBytes  int  // an upper bound on the memory in use
	limitBytes    int  // the charge that triggers the next measurement
	measuredBytes int  // reachable at the last measurement
	heldBytes     int  // held by running builtins, where a measurement cannot see it
	pinnedBytes   int  // kept outside the machine until the run ends
	lifetimeBytes int  // charged over all runs
	holdAll       bool // While this is set, every charge also adds to heldBytes.
	mark          uint32
}

func (a *memory) reset(budgetBytes int) {
	const maxBudgetBytes = 1 << 50 // This keeps sums of sizes from overflowing.
	budgetBytes = min(budgetBytes, maxBudgetBytes)
	*a = memory{budgetBytes: budgetBytes, limitBytes: budgetBytes, lifetimeBytes: a.lifetimeBytes, mark: a.mark}
}

// Charge accounts for memory that is about to be allocated. It aborts the run if that would exceed
// the budget.
func (m *Machine) Charge(sizeBytes int) {
	a := &m.memory
	if sizeBytes > a.budgetBytes {
		m.abortRun(ErrMemory)
	}
	a.lifetimeBytes += sizeBytes
	a.chargedBytes += sizeBytes
	if a.chargedBytes > a.limitBytes {
		m.remeasure(sizeBytes)
	}
	if a.holdAll {
		a.heldBytes += sizeBytes
	}
}

// hold is like Charge, for memory that the running builtin keeps outside the Lua stack until it
// returns.
func (m *Machine) hold(sizeBytes int) {
	m.Charge(sizeBytes)
	m.memory.heldBytes += sizeBytes
}

// Pin is like Charge, for memory that stays in use until the run ends.
func (m *Machine) Pin(sizeBytes int) {
	m.Charge(sizeBytes)
	m.memory.pinnedBytes += sizeBytes
}

// HoldAllocations runs build, and counts everything that it allocates as held by the running
// builtin. It is for building a value that is pushed on the stack only when it is complete.
func (m *Machine) HoldAllocations(build func()) {
	m.memory.holdAll = true
	defer func() { m.memory.holdAll = false }()
	build()
}

// RemainingBytes returns what is left of the budget. It assumes that the allocations since the last
// measurement are garbage, unless they are large enough to justify measuring again.
func (m *Machine) RemainingBytes() int {
	a := &m.memory
	if a.chargedBytes-a.measuredBytes-a.pinnedBytes-a.heldBytes > a.budgetBytes/4 {
		m.remeasure(0)
	}
	return max(0, a.budgetBytes-a.measuredBytes-a.pinnedBytes-a.heldBytes)
}

// ChargedBytes returns an upper estimate of the memory in use.
func (m *Machine) ChargedBytes() int { return m.memory.chargedBytes }

// LifetimeBytes returns the total charge over all runs. It is an upper bound on the memory that an
// idle machine can keep alive through stack frames that have returned.
func (m *Machine) LifetimeBytes() int { return m.memory.lifetimeBytes }

func (m *Machine) remeasure(pendingBytes int) {
	a := &m.memory
	a.measuredBytes = m.measure()
	a.chargedBytes = a.measuredBytes + a.heldBytes + a.pinnedBytes + pendingBytes
	if a.chargedBytes > a.budgetBytes {
		m.abortRun(ErrMemory)
	}
	// The extra eighth keeps a script that stays close to its budget from triggering a measurement
	// on every allocation.
	a.limitBytes = max(a.budgetBytes, a.chargedBytes+a.budgetBytes/8)
	m.overwriteOldFrames()
}

// overwriteOldFrames recurses until the stack is full, which overwrites every unused frame. The
// library does not clear a frame when it returns, so the frame's closure would stay alive without
// being measured.
func (m *Machine) overwriteOldFrames() {
	nestedCalls := m.nestedCalls
	m.nestedCalls = 0
	recurse := m.Load(endlessRecursion)
	m.Return(recurse, recurse)
	_ = m.Protect(1)
	m.nestedCalls = nestedCalls
}

var endlessRecursion = func() *lua.FunctionProto {
	tree, _ := parse.Parse(strings.NewReader("local f = ... f(f)"), "")
	proto, _ := lua.Compile(tree, "")
	proto.IsVarArg &^= lua.VarArgNeedsArg
	return proto
}()

// heapWalk adds up the sizes of all reachable values.
type heapWalk struct {
	mark       uint32
	totalBytes int
	pending    []lua.LValue
	seen       map[uintptr]struct{}
}

func (m *Machine) measure() int {
	m.memory.mark++
	w := heapWalk{mark: m.memory.mark, seen: map[uintptr]struct{}{}}
	w.add(m.Globals)
	// GetLocal counts from the running frame and does not check its lower bound, so numbers below 1
	// give access to the registers of every caller.
	frame, _ := m.state.GetStack(0)
	for number := m.Count(); ; number-- {
		_, value := m.state.GetLocal(frame, number)
		if value == m.root {
			break
		}
		w.add(value)
	}
	for len(w.pending) > 0 {
		m.Poll()
		value := w.pending[len(w.pending)-1]
		w.pending = w.pending[:len(w.pending)-1]
		w.addContents(value)
	}
	return w.totalBytes
}

func (w *heapWalk) add(value lua.LValue) {
	switch v := value.(type) {
	case lua.LString:
		w.totalBytes += stringBytes
		if len(v) < minSharedBytes || w.isNew(value) {
			w.totalBytes += len(v)
		}
	case *Table:
		if v != nil && v.mark != w.mark {
			v.mark = w.mark
			w.pending = append(w.pending, value)
		}
	case *lua.LFunction, *lua.LTable, *group:
		if w.isNew(value) {
			w.pending = append(w.pending, value)
		}
	}
}

// isNew reports whether the walk sees a value for the first time. It identifies a string by the
// address of its bytes, which is correct because no Lua string is ever a slice of another.
func (w *heapWalk) isNew(value lua.LValue) bool {
	count := len(w.seen)
	w.seen[reflect.ValueOf(value).Pointer()] = struct{}{}
	return len(w.seen) > count
}

func (w *heapWalk) addContents(value lua.LValue) {
	switch v := value.(type) {
	case *Table:
		w.totalBytes += v.sizeBytes()
		w.add(v.Metatable)
		for _, item := range v.Items() {
			w.add(item)
		}
		for _, n := range v.nodes {
			w.add(n.key)
			w.add(n.value)
		}
	case *lua.LFunction:
		w.totalBytes += closureBytes + len(v.Upvalues)*upvalueBytes
		for _, upvalue := range v.Upvalues {
			w.add(upvalue.Value())
		}
		if chunk := rewrite.ChunkOf(v.Proto); chunk != nil && w.isNew(chunk) {
			w.totalBytes += chunk.SizeBytes
		}
	case *lua.LTable:
		content := v.RawGetInt(1)
		w.totalBytes += boxBytes
		if content.Type() == lua.LTNumber {
			w.totalBytes += numberBlockBytes
		}
		w.add(content)
	case *group:
		for _, member := range v.members {
			w.add(member)
		}
	}
}
