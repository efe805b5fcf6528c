package stdlib

import (
	"fmt"
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

func bitLibrary() *vm.Table {
	return vm.NewLibrary(vm.Library{
		"arshift": shift(func(word uint32, by int) uint32 { return uint32(int32(word) >> by) }),
		"band":    combine(func(a, b uint32) uint32 { return a & b }),
		"bnot":    func(m *vm.Machine) int { return returnWord(m, ^wordAt(m, 1)) },
		"bor":     combine(func(a, b uint32) uint32 { return a | b }),
		"bswap":   func(m *vm.Machine) int { return returnWord(m, bits.ReverseBytes32(wordAt(m, 1))) },
		"bxor":    combine(func(a, b uint32) uint32 { return a ^ b }),
		"lshift":  shift(func(word uint32, by int) uint32 { return word << by }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(word uint32, by int) uint32 { return bits.RotateLeft32(word, -by) }),
		"rshift":  shift(func(word uint32, by int) uint32 { return word >> by }),
		"tobit":   func(m *vm.Machine) int { return returnWord(m, wordAt(m, 1)) },
		"tohex":   toHex,
	})
}

// wordAt rounds an argument to 32 bits. Adding 2^52 + 2^51 leaves a number's whole
// part, in two's complement, at the bottom of the mantissa.
func wordAt(m *vm.Machine, position int) uint32 {
	return uint32(math.Float64bits(m.Number(position) + (1<<52 + 1<<51)))
}

func returnWord(m *vm.Machine, word uint32) int { return m.Return(lua.LNumber(int32(word))) }

func combine(operation func(a, b uint32) uint32) vm.Builtin {
	return func(m *vm.Machine) int {
		word := wordAt(m, 1)
		for position := m.Count(); position > 1; position-- {
			m.Poll()
			word = operation(word, wordAt(m, position))
		}
		return returnWord(m, word)
	}
}

func shift(operation func(word uint32, by int) uint32) vm.Builtin {
	return func(m *vm.Machine) int { return returnWord(m, operation(wordAt(m, 1), int(wordAt(m, 2)%32))) }
}

func toHex(m *vm.Machine) int {
	const allDigits = 8
	word, digits, layout := wordAt(m, 1), allDigits, "%08x"
	if m.Count() > 1 {
		digits = int(int32(wordAt(m, 2)))
	}
	if digits < 0 {
		digits, layout = -digits, "%08X"
	}
	return m.Return(m.Copy(fmt.Sprintf(layout, word)[allDigits-min(digits, allDigits):]))
}
