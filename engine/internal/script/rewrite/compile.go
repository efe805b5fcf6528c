// Package rewrite compiles Lua source for gopher-lua's virtual machine, after
// rewriting the parsed tree into a subset that the library runs correctly.
//
// Whatever allocates or touches a table becomes a call of an Operator, which the
// caller supplies. Closures capture values, not variables; a captured variable
// that changes lives in a box. The library's own tables serve only as boxes.
package rewrite

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// Compiling cannot be interrupted, so these bound its time and memory.
const (
	// MaxSourceBytes is the size of the largest script.
	MaxSourceBytes = 256 << 10
	// maxDepth bounds recursion over the tree. An elseif is a level.
	maxDepth = 1000
	// maxFunctions is low because the library spends 20 KB on compiling each.
	maxFunctions = 2000
	// maxNodes, in a function, keeps jump labels within an instruction's field.
	maxNodes = 60_000
	// maxSearchSteps bounds the library's linear searches for constants. It
	// allows about 13,000 different ones in a function.
	maxSearchSteps = 100_000_000

	maxInstructions = 1<<17 - 1 // the longest jump
	maxUpvalues     = 60        // as in Lua
)

// Operator names a function that rewritten code calls.
type Operator int

// The operators, with their arguments.
const (
	GetGlobal Operator = iota // name
	SetGlobal                 // name, value
	Index                     // object, key
	SetIndex                  // object, key, value
	Length                    // value
	Multiply                  // left, right
	Divide                    // left, right
	Modulo                    // left, right
	Power                     // left, right
	Concat                    // operands...
	Construct                 // layout, values and groups...; see ItemField
	Group                     // values and groups..., which Construct takes as if listed in place
	Closure                   // function: must swap its open upvalues for copies
	ForNumber                 // value, its role in a numeric for
	Identity                  // values...
	OperatorCount
)

// A constructor's layout has one of these for each field. Values beyond the
// layout are items.
const (
	ItemField  = 'i' // takes a value
	KeyedField = 'k' // takes a key and a value
)

// Operators holds each operator's implementation.
type Operators [OperatorCount]*lua.LFunction

// refusal is a fault in the source. The rewriter panics with it.
type refusal struct {
	line    int
	message string
}

// Compile returns an immutable function. Its errors are worded as Lua's.
func Compile(source, name string, operators *Operators) (proto *lua.FunctionProto, err error) {
	chunk := &Chunk{Name: name}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case refusal:
			proto, err = nil, fmt.Errorf("%s:%d: %s", chunk.Label(), fault.line, fault.message)
		default:
			proto, err = nil, fmt.Errorf("%s: %v", chunk.Label(), fault)
		}
	}()
	if len(source) > MaxSourceBytes {
		panic(refusal{1, fmt.Sprintf("script is longer than %d bytes", MaxSourceBytes)})
	}
	tree := parseSource(source)

	// No source can hold its own hash, so none can forge a placeholder.
	sum := sha256.Sum256([]byte(source))
	marker := hex.EncodeToString(sum[:])

	// Only the end of a variable's scope shows whether it needs a box, so the
	// first pass is just to learn that.
	survey := newRewriter(marker, nil)
	survey.chunk(tree)
	final := newRewriter(marker, survey.variables)
	proto, err = lua.Compile(final.chunk(tree), "")
	if fault := (*lua.CompileError)(nil); errors.As(err, &fault) {
		panic(refusal{1, "function or expression too complex"})
	}

	chunk.sites = slices.Clone(final.sites)
	chunk.SizeBytes = len(source) + len(chunk.sites)*siteBytes
	bound := make(map[lua.LValue]lua.LValue, len(operators))
	for operator, function := range operators {
		bound[lua.LString(final.placeholder(Operator(operator)))] = function
	}
	link(proto, chunk, bound)
	return proto, err
}

func parseSource(source string) []ast.Stmt {
	tree, err := parse.Parse(strings.NewReader(source), "")
	if err == nil {
		return tree
	}
	var fault *parse.Error
	if !errors.As(err, &fault) {
		panic(err)
	}
	const maxTokenBytes = 80
	line, token := fault.Pos.Line, fault.Token[:min(len(fault.Token), maxTokenBytes)]
	if line == parse.EOF {
		line, token = 1+strings.Count(source, "\n"), "<eof>"
	}
	problem := "unexpected symbol"
	switch fault.Message {
	case "unterminated string":
		problem = "unfinished string"
	case "unterminated multiline string":
		problem = "unfinished long string"
	case "invalid multiline comment":
		problem = "unfinished long comment"
	case "illegal hexadecimal number":
		problem = "malformed number"
	}
	panic(refusal{line, fmt.Sprintf("%s near '%s'", problem, token)})
}

// link puts operators in place of their placeholders. As constants they are
// quick to load and out of a script's reach.
func link(proto *lua.FunctionProto, chunk *Chunk, bound map[lua.LValue]lua.LValue) {
	line := chunk.sites[proto.LineDefined].Line
	if len(proto.Code) > maxInstructions {
		panic(refusal{line, "function or expression too complex"})
	}
	if len(proto.DbgUpvalues) > maxUpvalues {
		panic(refusal{line, fmt.Sprintf("function at line %d has more than %d upvalues", line, maxUpvalues)})
	}
	for i, constant := range proto.Constants {
		if operator, ok := bound[constant]; ok {
			proto.Constants[i] = operator
		}
	}
	proto.Constants = append(proto.Constants, chunk)
	// The table of arguments that Lua 5.0 had would be one of the library's.
	proto.IsVarArg &^= lua.VarArgNeedsArg

	// The library reserves far more than most functions need, and scripts are cached.
	proto.Code = slices.Clone(proto.Code)
	proto.DbgSourcePositions = slices.Clone(proto.DbgSourcePositions)
	proto.DbgCalls, proto.DbgLocals = nil, nil

	const functionBytes, instructionBytes, constantBytes = 1792, 12, 48
	chunk.SizeBytes += functionBytes + len(proto.Code)*instructionBytes + len(proto.Constants)*constantBytes
	for _, inner := range proto.FunctionPrototypes {
		link(inner, chunk, bound)
	}
}
