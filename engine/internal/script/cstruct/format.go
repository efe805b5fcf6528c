package cstruct

import (
	"math"
	"math/bits"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

const maxIntegerBytes, nativeAlignment = 32, 8

// format reads the options of a format string, which is the first argument of every function. Sizes
// and the default byte order are those of Redis on a 64-bit little-endian processor.
type format struct {
	machine   *vm.Machine
	rest      string
	bigEndian bool
	alignment int
}

// field is one option of a format.
type field struct {
	option    byte
	sizeBytes int // This is zero if the size depends on the data, or if the option has no data.
}

func newFormat(m *vm.Machine) *format {
	return &format{machine: m, rest: numeral.UntilZero(m.Text(1)), alignment: 1}
}

// fields yields each option in turn.
func (f *format) fields(yield func(field) bool) {
	for f.rest != "" {
		f.machine.Poll()
		option := f.rest[0]
		f.rest = f.rest[1:]
		if !yield(field{option, f.readSize(option)}) {
			return
		}
	}
}

func (f *format) readSize(option byte) (sizeBytes int) {
	switch option {
	case 'b', 'B', 'x':
		return 1
	case 'h', 'H':
		return 2
	case 'f':
		return 4
	case 'l', 'L', 'T', 'd':
		return 8
	case 'c':
		return f.readNumber(1)
	case 'i', 'I':
		sizeBytes = f.readNumber(4)
		if sizeBytes > maxIntegerBytes {
			f.machine.Errorf("integral size %d is larger than limit of %d", sizeBytes, maxIntegerBytes)
		}
	}
	return sizeBytes
}

func (f *format) readNumber(absent int) (n int) {
	digits := numeral.CountDigits(f.rest, 10)
	if digits == 0 {
		return absent
	}
	for i := range digits {
		n = 10*n + int(f.rest[i]-'0')
		if n > math.MaxInt32 {
			f.machine.Errorf("integral size overflow")
		}
	}
	f.rest = f.rest[digits:]
	return n
}

// applyControl applies an option that has no data.
func (f *format) applyControl(option byte) {
	switch option {
	case ' ':
	case '<', '>':
		f.bigEndian = option == '>'
	case '!':
		f.alignment = f.readNumber(nativeAlignment)
		if bits.OnesCount(uint(f.alignment)) != 1 {
			f.machine.Errorf("alignment %d is not a power of 2", f.alignment)
		}
	default:
		f.machine.BadArgument(1, "invalid format option '"+string([]byte{option})+"'")
	}
}

// padding returns how many bytes go before a field that would otherwise start at offset.
func (f *format) padding(next field, offset int) int {
	if next.sizeBytes == 0 || next.option == 'c' {
		return 0
	}
	unit := min(next.sizeBytes, f.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

// shift returns how many bits lie below the byte at index, in a number of sizeBytes.
func (f *format) shift(index, sizeBytes int) int {
	if f.bigEndian {
		return 8 * (sizeBytes - 1 - index)
	}
	return 8 * index
}

func isInteger(option byte) bool {
	switch option {
	case 'b', 'B', 'h', 'H', 'i', 'I', 'l', 'L', 'T':
		return true
	}
	return false
}

func isLower(option byte) bool { return 'a' <= option && option <= 'z' }

func isAlphanumeric(option byte) bool { return numeral.CountDigits(string([]byte{option}), 36) == 1 }
