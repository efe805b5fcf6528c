// Package vm runs rewritten Lua on gopher-lua within limits of time and memory.
// It supplies the tables, operators and errors that the library gets wrong, and
// is the interface against which builtins are written.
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
	maxNestedCalls = 200    // from builtins back into Lua, as in Lua
	maxRegisters   = 1 << 19
)

// Machine is a Lua state. It is not for concurrent use.
type Machine struct {
	// Globals and StringMetatable are for libraries to fill.
	Globals, StringMetatable *Table

	state       *lua.LState
	link        link
	root        *lua.LFunction // the bottom of the stack in every run
	body        func()
	runs        int
	nestedCalls int
	failure     *Failure // on its way from a guard to Protect
	abort       error    // once set, nothing can catch a failure
	memory      memory
}

// link is the context that the library polls at every instruction. It also
// leads operators, which all machines share, to the one that runs them.
type link struct {
	context.Context
	done    <-chan struct{}
	machine *Machine
}

func (l *link) Done() <-chan struct{} { return l.done }

func machineOf(state *lua.LState) *Machine { return state.Context().(*link).machine }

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
	m.link.machine = m
	m.state.SetContext(&m.link)
	m.root = NewFunction(func(m *Machine) int {
		defer m.intercept()
		m.body()
		return 0
	})
	m.installFallbacks()
	return m
}

// Compile compiles source for any machine. The name is as Lua's chunk names.
func Compile(source, name string) (*lua.FunctionProto, error) {
	return rewrite.Compile(source, name, &operators)
}

// Load makes a function of compiled source.
func (m *Machine) Load(proto *lua.FunctionProto) *lua.LFunction {
	return m.state.NewFunctionFromProto(proto)
}

// Run calls body, which may do what a builtin may. It returns the error that body
// raised, or else the reason why it was cut short. After an abort the machine
// must not be used again.
func (m *Machine) Run(ctx context.Context, budgetBytes int, body func()) (failure *Failure, abort error) {
	m.link.Context, m.link.done = ctx, ctx.Done()
	m.body, m.nestedCalls = body, 0
	m.runs++
	m.memory.reset(budgetBytes)

	m.state.Push(m.root)
	if err := m.state.PCall(0, 0, nil); err != nil && m.failure == nil && m.abort == nil {
		m.abort = internalError(err)
	}
	failure, m.failure = m.failure, nil
	m.link.Context, m.body = nil, nil
	return failure, m.abort
}

// Runs counts calls of Run, so that a library can tell when to forget its state.
func (m *Machine) Runs() int { return m.runs }

// Poll aborts the run if its context has ended. Every loop in a builtin that
// could run long must call it.
func (m *Machine) Poll() {
	if m.hasEnded() {
		m.stop(context.Cause(m.link.Context))
	}
}

func (m *Machine) hasEnded() bool {
	select {
	case <-m.link.done:
		return true
	default:
		return false
	}
}

func (m *Machine) stop(reason error) {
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

// NewClosure is NewFunction for a builtin made during a run. It must list the
// values that it keeps alive.
func (m *Machine) NewClosure(builtin Builtin, kept ...lua.LValue) *lua.LFunction {
	m.Charge(2*closureBytes + len(kept)*upvalueBytes)
	function := NewFunction(builtin)
	for _, value := range kept {
		function.Upvalues = append(function.Upvalues, closedUpvalue(value))
	}
	return function
}

// Library names builtins.
type Library map[string]Builtin

// NewLibrary makes a read-only table of functions.
func NewLibrary(builtins Library) *Table {
	library := &Table{ReadOnly: true}
	library.DefineAll(builtins)
	return library
}

// DefineAll is Define for functions, in an order that is the same every time.
func (t *Table) DefineAll(builtins Library) {
	for _, name := range slices.Sorted(maps.Keys(builtins)) {
		t.Define(name, NewFunction(builtins[name]))
	}
}

// Push adds a result, or keeps a value where a measurement will see it.
func (m *Machine) Push(value lua.LValue) { m.state.Push(value) }

// Return pushes values and counts them.
func (m *Machine) Return(values ...lua.LValue) int {
	for _, value := range values {
		m.state.Push(value)
	}
	return len(values)
}

// Truncate leaves count arguments and pushed values, adding nils if need be.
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
	if m.nestedCalls++; m.nestedCalls > maxNestedCalls {
		m.Fail("C stack overflow")
	}
	m.Poll()
	m.state.Call(argCount, resultCount)
	m.nestedCalls--
}

// Insert puts a value before the argument or pushed value at position.
func (m *Machine) Insert(position int, value lua.LValue) { m.state.Insert(value, position) }
