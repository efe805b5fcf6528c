package script

import (
	"bytes"
	"fmt"
	"strconv"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// replyReader turns a command's reply into a Lua value. It panics on a malformed reply, which can
// only be a bug in the host.
type replyReader struct {
	machine *vm.Machine
	rest    []byte
}

func (r *replyReader) read() lua.LValue {
	m := r.machine
	m.Poll()
	end := bytes.IndexByte(r.rest, '\r')
	marker, line := r.rest[0], r.rest[1:end]
	r.rest = r.rest[end+2:]
	switch marker {
	case '+':
		return m.NewRecord("ok", m.FromBytes(line))
	case '-':
		return m.NewRecord("err", m.FromBytes(line))
	case '(':
		return m.NewRecord("big_number", m.FromBytes(line))
	case ',':
		n, _ := numeral.Parse(string(line))
		return m.NewRecord("double", lua.LNumber(n))
	case '#':
		return lua.LBool(line[0] == 't')
	case '_':
		return lua.LNil
	}

	n, err := strconv.Atoi(string(line))
	switch {
	case err != nil:
	case marker == ':':
		return lua.LNumber(n)
	case n < 0:
		return lua.LFalse
	case marker == '$':
		return m.FromBytes(r.payload(n))
	case marker == '=':
		format, text, _ := bytes.Cut(r.payload(n), []byte(":"))
		verbatim := m.NewRecord("string", m.FromBytes(text))
		m.RawSet(verbatim, lua.LString("format"), m.FromBytes(format))
		return m.NewRecord("verbatim_string", verbatim)
	case marker == '*':
		list := m.NewTable(n, 0)
		for range n {
			list.Append(r.read())
		}
		return list
	case marker == '%':
		return m.NewRecord("map", r.pairs(n, r.read))
	case marker == '~':
		return m.NewRecord("set", r.pairs(n, func() lua.LValue { return lua.LTrue }))
	}
	panic(fmt.Sprintf("malformed reply of type %q", marker))
}

func (r *replyReader) payload(sizeBytes int) []byte {
	data := r.rest[:sizeBytes]
	r.rest = r.rest[sizeBytes+2:]
	return data
}

func (r *replyReader) pairs(count int, readValue func() lua.LValue) *vm.Table {
	t := r.machine.NewTable(0, count)
	for range count {
		r.machine.RawSet(t, r.read(), readValue())
	}
	return t
}
