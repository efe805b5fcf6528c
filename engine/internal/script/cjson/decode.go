package cjson

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/vm"
)

// decoder reads one token ahead.
type decoder struct {
	*settings
	machine *vm.Machine
	text    string
	offset  int
	token   token
}

func (s *settings) decode(m *vm.Machine) int {
	requireOneArgument(m)
	d := decoder{settings: s, machine: m, text: m.Text(1)}
	if len(d.text) >= 2 && strings.Contains(d.text[:2], "\x00") {
		m.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	var value lua.LValue
	m.HoldAllocations(func() {
		d.advance()
		value = d.value(outermost())
		d.expect(endOfText, "the end")
	})
	return m.Return(value)
}

func (d *decoder) advance() {
	d.machine.Poll()
	d.token = d.scan()
}

func (d *decoder) expect(kind, description string) {
	if d.token.kind != kind {
		d.machine.Errorf("Expected %s but found %s at character %d", description, d.token.kind, d.token.offset+1)
	}
}

// skip consumes the current token if it is of the given kind, and reports whether it did.
func (d *decoder) skip(kind string) bool {
	if d.token.kind != kind {
		return false
	}
	d.advance()
	return true
}

func (d *decoder) value(at nesting) lua.LValue {
	if value := d.token.value; value != nil {
		d.advance()
		return value
	}
	isObject := d.token.kind == objectStart
	neededSlots := 3
	if !isObject {
		d.expect(arrayStart, "value")
		neededSlots = 2
	}
	if at.exceeds(d.decodeMaxDepth, neededSlots) {
		d.machine.Errorf("Found too many nested data structures (%d) at character %d", at.depth, d.offset)
	}
	d.advance()
	t := d.machine.NewTable(0, 0)
	if isObject {
		d.members(t, at.inObject())
	} else {
		d.items(t, at.inArray())
	}
	return t
}

func (d *decoder) members(t *vm.Table, inner nesting) {
	for more := d.token.kind != objectEnd; more; more = d.skip(comma) {
		d.expect(stringValue, "object key string")
		key := d.value(inner)
		d.expect(colon, "colon")
		d.advance()
		d.machine.RawSet(t, key, d.value(inner))
	}
	d.expect(objectEnd, "comma or object end")
	d.advance()
}

func (d *decoder) items(t *vm.Table, inner nesting) {
	if d.markArrays == on {
		t.Metatable = d.machine.NewRecord(arrayMark, lua.LTrue)
		t.Metatable.ReadOnly = true
	}
	count := 0
	for more := d.token.kind != arrayEnd; more; more = d.skip(comma) {
		count++
		d.machine.SetAt(t, count, d.value(inner))
	}
	d.expect(arrayEnd, "comma or array end")
	d.advance()
}
