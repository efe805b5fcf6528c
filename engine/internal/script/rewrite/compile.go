// Package rewrite compiles Lua source for gopher-lua's virtual machine. It first rewrites the
// syntax tree into a subset of Lua that gopher-lua, called "the library" below, runs correctly.
//
// Every operation that allocates or touches a table becomes a call of an Operator, which the caller
// supplies. Closures capture values rather than variables. A captured variable that is also
// assigned to is stored in a box, which is a table of one item. Boxes are the only use of the
// library's own tables.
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

// Compiling cannot be interrupted, so these limits bound its time and memory.
const (
	// MaxSourceBytes is the size of the largest script.
	MaxSourceBytes = 256 << 10
	// maxDepth bounds recursion over the tree. Each elseif counts as one level.
	maxDepth = 1000
	// maxFunctions is low because the library allocates 20 KB to compile each function.
	maxFunctions = 2000
	// maxNodes limits the nodes in one function, so that jump labels fit in an instruction's field.
	maxNodes = 60_000
	// maxSearchSteps bounds the library's linear searches for constants. It allows about 13,000
	// different constants in one function.
	maxSearchSteps = 100_000_000

	maxInstructions = 1<<17 - 1 // the longest jump
	maxUpvalues     = 60        // as in Lua
)

// Operator names a function that rewritten code calls.
type Operator int

// These are the operators. The comment beside each lists its arguments.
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
	ArgTable                  // the extra arguments of a vararg function...
	Closure                   // function; the operator must replace its open upvalues with copies
	ForNumber                 // value, its role in a numeric for
	Identity                  // values...
	OperatorCount
)

// The layout argument of Construct has one of these bytes for each field of the table constructor.
// A last field that yields any number of values has no byte, and its values are items.
const (
	ItemField  = 'i' // takes a value
	KeyedField = 'k' // takes a key and a value
)

// Operators holds each operator's implementation.
type Operators [OperatorCount]*lua.LFunction

// sourceError is an error in the script's source. The rewriter panics with it, and Compile
// recovers.
type sourceError struct {
	line    int
	message string
}

// Compile compiles source into an immutable function prototype. Its error messages have the same
// wording as Lua's.
func Compile(source, name string, operators *Operators) (proto *lua.FunctionProto, err error) {
	chunk := &Chunk{Name: name}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case sourceError:
			proto, err = nil, fmt.Errorf("%s:%d: %s", chunk.Label(), cause.line, cause.message)
		default:
			proto, err = nil, fmt.Errorf("%s: %v", chunk.Label(), cause)
		}
	}()
	if len(source) > MaxSourceBytes {
		panic(sourceError{1, fmt.Sprintf("script is longer than %d bytes", MaxSourceBytes)})
	}
	tree := parseSource(source)

	// The placeholders for operators start with the hash of the source. A source cannot contain its
	// own hash, so a script cannot forge a placeholder.
	sum := sha256.Sum256([]byte(source))
	marker := hex.EncodeToString(sum[:])

	// Whether a variable needs a box is known only at the end of its scope. The first pass finds
	// that out, and the second pass builds the tree that is compiled.
	firstPass := newRewriter(marker, nil)
	firstPass.chunk(tree)
	final := newRewriter(marker, firstPass.variables)
	proto, err = lua.Compile(final.chunk(tree), "")
	var compileErr *lua.CompileError
	if errors.As(err, &compileErr) {
		panic(sourceError{1, "function or expression too complex"})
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
	var parseErr *parse.Error
	if !errors.As(err, &parseErr) {
		panic(err)
	}
	const maxTokenBytes = 80
	line, token := parseErr.Pos.Line, parseErr.Token[:min(len(parseErr.Token), maxTokenBytes)]
	if line == parse.EOF {
		line, token = 1+strings.Count(source, "\n"), "<eof>"
	}
	problem := "unexpected symbol"
	switch parseErr.Message {
	case "unterminated string":
		problem = "unfinished string"
	case "unterminated multiline string":
		problem = "unfinished long string"
	case "invalid multiline comment":
		problem = "unfinished long comment"
	case "illegal hexadecimal number":
		problem = "malformed number"
	}
	panic(sourceError{line, fmt.Sprintf("%s near '%s'", problem, token)})
}

// link replaces each placeholder with its operator. The operators become constants, which are fast
// to load and which a script cannot access.
func link(proto *lua.FunctionProto, chunk *Chunk, bound map[lua.LValue]lua.LValue) {
	line := chunk.sites[proto.LineDefined].Line
	if len(proto.Code) > maxInstructions {
		panic(sourceError{line, "function or expression too complex"})
	}
	if len(proto.DbgUpvalues) > maxUpvalues {
		panic(sourceError{line, fmt.Sprintf("function at line %d has more than %d upvalues", line, maxUpvalues)})
	}
	for i, constant := range proto.Constants {
		if operator, ok := bound[constant]; ok {
			proto.Constants[i] = operator
		}
	}
	proto.Constants = append(proto.Constants, chunk)
	// This disables the library's own arg table, which ArgTable replaces.
	proto.IsVarArg &^= lua.VarArgNeedsArg

	// The library reserves far more capacity than most functions need. Scripts are cached, so the
	// excess is worth freeing.
	proto.Code = slices.Clone(proto.Code)
	proto.DbgSourcePositions = slices.Clone(proto.DbgSourcePositions)
	proto.DbgCalls, proto.DbgLocals = nil, nil

	const functionBytes, instructionBytes, constantBytes = 1792, 12, 48
	chunk.SizeBytes += functionBytes + len(proto.Code)*instructionBytes + len(proto.Constants)*constantBytes
	for _, inner := range proto.FunctionPrototypes {
		link(inner, chunk, bound)
	}
}
