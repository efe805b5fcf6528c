package script

import (
	"context"
	"errors"
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/cjson"
	"rankd/engine/internal/script/cmsgpack"
	"rankd/engine/internal/script/cstruct"
	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/stdlib"
	"rankd/engine/internal/script/vm"
	"rankd/engine/resp"
)

// DefaultBudgetBytes is the memory budget of an invocation that does not set one.
const DefaultBudgetBytes = 256 << 20

// maxLifetimeBytes is how much a Lua state may allocate before it is replaced. An idle state can
// keep some of that memory alive, and creating a new one takes about a millisecond.
const maxLifetimeBytes = 32 << 20

// ErrMemory aborts a script that has exceeded its memory budget.
var ErrMemory = vm.ErrMemory

// Host runs a script's commands.
type Host interface {
	// Call runs one command and returns its encoded reply, which may be an error reply. The reply
	// must stay valid until the next Call.
	//
	// args has at least one item, has no nil items, and is valid only during the call.
	// remainingBytes is what is left of the script's memory budget. heldBytes is the memory that
	// the host must keep, because of this call, until the script ends.
	Call(args [][]byte, resp3 bool, remainingBytes int) (reply []byte, heldBytes int)
	// Allows reports whether the script's user may make a call. It fails for a call that nobody could make.
	Allows(args [][]byte) (bool, error)
}

// Invocation is one run of a program.
type Invocation struct {
	Program     *Program
	Keys, Args  [][]byte
	Host        Host
	Out         *resp.Writer
	BudgetBytes int
}

// Runner runs programs one at a time, in a Lua state that it reuses. The zero
// value is ready, and needs no closing.
type Runner struct {
	machine *vm.Machine
	redis   *redisLibrary
}

// Run runs a script and writes its reply to call.Out. It stops writing if call.Out overflows. If it
// returns an error, the caller must rewind call.Out and send the error instead.
//
// If aborted is true, the caller must undo the script's writes. The error is then
// context.Cause(ctx), ErrMemory, or the report of a panic.
func (r *Runner) Run(ctx context.Context, call Invocation) (aborted bool, err error) {
	if r.machine == nil {
		r.start()
	}
	if call.BudgetBytes == 0 {
		call.BudgetBytes = DefaultBudgetBytes
	}
	m := r.machine
	r.redis.host, r.redis.resp3 = call.Host, false
	failure, abort := m.Run(ctx, call.BudgetBytes, func() { err = r.execute(call) })
	r.redis.host = nil
	m.Globals.Define("KEYS", lua.LFalse)
	m.Globals.Define("ARGV", lua.LFalse)

	if abort != nil || m.LifetimeBytes() > maxLifetimeBytes {
		*r = Runner{}
	}
	if abort != nil {
		return true, abort
	}
	if failure != nil {
		// Describing the script's error raised another.
		return false, errors.New("ERR error in error handling")
	}
	return false, err
}

func (r *Runner) start() {
	m := vm.New()
	r.machine, r.redis = m, &redisLibrary{}
	stdlib.Install(m)
	m.Globals.Define("cjson", cjson.Library())
	m.Globals.Define("cmsgpack", cmsgpack.Library())
	m.Globals.Define("struct", cstruct.Library())
	m.Globals.Define("redis", r.redis.table())
	m.Globals.Metatable = vm.NewLibrary(vm.Library{"__index": refuseUnknownGlobal})
}

func refuseUnknownGlobal(m *vm.Machine) int {
	name, ok := vm.ToText(m.Arg(2))
	if !ok {
		m.Errorf("Second argument to luaProtectedTableError must be a string or number")
	}
	m.Raise(m.Join(m.Where(1), "Script attempted to access nonexistent global variable '", numeral.UntilZero(name), "'"))
	return 0
}

func (r *Runner) execute(call Invocation) error {
	m := r.machine
	r.defineList("KEYS", call.Keys)
	r.defineList("ARGV", call.Args)
	m.Push(m.Load(call.Program.proto))
	if failure := m.Protect(0); failure != nil {
		return describeFailure(m, failure, call.Program)
	}
	if text, ok := stringField(m.Arg(1), "err"); ok {
		return errors.New(oneLine(text))
	}
	replyWriter{m, call.Out, r.redis.resp3}.write(m.Arg(1), 0)
	return nil
}

func (r *Runner) defineList(name string, items [][]byte) {
	m := r.machine
	list := m.NewList(len(items))
	m.Globals.Define(name, list)
	for i, item := range items {
		list.SetItem(i, m.FromBytes(item))
	}
}

// describeFailure builds the error reply for a Lua error that the script did not catch.
func describeFailure(m *vm.Machine, failure *vm.Failure, program *Program) error {
	m.Push(failure.Value)
	var message string
	if failure.Value.Type() == lua.LTTable {
		var ok bool
		message, ok = vm.ToText(m.Index(failure.Value, lua.LString("err")))
		if !ok {
			message = "ERR unknown error"
		}
	} else {
		text, _ := vm.ToText(stdlib.ToString(m, failure.Value))
		message = "ERR " + oneLine(text)
	}
	if failure.Source == "" {
		return errors.New(oneLine(message))
	}
	return fmt.Errorf("%s script: %s, on %s:%d.", oneLine(message), program.SHA, oneLine(failure.Source), failure.Line) //nolint:staticcheck // Redis's wording
}
