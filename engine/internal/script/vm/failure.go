package vm

import (
	"context"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/rewrite"
)

// Failure is a Lua error.
type Failure struct {
	Value lua.LValue
	// Source and Line tell where the innermost Lua function was, if there was one.
	Source string
	Line   int
}

// Raise throws a value.
func (m *Machine) Raise(value lua.LValue) { panic(&Failure{Value: value}) }

// Errorf throws a builtin's complaint, with the position of its caller.
func (m *Machine) Errorf(format string, args ...any) {
	m.Raise(m.Join(m.Where(1), fmt.Sprintf(format, args...)))
}

// Fail throws an error of the language itself. It has a position only if it
// arose in Lua code, not in a builtin.
func (m *Machine) Fail(message string) { m.Raise(m.Join(m.Where(0), message)) }

// failOn complains of an operand, by its name if it has one.
func (m *Machine) failOn(action string, operand int, value lua.LValue) {
	if _, site := m.frame(0); 0 <= operand && operand < len(site.Operands) && site.Operands[operand].Kind != "" {
		named := site.Operands[operand]
		m.Fail(fmt.Sprintf("attempt to %s %s '%s' (a %s value)", action, named.Kind, named.Name, value.Type()))
	}
	m.Fail(fmt.Sprintf("attempt to %s a %s value", action, value.Type()))
}

// Where returns the prefix of a message about the function at a level of the
// stack. Level 0 is the one running.
func (m *Machine) Where(level int) string {
	chunk, site := m.frame(level)
	if chunk == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", chunk.Label(), site.Line)
}

// frame tells where the function at a level is, counting as if operators were
// not functions. The chunk is nil for a builtin.
func (m *Machine) frame(level int) (*rewrite.Chunk, rewrite.Site) {
	// Each step walks the stack from its top.
	const maxSteps = 1000
	for step := range maxSteps {
		frame, ok := m.state.GetStack(step)
		if !ok {
			break
		}
		value, _ := m.state.GetInfo("fl", frame, nil)
		function := value.(*lua.LFunction)
		if function.Env == operatorMark {
			continue
		}
		if level--; level >= 0 {
			continue
		}
		if chunk := rewrite.ChunkOf(function.Proto); chunk != nil {
			return chunk, chunk.Site(frame.CurrentLine)
		}
		break
	}
	return nil, rewrite.Site{}
}

// Protect calls the function that lies below the last argCount values pushed. It
// replaces them all with the results, or with nothing if it returns a failure.
func (m *Machine) Protect(argCount int) *Failure {
	m.state.Insert(guard, m.Count()-argCount)
	// If the stack has no room for the guard, find out before PCall does.
	m.state.Push(nothing)
	m.state.Call(0, 0)

	nestedCalls, heldBytes := m.nestedCalls, m.memory.heldBytes
	if m.state.PCall(argCount+1, lua.MultRet, nil) == nil {
		return nil
	}
	if m.abort != nil {
		panic(m.abort)
	}
	m.nestedCalls, m.memory.heldBytes = nestedCalls, heldBytes
	failure := m.failure
	m.failure = nil
	return failure
}

func guardCall(m *Machine) int {
	defer m.intercept()
	m.callPushed(m.Count()-1, lua.MultRet)
	return m.Count()
}

// intercept sees each panic before the library unwinds the Lua stack.
func (m *Machine) intercept() {
	thrown := recover()
	if thrown == nil {
		return
	}
	if m.abort == nil && m.hasEnded() {
		m.abort = context.Cause(m.link.Context)
	}
	if m.abort == nil {
		switch thrown := thrown.(type) {
		case *Failure:
			m.failure = m.locate(thrown)
		case *lua.ApiError:
			m.failure = m.locate(&Failure{Value: m.reword(thrown.Object.String())})
		default:
			m.abort = internalError(thrown)
		}
	}
	// Without a trace the library would make one, with a line for every tail
	// call ever made, in time that is quadratic in the stack's depth.
	panic(&lua.ApiError{Object: lua.LNil, StackTrace: "omitted"})
}

func internalError(fault any) error { return fmt.Errorf("ERR internal error in script: %v", fault) }

func (m *Machine) locate(failure *Failure) *Failure {
	for level := range 2 {
		if chunk, site := m.frame(level); chunk != nil {
			failure.Source, failure.Line = chunk.Name, site.Line
			break
		}
	}
	return failure
}

// reword corrects one of the few errors that the library still raises itself.
func (m *Machine) reword(message string) lua.LValue {
	_, message, _ = strings.Cut(message, " ")
	where := m.Where(0)
	if strings.HasSuffix(message, "overflow") {
		message = "stack overflow"
	}
	return lua.LString(where + message)
}
