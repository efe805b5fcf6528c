package cjson

import (
	"fmt"
	"math"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// choice is the value of a setting that is off or on. Only encode_invalid_numbers can also be
// asNull.
type choice int

const (
	off choice = iota
	on
	asNull
)

var choiceNames = [...]string{off: "off", on: "on", asNull: "null"}

// settings holds what a script can set through cjson's functions.
type settings struct {
	encodeMaxDepth, decodeMaxDepth int
	precision                      int
	// An array is too sparse if it is longer than safeLength, and over sparseRatio times as long as
	// its number of values. It becomes an object if convertSparse is on, and is an error otherwise.
	convertSparse           choice
	sparseRatio, safeLength int

	encodeInvalidNumbers, decodeInvalidNumbers choice
	markArrays                                 choice
	keepBuffer                                 choice // This has no effect.
}

const maxPrecision = 14

func defaultSettings() settings {
	return settings{
		encodeMaxDepth:       1000,
		decodeMaxDepth:       1000,
		precision:            maxPrecision,
		sparseRatio:          2,
		safeLength:           10,
		decodeInvalidNumbers: on,
		keepBuffer:           on,
	}
}

// These functions take each setting from an argument, unless that is nil, and return its value.

func (s *settings) setEncodeMaxDepth(m *vm.Machine) int {
	return setOneInteger(m, &s.encodeMaxDepth, math.MaxInt32)
}

func (s *settings) setDecodeMaxDepth(m *vm.Machine) int {
	return setOneInteger(m, &s.decodeMaxDepth, math.MaxInt32)
}

func (s *settings) setPrecision(m *vm.Machine) int {
	return setOneInteger(m, &s.precision, maxPrecision)
}

func (s *settings) setEncodeInvalidNumbers(m *vm.Machine) int {
	return setOneChoice(m, &s.encodeInvalidNumbers, asNull)
}

func (s *settings) setDecodeInvalidNumbers(m *vm.Machine) int {
	return setOneChoice(m, &s.decodeInvalidNumbers, on)
}

func (s *settings) setMarkArrays(m *vm.Machine) int { return setOneChoice(m, &s.markArrays, on) }
func (s *settings) setKeepBuffer(m *vm.Machine) int { return setOneChoice(m, &s.keepBuffer, on) }

func (s *settings) setSparseArrays(m *vm.Machine) int {
	limitArguments(m, 3)
	return m.Return(
		setChoice(m, &s.convertSparse, on),
		setInteger(m, 2, &s.sparseRatio, 0, math.MaxInt32),
		setInteger(m, 3, &s.safeLength, 0, math.MaxInt32),
	)
}

func limitArguments(m *vm.Machine, count int) {
	if m.Count() > count {
		m.BadArgument(count+1, "found too many arguments")
	}
}

func setOneInteger(m *vm.Machine, setting *int, highest int) int {
	limitArguments(m, 1)
	return m.Return(setInteger(m, 1, setting, 1, highest))
}

func setOneChoice(m *vm.Machine, setting *choice, highest choice) int {
	limitArguments(m, 1)
	return m.Return(setChoice(m, setting, highest))
}

func setInteger(m *vm.Machine, position int, setting *int, lowest, highest int) lua.LValue {
	value := m.IntOr(position, *setting)
	if value < lowest || value > highest {
		// Redis names the first argument, whichever one is wrong.
		m.BadArgument(1, fmt.Sprintf("expected integer between %d and %d", lowest, highest))
	}
	*setting = value
	return lua.LNumber(value)
}

func setChoice(m *vm.Machine, setting *choice, highest choice) lua.LValue {
	switch m.Arg(1) {
	case lua.LNil:
	case lua.LFalse:
		*setting = off
	case lua.LTrue:
		*setting = on
	default:
		name := numeral.UntilZero(m.Text(1))
		index := slices.Index(choiceNames[:highest+1], name)
		if index < 0 {
			m.BadArgument(1, fmt.Sprintf("invalid option '%.80s'", name))
		}
		*setting = choice(index)
	}
	if *setting == asNull {
		return lua.LString(choiceNames[asNull])
	}
	return lua.LBool(*setting == on)
}
