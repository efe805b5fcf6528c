// Package cjson is the JSON library that Redis gives scripts. It cannot use encoding/json, which
// differs in its escapes, its numbers, the input that it accepts and its errors.
package cjson

import (
	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

// arrayMark is the field of a metatable that makes a table encode as an array, even if it is empty.
const arrayMark = "__is_cjson_array"

// Library returns the cjson table. Its settings last for one run. Redis keeps them for all later
// scripts, but here a script's result would then depend on which node ran it, and on whether that
// node had replaced its Lua state.
func Library() *vm.Table {
	library := &vm.Table{ReadOnly: true}
	define(library, vm.NewFunction)
	return library
}

// newInstance implements cjson.new, which returns a copy of the library with settings of its own.
func newInstance(m *vm.Machine) int {
	const fields = 14
	library := m.NewTable(0, fields)
	m.Push(library)
	define(library, func(builtin vm.Builtin) *lua.LFunction { return m.NewClosure(builtin) })
	return 1
}

func define(library *vm.Table, newFunction func(vm.Builtin) *lua.LFunction) {
	current, run := defaultSettings(), 0
	add := func(name string, method func(*settings, *vm.Machine) int) {
		library.Define(name, newFunction(func(m *vm.Machine) int {
			if run != m.Runs() {
				current, run = defaultSettings(), m.Runs()
			}
			return method(&current, m)
		}))
	}
	add("encode", (*settings).encode)
	add("decode", (*settings).decode)
	add("encode_sparse_array", (*settings).setSparseArrays)
	add("encode_max_depth", (*settings).setEncodeMaxDepth)
	add("decode_max_depth", (*settings).setDecodeMaxDepth)
	add("encode_number_precision", (*settings).setPrecision)
	add("encode_keep_buffer", (*settings).setKeepBuffer)
	add("encode_invalid_numbers", (*settings).setEncodeInvalidNumbers)
	add("decode_invalid_numbers", (*settings).setDecodeInvalidNumbers)
	add("decode_array_with_array_mt", (*settings).setMarkArrays)
	library.Define("new", newFunction(newInstance))
	library.Define("null", vm.Null)
	library.Define("_NAME", lua.LString("cjson"))
	library.Define("_VERSION", lua.LString("2.1.0"))
}

func requireOneArgument(m *vm.Machine) {
	if m.Count() != 1 {
		m.BadArgument(1, "expected 1 argument")
	}
}

// nesting says how deep a value lies. Whatever depth a script allows, Redis stops when its Lua
// stack is full. The same limit bounds the recursion here.
type nesting struct {
	depth int // This is 1 for the outermost value.
	slots int // the size that Redis's stack has at this value
}

func outermost() nesting { return nesting{depth: 1, slots: 1} }

func (n nesting) inArray() nesting  { return nesting{n.depth + 1, n.slots + 1} }
func (n nesting) inObject() nesting { return nesting{n.depth + 1, n.slots + 2} }

func (n nesting) exceeds(maxDepth, neededSlots int) bool {
	return n.depth > maxDepth || n.slots+neededSlots > vm.MaxResults
}
