package cmsgpack

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

func unpackOne(m *vm.Machine) int {
	offset := m.IntOr(2, 0)
	m.Truncate(min(1, m.Count()))
	return unpack(m, 1, offset)
}

func unpackLimit(m *vm.Machine) int {
	limit, offset := m.Int(2), m.IntOr(3, 0)
	m.Truncate(1)
	return unpack(m, limit, offset)
}

// unpack returns up to limit values that start at offset. Before them it returns the offset of the
// next value, or -1 at the end. If limit and offset are both zero, it returns all values and no
// offset.
func unpack(m *vm.Machine, limit, offset int) int {
	data := m.Text(1)
	if offset < 0 || limit < 0 {
		// Redis reports the length of the input as the limit.
		m.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	}
	if offset > len(data) {
		m.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	unpackAll := limit == 0 && offset == 0
	u, arguments := unpacker{m, data[offset:]}, m.Count()
	m.HoldAllocations(func() {
		for count := 0; u.rest != "" && (unpackAll || count < limit); count++ {
			m.Push(u.value(m.Count()))
		}
	})
	if !unpackAll {
		next := len(data) - len(u.rest)
		if u.rest == "" {
			next = -1
		}
		m.Push(lua.LNil) // Insert needs a value at its position, and there may be no results.
		m.Insert(arguments+1, lua.LNumber(next))
		m.Truncate(m.Count() - 1)
	}
	return m.Count() - arguments
}

// unpacker reads values. The slots argument of its methods is the size that Redis's Lua stack has
// at that point. Redis stops when that stack is full, and the same limit bounds the recursion here.
type unpacker struct {
	machine *vm.Machine
	rest    string
}

func (u *unpacker) take(sizeBytes int) string {
	if sizeBytes > len(u.rest) {
		u.machine.Errorf("Missing bytes in input.")
	}
	data := u.rest[:sizeBytes]
	u.rest = u.rest[sizeBytes:]
	return data
}

// integer reads a big-endian number. As in Redis, one of eight bytes is always signed.
func (u *unpacker) integer(sizeBytes int) (n int) {
	for _, b := range []byte(u.take(sizeBytes)) {
		n = n<<8 | int(b)
	}
	return n
}

func (u *unpacker) value(slots int) lua.LValue {
	m := u.machine
	m.Poll()
	tag := u.integer(1)
	if slots >= vm.MaxResults {
		m.Errorf("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
	}
	switch {
	case tag < fixMap || tag >= fixNegative:
		return lua.LNumber(int8(tag))
	case tag < fixArray:
		return u.pairs(tag-fixMap, slots+1)
	case tag < fixString:
		return u.array(tag-fixArray, slots+1)
	case tag < tagNil:
		return m.Copy(u.take(tag - fixString))
	}
	// The tags of one type are consecutive, and each has twice the size of the one before it.
	switch tag {
	case tagNil:
		return lua.LNil
	case tagFalse, tagTrue:
		return lua.LBool(tag == tagTrue)
	case tagFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.integer(4))))
	case tagFloat64:
		return lua.LNumber(math.Float64frombits(uint64(u.integer(8))))
	case tagUint8, tagUint16, tagUint32, tagUint64:
		return lua.LNumber(u.integer(1 << (tag - tagUint8)))
	case tagInt8, tagInt16, tagInt32, tagInt64:
		sizeBytes := 1 << (tag - tagInt8)
		unusedBits := 64 - 8*sizeBytes
		return lua.LNumber(u.integer(sizeBytes) << unusedBits >> unusedBits)
	case tagString8, tagString16, tagString32:
		return m.Copy(u.take(u.integer(1 << (tag - tagString8))))
	case tagArray16, tagArray32:
		return u.array(u.integer(2<<(tag-tagArray16)), slots+1)
	case tagMap16, tagMap32:
		return u.pairs(u.integer(2<<(tag-tagMap16)), slots+1)
	}
	m.Errorf("Bad data format in input.")
	return nil
}

func (u *unpacker) array(count, slots int) *vm.Table {
	if slots >= vm.MaxResults {
		u.machine.Errorf("stack overflow (in function mp_decode_to_lua_array)")
	}
	t := u.machine.NewTable(0, 0)
	for i := range count {
		u.machine.SetAt(t, i+1, u.value(slots+1))
	}
	return t
}

func (u *unpacker) pairs(count, slots int) *vm.Table {
	t := u.machine.NewTable(0, 0)
	for range count {
		u.machine.RawSet(t, u.value(slots), u.value(slots+1))
	}
	return t
}
