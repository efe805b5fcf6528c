// Package cstruct is the library that Redis gives scripts under the name struct. It converts between
// Lua values and the bytes of C structures.
package cstruct

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// Library returns the struct table.
func Library() *vm.Table {
	return vm.NewLibrary(vm.Library{"pack": pack, "unpack": unpack, "size": size})
}

func size(m *vm.Machine) int {
	f, totalBytes := newFormat(m), 0
	for next := range f.fields {
		totalBytes += f.padding(next, totalBytes) + next.sizeBytes
		switch {
		case next.option == 's':
			m.BadArgument(1, "option 's' has no fixed size")
		case next.option == 'c' && next.sizeBytes == 0:
			m.BadArgument(1, "option 'c0' has no fixed size")
		case !isAlphanumeric(next.option): // Redis ignores an unknown letter or digit here.
			f.applyControl(next.option)
		}
	}
	return m.Return(lua.LNumber(totalBytes))
}

type packer struct {
	*format
	out      *vm.Buffer
	position int // the last argument that was packed
}

func pack(m *vm.Machine) int {
	p := packer{format: newFormat(m), out: m.NewBuffer(), position: 1}
	m.Push(lua.LNil) // Redis reports a missing argument as nil.
	for next := range p.fields {
		p.addBits(0, p.padding(next, p.out.Len()))
		p.add(next)
	}
	return m.Return(p.out.Finish())
}

func (p *packer) add(next field) {
	switch option := next.option; {
	case isInteger(option):
		p.addBits(integerBits(p.takeNumber()), next.sizeBytes)
	case option == 'f':
		p.addBits(uint64(math.Float32bits(float32(p.takeNumber()))), next.sizeBytes)
	case option == 'd':
		p.addBits(math.Float64bits(p.takeNumber()), next.sizeBytes)
	case option == 'x':
		p.out.Add("\x00")
	case option == 's':
		p.out.Add(p.takeText())
		p.out.Add("\x00")
	case option == 'c':
		text := p.takeText()
		if len(text) < next.sizeBytes {
			p.machine.BadArgument(p.position+1, "string too short") // Redis names the next argument.
		}
		if next.sizeBytes > 0 {
			text = text[:next.sizeBytes]
		}
		p.out.Add(text)
	default:
		p.applyControl(option)
	}
}

func (p *packer) takeNumber() float64 {
	p.position++
	return p.machine.Number(p.position)
}

func (p *packer) takeText() string {
	p.position++
	return p.machine.Text(p.position)
}

// addBits adds a number of sizeBytes. Any bytes beyond the eighth are zero, even if it is negative.
func (p *packer) addBits(bits uint64, sizeBytes int) {
	var data [maxIntegerBytes]byte
	for i := range sizeBytes {
		data[i] = byte(bits >> p.shift(i, sizeBytes))
	}
	p.out.Add(string(data[:sizeBytes]))
}

// integerBits converts n as C does on x86, where a number of 2^64 or more becomes zero.
func integerBits(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(numeral.Truncate(n-(1<<63))) ^ 1<<63
	}
	return uint64(numeral.Truncate(n))
}
