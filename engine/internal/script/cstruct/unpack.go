package cstruct

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

type unpacker struct {
	*format
	data      string
	offset    int
	arguments int // The results are pushed after this many arguments.
}

// unpack returns the values of a format's fields, and then the position of the first unread byte.
func unpack(m *vm.Machine) int {
	u := unpacker{format: newFormat(m), data: m.Text(2), offset: m.OffsetOr(3, 1) - 1, arguments: m.Count()}
	if u.offset == -1 { // As in Redis, a negative position fails later, as one beyond the data.
		m.BadArgument(3, "offset must be 1 or greater")
	}
	for next := range u.fields {
		u.offset += u.padding(next, u.offset)
		data := u.take(next.sizeBytes)
		if m.Count()+2 > vm.MaxResults {
			m.Errorf("stack overflow (too many results)")
		}
		u.push(next.option, data)
	}
	m.Push(lua.LNumber(u.offset + 1))
	return m.Count() - u.arguments
}

func (u *unpacker) take(sizeBytes int) string {
	if sizeBytes < 0 || u.offset < 0 || sizeBytes > len(u.data)-u.offset {
		u.machine.BadArgument(2, "data string too short")
	}
	u.offset += sizeBytes
	return u.data[u.offset-sizeBytes : u.offset]
}

// push pushes the value of an option, if it has one. data is empty unless the option has a fixed
// size.
func (u *unpacker) push(option byte, data string) {
	switch m := u.machine; {
	case isInteger(option) && isLower(option):
		// Redis finds the sign bit by a shift that wraps around at 64 bits.
		bits, signBits := u.bits(data), ^uint64(0)<<((8*len(data)-1)&63)
		if bits&signBits != 0 {
			bits |= signBits
		}
		m.Push(lua.LNumber(int64(bits)))
	case isInteger(option):
		m.Push(lua.LNumber(u.bits(data)))
	case option == 'f':
		m.Push(lua.LNumber(math.Float32frombits(uint32(u.bits(data)))))
	case option == 'd':
		m.Push(lua.LNumber(math.Float64frombits(u.bits(data))))
	case option == 'x':
	case option == 's':
		length := strings.IndexByte(u.data[u.offset:], 0)
		if length < 0 {
			m.Errorf("unfinished string in data")
		}
		m.Push(m.Copy(u.take(length + 1)[:length]))
	case option == 'c' && data == "":
		m.Push(m.Copy(u.take(u.popLength())))
	case option == 'c':
		m.Push(m.Copy(data))
	default:
		u.applyControl(option)
	}
}

// bits returns the low 64 bits of the number in data.
func (u *unpacker) bits(data string) (bits uint64) {
	for i := range len(data) {
		bits |= uint64(data[i]) << u.shift(i, len(data))
	}
	return bits
}

// popLength removes the last result, which gives the length of a "c0" field.
func (u *unpacker) popLength() int {
	m := u.machine
	length, ok := vm.ToNumber(m.Arg(m.Count()))
	if !ok || m.Count() == u.arguments {
		m.Errorf("format 'c0' needs a previous size")
	}
	m.Truncate(m.Count() - 1)
	return numeral.Truncate(length)
}
