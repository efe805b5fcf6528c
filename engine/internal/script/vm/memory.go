package vm

import (
	"errors"
	"reflect"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"

	"rankd/engine/internal/script/rewrite"
)

// ErrMemory aborts a run that passed its budget.
var ErrMemory = errors.New("ERR Script exceeded its memory budget and changed nothing")

const (
	stringBytes  = 24  // a header, and the allocator's rounding
	closureBytes = 112 // with its place in a measurement's set
	upvalueBytes = 72
	boxBytes     = 128
	// numberBlockBytes is what a number that the library allocated keeps alive.
	numberBlockBytes = 256
	// minSharedBytes is the length from which a string counts once, however many
	// references it has. Tracking shorter ones would cost more than they do.
	minSharedBytes = 64
)

// memory is a run's account. Allocations only add to it; when it passes the
// budget, a measurement of what is reachable corrects it.
type memory struct {
	budgetBytes   int
	chargedBytes  int  // no less than what is in use
	limitBytes    int  // the charge that prompts the next measurement
	measuredBytes int  // reachable at the last measurement
	heldBytes     int  // in the hands of running builtins, unseen by a measurement
	pinnedBytes   int  // kept outside the machine until the run ends
	lifetimeBytes int  // charged over all runs
	building      bool // every charge is held
	mark          uint32
}

func (a *memory) reset(budgetBytes int) {
	const maxBudgetBytes = 1 << 50 // sums of sizes cannot overflow
	budgetBytes = min(budgetBytes, maxBudgetBytes)
	*a = memory{budgetBytes: budgetBytes, limitBytes: budgetBytes, lifetimeBytes: a.lifetimeBytes, mark: a.mark}
}

// Charge accounts for memory that is about to be allocated, or aborts the run.
func (m *Machine) Charge(sizeBytes int) {
	a := &m.memory
	if sizeBytes > a.budgetBytes {
		m.stop(ErrMemory)
	}
	a.lifetimeBytes += sizeBytes
	if a.chargedBytes += sizeBytes; a.chargedBytes > a.limitBytes {
		m.settle(sizeBytes)
	}
	if a.building {
		a.heldBytes += sizeBytes
	}
}

// hold is Charge for memory that the running builtin keeps, away from the
// stack, until it returns.
func (m *Machine) hold(sizeBytes int) {
	m.Charge(sizeBytes)
	m.memory.heldBytes += sizeBytes
}

// Pin is Charge for memory that stays in use until the run ends.
func (m *Machine) Pin(sizeBytes int) {
	m.Charge(sizeBytes)
	m.memory.pinnedBytes += sizeBytes
}

// Building runs build, and treats all that it allocates as held. It is for a
// value that reaches the stack only when it is complete.
func (m *Machine) Building(build func()) {
	m.memory.building = true
	defer func() { m.memory.building = false }()
	build()
}

// RoomBytes returns what is left of the budget, taking recent allocations for garbage.
func (m *Machine) RoomBytes() int {
	a := &m.memory
	if a.chargedBytes-a.measuredBytes-a.pinnedBytes-a.heldBytes > a.budgetBytes/4 {
		m.settle(0)
	}
	return max(0, a.budgetBytes-a.measuredBytes-a.pinnedBytes-a.heldBytes)
}

// ChargedBytes returns an upper estimate of the memory in use.
func (m *Machine) ChargedBytes() int { return m.memory.chargedBytes }

// LifetimeBytes returns all that was ever charged. It bounds what an idle machine
// can keep alive through frames that have returned.
func (m *Machine) LifetimeBytes() int { return m.memory.lifetimeBytes }

func (m *Machine) settle(comingBytes int) {
	a := &m.memory
	a.measuredBytes = m.measure()
	a.chargedBytes = a.measuredBytes + a.heldBytes + a.pinnedBytes + comingBytes
	if a.chargedBytes > a.budgetBytes {
		m.stop(ErrMemory)
	}
	// The slack stops a script that lives near its budget from measuring all the time.
	a.limitBytes = max(a.budgetBytes, a.chargedBytes+a.budgetBytes/8)
	m.overwriteOldFrames()
}

// overwriteOldFrames recurses until the stack is full. The library does not clear
// a frame that returns, so its closure would stay alive unmeasured.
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

// census adds up what is reachable.
type census struct {
	mark       uint32
	totalBytes int
	pending    []lua.LValue
	seen       map[uintptr]struct{}
}

func (m *Machine) measure() int {
	m.memory.mark++
	c := census{mark: m.memory.mark, seen: map[uintptr]struct{}{}}
	c.add(m.Globals)
	// GetLocal counts from the running frame and has no lower bound, so numbers
	// below 1 reach the registers of every caller.
	frame, _ := m.state.GetStack(0)
	for number := m.Count(); ; number-- {
		_, value := m.state.GetLocal(frame, number)
		if value == m.root {
			break
		}
		c.add(value)
	}
	for len(c.pending) > 0 {
		m.Poll()
		value := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		c.addContents(value)
	}
	return c.totalBytes
}

func (c *census) add(value lua.LValue) {
	switch v := value.(type) {
	case lua.LString:
		c.totalBytes += stringBytes
		if len(v) < minSharedBytes || c.isNew(value) {
			c.totalBytes += len(v)
		}
	case *Table:
		if v != nil && v.mark != c.mark {
			v.mark = c.mark
			c.pending = append(c.pending, value)
		}
	case *lua.LFunction, *lua.LTable, *group:
		if c.isNew(value) {
			c.pending = append(c.pending, value)
		}
	}
}

// isNew tells strings apart by the address of their bytes. That is sound because
// no string is ever a slice of another.
func (c *census) isNew(value lua.LValue) bool {
	count := len(c.seen)
	c.seen[reflect.ValueOf(value).Pointer()] = struct{}{}
	return len(c.seen) > count
}

func (c *census) addContents(value lua.LValue) {
	switch v := value.(type) {
	case *Table:
		c.totalBytes += v.sizeBytes()
		c.add(v.Metatable)
		for _, item := range v.items {
			c.add(item)
		}
		for _, e := range v.entries {
			c.add(e.key)
			c.add(e.value)
		}
	case *lua.LFunction:
		c.totalBytes += closureBytes + len(v.Upvalues)*upvalueBytes
		for _, upvalue := range v.Upvalues {
			c.add(upvalue.Value())
		}
		if chunk := rewrite.ChunkOf(v.Proto); chunk != nil && c.isNew(chunk) {
			c.totalBytes += chunk.SizeBytes
		}
	case *lua.LTable:
		content := v.RawGetInt(1)
		c.totalBytes += boxBytes
		if content.Type() == lua.LTNumber {
			c.totalBytes += numberBlockBytes
		}
		c.add(content)
	case *group:
		for _, member := range v.members {
			c.add(member)
		}
	}
}
