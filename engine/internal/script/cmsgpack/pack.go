// Package cmsgpack is the MessagePack library that Redis gives scripts. Scripts store what it packs,
// so it picks the same encoding for each value as Redis does. Like Redis's, it knows neither the
// binary types nor the extension types.
package cmsgpack

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// These are the first bytes of MessagePack's formats. A format whose name starts with "fix" holds a
// length or a value in the low bits of that byte.
const (
	fixMap, fixArray, fixString, fixNegative = 0x80, 0x90, 0xa0, 0xe0

	tagNil, tagFalse, tagTrue                 = 0xc0, 0xc2, 0xc3
	tagFloat32, tagFloat64                    = 0xca, 0xcb
	tagUint8, tagUint16, tagUint32, tagUint64 = 0xcc, 0xcd, 0xce, 0xcf
	tagInt8, tagInt16, tagInt32, tagInt64     = 0xd0, 0xd1, 0xd2, 0xd3
	tagString8, tagString16, tagString32      = 0xd9, 0xda, 0xdb
	tagArray16, tagArray32                    = 0xdc, 0xdd
	tagMap16, tagMap32                        = 0xde, 0xdf
)

// A table at maxDepth is packed as nil, which ends the output of a cyclic table.
const maxDepth = 16

// Library returns the cmsgpack table.
func Library() *vm.Table {
	library := vm.NewLibrary(vm.Library{
		"pack":         pack,
		"unpack":       func(m *vm.Machine) int { return unpack(m, 0, 0) },
		"unpack_one":   unpackOne,
		"unpack_limit": unpackLimit,
	})
	library.Define("_NAME", lua.LString("cmsgpack"))
	library.Define("_VERSION", lua.LString("lua-cmsgpack 0.4.0"))
	return library
}

type packer struct {
	machine *vm.Machine
	out     *vm.Buffer
}

func pack(m *vm.Machine) int {
	if m.Count() == 0 {
		m.BadArgument(0, "MessagePack pack needs input.")
	}
	if 2*m.Count() > vm.MaxResults {
		m.BadArgument(0, "Too many arguments for MessagePack pack.")
	}
	p := packer{m, m.NewBuffer()}
	for position := 1; position <= m.Count(); position++ {
		p.value(m.Arg(position), 0)
	}
	return m.Return(p.out.Finish())
}

// head writes a tag, and then the low sizeBytes of n in big-endian order.
func (p packer) head(tag byte, n uint64, sizeBytes int) {
	data := [9]byte{tag}
	for i := range sizeBytes {
		data[sizeBytes-i] = byte(n >> (8 * i))
	}
	p.out.Add(string(data[:1+sizeBytes]))
}

func (p packer) tag(tag byte) { p.head(tag, 0, 0) }

func (p packer) value(value lua.LValue, depth int) {
	switch v := value.(type) {
	case lua.LString:
		p.text(string(v))
	case lua.LNumber:
		p.number(float64(v))
	case lua.LBool:
		if v {
			p.tag(tagTrue)
		} else {
			p.tag(tagFalse)
		}
	case *vm.Table:
		if depth == maxDepth {
			p.tag(tagNil)
		} else {
			p.table(v, depth)
		}
	default:
		p.tag(tagNil)
	}
}

func (p packer) text(text string) {
	switch length := uint64(len(text)); {
	case length < 32:
		p.tag(fixString | byte(length))
	case length <= math.MaxUint8:
		p.head(tagString8, length, 1)
	case length <= math.MaxUint16:
		p.head(tagString16, length, 2)
	default:
		p.head(tagString32, length, 4)
	}
	p.out.Add(text)
}

func (p packer) number(n float64) {
	switch whole := numeral.Truncate(n); {
	case float64(whole) == n:
		p.integer(whole)
	case float64(float32(n)) == n:
		p.head(tagFloat32, uint64(math.Float32bits(float32(n))), 4)
	default:
		p.head(tagFloat64, math.Float64bits(n), 8)
	}
}

func (p packer) integer(n int) {
	switch bits := uint64(n); {
	case n > math.MaxUint32:
		p.head(tagUint64, bits, 8)
	case n > math.MaxUint16:
		p.head(tagUint32, bits, 4)
	case n > math.MaxUint8:
		p.head(tagUint16, bits, 2)
	case n > math.MaxInt8:
		p.head(tagUint8, bits, 1)
	case n >= -32:
		p.tag(byte(n))
	case n >= math.MinInt8:
		p.head(tagInt8, bits, 1)
	case n >= math.MinInt16:
		p.head(tagInt16, bits, 2)
	case n >= math.MinInt32:
		p.head(tagInt32, bits, 4)
	default:
		p.head(tagInt64, bits, 8)
	}
}

// table packs t as an array if its keys are 1 to n with none missing, and as a map otherwise.
func (p packer) table(t *vm.Table, depth int) {
	count := t.CountPairs()
	if t.CountLeadingItems() == count {
		p.tableHead(count, fixArray, tagArray16, tagArray32)
		for i := range count {
			p.value(t.At(i+1), depth+1)
		}
		return
	}
	p.tableHead(count, fixMap, tagMap16, tagMap32)
	for key, value := range t.All {
		p.value(key, depth+1)
		p.value(value, depth+1)
	}
}

func (p packer) tableHead(count int, fixTag, tag16, tag32 byte) {
	switch {
	case count < 16:
		p.tag(fixTag | byte(count))
	case count <= math.MaxUint16:
		p.head(tag16, uint64(count), 2)
	default:
		p.head(tag32, uint64(count), 4)
	}
}
