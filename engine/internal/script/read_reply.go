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
	// mayHaveNils is false if the reply is sure to hold no RESP3 null.
	mayHaveNils bool
}

func readReply(m *vm.Machine, reply []byte, resp3 bool) lua.LValue {
	r := replyReader{machine: m, rest: reply, mayHaveNils: resp3 && bytes.Contains(reply, []byte("\n_\r"))}
	return r.read()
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
		return r.list(n)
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

// list reads an array. Redis grows its table item by item, so a nil item affects the layout.
func (r *replyReader) list(count int) *vm.Table {
	reserved := count
	if r.mayHaveNils {
		reserved = 0
	}
	t := r.machine.NewList(reserved)
	for i := range count {
		r.machine.SetAt(t, i+1, r.read())
	}
	return t
}

func (r *replyReader) pairs(count int, readValue func() lua.LValue) *vm.Table {
	t := r.machine.NewTable(0, 0)
	for range count {
		r.machine.RawSet(t, r.read(), readValue())
	}
	return t
}
