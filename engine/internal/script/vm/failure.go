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

// Errorf raises an error from a builtin. The message starts with the position of the builtin's
// caller.
func (m *Machine) Errorf(format string, args ...any) {
	m.Raise(m.Join(m.Where(1), fmt.Sprintf(format, args...)))
}

// Fail raises a runtime error of the language itself. The message has a position only if the error
// arose in Lua code rather than in a builtin.
func (m *Machine) Fail(message string) { m.Raise(m.Join(m.Where(0), message)) }

// failOn raises an error about an operand. The message includes the operand's name if it has one.
func (m *Machine) failOn(action string, operand int, value lua.LValue) {
	if _, site := m.frame(0); 0 <= operand && operand < len(site.Operands) && site.Operands[operand].Kind != "" {
		named := site.Operands[operand]
		m.Fail(fmt.Sprintf("attempt to %s %s '%s' (a %s value)", action, named.Kind, named.Name, value.Type()))
	}
	m.Fail(fmt.Sprintf("attempt to %s a %s value", action, value.Type()))
}

// Where returns the position prefix for a message about the function at a level of the stack. Level
// 0 is the running function.
func (m *Machine) Where(level int) string {
	chunk, site := m.frame(level)
	if chunk == nil {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", chunk.Label(), site.Line)
}

// frame returns the current position of the function at a level of the stack. Operators do not
// count as levels. The chunk is nil if the function is a builtin.
func (m *Machine) frame(level int) (*rewrite.Chunk, rewrite.Site) {
	// The steps are limited because each one walks the stack from its top.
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
		level--
		if level >= 0 {
			continue
		}
		if chunk := rewrite.ChunkOf(function.Proto); chunk != nil {
			return chunk, chunk.Site(frame.CurrentLine)
		}
		break
	}
	return nil, rewrite.Site{}
}

// Protect calls the function that lies below the last argCount values pushed, and catches any Lua
// error. It replaces the function and its arguments with the results. If it returns a failure, it
// removes them and pushes nothing.
func (m *Machine) Protect(argCount int) *Failure {
	m.state.Insert(protectedCall, m.Count()-argCount)
	// This call raises a stack overflow here, rather than inside PCall, if the stack has no room
	// for protectedCall.
	m.state.Push(noop)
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

func callAndIntercept(m *Machine) int {
	defer m.intercept()
	m.callPushed(m.Count()-1, lua.MultRet)
	return m.Count()
}

// intercept records each panic as a failure or an abort, before the library unwinds the Lua stack.
func (m *Machine) intercept() {
	thrown := recover()
	if thrown == nil {
		return
	}
	if m.abort == nil && m.hasEnded() {
		m.abort = context.Cause(m.runContext.Context)
	}
	if m.abort == nil {
		switch thrown := thrown.(type) {
		case *Failure:
			m.failure = m.locate(thrown)
		case *lua.ApiError:
			m.failure = m.locate(&Failure{Value: m.translateError(thrown.Object.String())})
		default:
			m.abort = internalError(thrown)
		}
	}
	// If the error had no stack trace, the library would build one. That trace has a line for every
	// tail call ever made, and takes time that is quadratic in the depth of the stack.
	panic(&lua.ApiError{Object: lua.LNil, StackTrace: "omitted"})
}

func internalError(cause any) error { return fmt.Errorf("ERR internal error in script: %v", cause) }

func (m *Machine) locate(failure *Failure) *Failure {
	for level := range 2 {
		if chunk, site := m.frame(level); chunk != nil {
			failure.Source, failure.Line = chunk.Name, site.Line
			break
		}
	}
	return failure
}

// translateError converts one of the few errors that the library still raises itself to Lua's
// wording.
func (m *Machine) translateError(message string) lua.LValue {
	_, message, _ = strings.Cut(message, " ")
	where := m.Where(0)
	if strings.HasSuffix(message, "overflow") {
		message = "stack overflow"
	}
	return lua.LString(where + message)
}
