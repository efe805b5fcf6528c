// Package vm runs rewritten Lua on gopher-lua, within limits on time and memory. It replaces the
// tables, operators and errors that gopher-lua ("the library") gets wrong. It also provides the
// interface that builtins are written against.
package vm

import (
	"context"
	"maps"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/rewrite"
)

const (
	// MaxResults is how many values a builtin may return, as in Lua.
	MaxResults = 8000

	maxFrames      = 20_000 // as in Lua
	maxNestedCalls = 200    // calls from builtins back into Lua, as in Lua
	maxRegisters   = 1 << 19
)

// Machine is a Lua state. It is not for concurrent use.
type Machine struct {
	// The Lua libraries fill in Globals and StringMetatable.
	Globals, StringMetatable *Table

	state       *lua.LState
	runContext  runContext
	root        *lua.LFunction // the bottom of the stack in every run
	body        func()
	runs        int
	nestedCalls int
	failure     *Failure // set by intercept, and taken by Protect or Run
	abort       error    // Once this is set, a script cannot catch any error.
	memory      memory
}

// runContext is the context that the library polls at every instruction. Operators are shared by
// all machines, so they also use it to find the machine that is running them.
type runContext struct {
	context.Context
	done    <-chan struct{}
	machine *Machine
}

func (l *runContext) Done() <-chan struct{} { return l.done }

func machineOf(state *lua.LState) *Machine { return state.Context().(*runContext).machine }

// New returns a machine with no globals.
func New() *Machine {
	m := &Machine{Globals: &Table{ReadOnly: true}, StringMetatable: &Table{ReadOnly: true}}
	m.state = lua.NewState(lua.Options{
		SkipOpenLibs:     true,
		CallStackSize:    maxFrames,
		RegistrySize:     1024,
		RegistryGrowStep: maxRegisters / 32,
		RegistryMaxSize:  maxRegisters,
	})
	m.runContext.machine = m
	m.state.SetContext(&m.runContext)
	m.root = NewFunction(func(m *Machine) int {
		defer m.intercept()
		m.body()
		return 0
	})
	m.installFallbacks()
	return m
}

// Compile compiles source into a prototype that any machine can load. The name follows Lua's
// conventions for chunk names.
func Compile(source, name string) (*lua.FunctionProto, error) {
	return rewrite.Compile(source, name, &operators)
}

// Load makes a function of compiled source.
func (m *Machine) Load(proto *lua.FunctionProto) *lua.LFunction {
	return m.state.NewFunctionFromProto(proto)
}

// Run calls body, which may use the machine in the same ways as a builtin. It returns the Lua error
// that body raised, or else the reason why the run was aborted. After an abort, the machine must
// not be used again.
func (m *Machine) Run(ctx context.Context, budgetBytes int, body func()) (failure *Failure, abort error) {
	m.runContext.Context, m.runContext.done = ctx, ctx.Done()
	m.body, m.nestedCalls = body, 0
	m.runs++
	m.memory.reset(budgetBytes)

	m.state.Push(m.root)
	if err := m.state.PCall(0, 0, nil); err != nil && m.failure == nil && m.abort == nil {
		m.abort = internalError(err)
	}
	failure, m.failure = m.failure, nil
	m.runContext.Context, m.body = nil, nil
	return failure, m.abort
}

// Runs returns the number of calls of Run so far, so that a Lua library can tell when to reset its
// state.
func (m *Machine) Runs() int { return m.runs }

// Poll aborts the run if its context has ended. Every loop in a builtin that
// could run long must call it.
func (m *Machine) Poll() {
	if m.hasEnded() {
		m.abortRun(context.Cause(m.runContext.Context))
	}
}

func (m *Machine) hasEnded() bool {
	select {
	case <-m.runContext.done:
		return true
	default:
		return false
	}
}

func (m *Machine) abortRun(reason error) {
	m.abort = reason
	panic(reason)
}

// Builtin is a function written in Go. It returns how many results it pushed.
type Builtin func(m *Machine) int

// NewFunction makes a Lua value of a builtin.
func NewFunction(builtin Builtin) *lua.LFunction {
	return &lua.LFunction{IsG: true, GFunction: func(state *lua.LState) int {
		m := machineOf(state)
		heldBytes := m.memory.heldBytes
		results := builtin(m)
		m.memory.heldBytes = heldBytes
		return results
	}}
}

// NewClosure is like NewFunction, for a builtin that is created during a run. The caller must pass
// the values that the builtin keeps alive, so that measurements count them.
func (m *Machine) NewClosure(builtin Builtin, kept ...lua.LValue) *lua.LFunction {
	m.Charge(2*closureBytes + len(kept)*upvalueBytes)
	function := NewFunction(builtin)
	for _, value := range kept {
		function.Upvalues = append(function.Upvalues, closedUpvalue(value))
	}
	return function
}

// Library maps names to builtins.
type Library map[string]Builtin

// NewLibrary makes a read-only table of functions.
func NewLibrary(builtins Library) *Table {
	library := &Table{ReadOnly: true}
	library.DefineAll(builtins)
	return library
}

// DefineAll calls Define for each builtin. It sorts them by name, so that the table's order is the
// same every time.
func (t *Table) DefineAll(builtins Library) {
	for _, name := range slices.Sorted(maps.Keys(builtins)) {
		t.Define(name, NewFunction(builtins[name]))
	}
}

// Push pushes a value on the stack, either as a result or so that memory measurements count it.
func (m *Machine) Push(value lua.LValue) { m.state.Push(value) }

// Return pushes values and returns how many there are.
func (m *Machine) Return(values ...lua.LValue) int {
	for _, value := range values {
		m.state.Push(value)
	}
	return len(values)
}

// Truncate sets the number of arguments and pushed values to count. It adds nils if there are
// fewer.
func (m *Machine) Truncate(count int) { m.state.SetTop(count) }

// Call calls a function for its first result.
func (m *Machine) Call(function lua.LValue, args ...lua.LValue) lua.LValue {
	m.state.Push(function)
	m.callPushed(m.Return(args...), 1)
	result := m.state.Get(-1)
	m.state.Pop(1)
	return result
}

// CallPushed calls the function that lies below the last argCount values pushed,
// and replaces them all with its first result.
func (m *Machine) CallPushed(argCount int) lua.LValue {
	m.callPushed(argCount, 1)
	return m.state.Get(-1)
}

func (m *Machine) callPushed(argCount, resultCount int) {
	m.nestedCalls++
	if m.nestedCalls > maxNestedCalls {
		m.Fail("C stack overflow")
	}
	m.Poll()
	m.state.Call(argCount, resultCount)
	m.nestedCalls--
}

// Insert puts a value before the argument or pushed value at position.
func (m *Machine) Insert(position int, value lua.LValue) { m.state.Insert(value, position) }
