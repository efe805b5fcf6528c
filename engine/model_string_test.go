package engine

import (
	"strconv"
	"strings"
)

// text generates a string, which is sometimes too long for a packed hash, or for one step of a snapshot.
func (m *model) text() string {
	if m.oneIn(20) {
		return strings.Repeat(oneOf(m, "p", "q"), oneOf(m, 255, 256, 4200))
	}
	return oneOf(m, "", "0", "7", "-12", "007", "word", "\x00\r\n")
}

func (m *model) setString() (argv, reply) {
	key, v := m.keyFor("string"), stored{kind: "string", text: m.text()}
	args, old, want := argv{"SET", key, v.text}, m.databases[m.db][key], okReply
	condition := oneOf(m, "", "", "", "NX", "XX")
	args = append(args, strings.Fields(condition)...)
	refused := condition == "NX" && old != nil || condition == "XX" && old == nil
	if m.oneIn(4) {
		previous, found := m.find(key, "string")
		args, want = append(args, "GET"), bulkIf(previous.text, found)
	} else if refused {
		want = nullBulk
	}
	delay := m.delay()
	switch oneOf(m, "", "", "PX", "PXAT", "KEEPTTL") {
	case "PX":
		args, v.deadline = append(args, "PX", strconv.Itoa(max(delay, 1))), m.time+max(delay, 1)
	case "PXAT":
		args, v.deadline = append(args, "PXAT", strconv.Itoa(m.time+delay)), m.deadlineIn(delay)
	case "KEEPTTL":
		args = append(args, "KEEPTTL")
		if old != nil {
			v.deadline = old.deadline
		}
	}
	if !refused {
		m.store(key, v)
	}
	return args, want
}

func (m *model) setStrings() (argv, reply) {
	args := argv{oneOf(m, "MSET", "MSETNX"), m.keyFor("string"), m.text(), m.keyFor("string"), m.text()}
	want := okReply
	if args[0] == "MSETNX" {
		if m.kindOf(args[1]) != "none" || m.kindOf(args[3]) != "none" {
			return args, integer(0)
		}
		want = integer(1)
	}
	m.store(args[1], stored{kind: "string", text: args[2]})
	m.store(args[3], stored{kind: "string", text: args[4]})
	return args, want
}

func (m *model) editString() (argv, reply) {
	key, piece := m.keyFor("string"), m.text()
	v, _ := m.find(key, "string")
	args, offset := argv{"APPEND", key, piece}, len(v.text)
	if m.oneIn(2) {
		offset = m.random.IntN(len(v.text) + 5)
		args = argv{"SETRANGE", key, strconv.Itoa(offset), piece}
		if piece == "" {
			return args, integer(len(v.text))
		}
	}
	v.text += strings.Repeat("\x00", max(0, offset+len(piece)-len(v.text)))
	v.text = v.text[:offset] + piece + v.text[offset+len(piece):]
	m.store(key, v)
	return args, integer(len(v.text))
}

func (m *model) readString() (argv, reply) {
	key := m.keyFor("string")
	v, found := m.find(key, "string")
	args, want := argv{oneOf(m, "GET", "MGET", "STRLEN", "GETRANGE", "GETDEL", "GETEX"), key}, bulkIf(v.text, found)
	switch args[0] {
	case "MGET":
		m.misused = false
		return args, array(want)
	case "STRLEN":
		return args, integer(len(v.text))
	case "GETRANGE":
		return append(args, "1", "3"), bulk(v.text[min(1, len(v.text)):min(4, len(v.text))])
	case "GETDEL":
		m.store(key, stored{})
	case "GETEX":
		v.deadline = 0
		if m.oneIn(2) {
			args = append(args, "PERSIST")
		} else {
			args, v.deadline = append(args, "PX", "4"), m.time+4
		}
		if found {
			m.store(key, v)
		}
	}
	return args, want
}

// counted adds to a stored number. Only its shortest spelling counts as one.
func counted(text string, found bool, amount int) (sum int, ok bool) {
	n, _ := strconv.Atoi(text)
	return n + amount, !found || strconv.Itoa(n) == text
}

func (m *model) addToCounter() (argv, reply) {
	key, amount := m.keyFor("string"), oneOf(m, 1, -1, 95, -100)
	args := oneOf(m, argv{"INCRBY", key, strconv.Itoa(amount)}, argv{"DECRBY", key, strconv.Itoa(-amount)})
	v, found := m.find(key, "string")
	sum, ok := counted(v.text, found, amount)
	if !ok {
		return args, refusal("ERR value is not an integer or out of range")
	}
	v.text = strconv.Itoa(sum)
	m.store(key, v)
	return args, integer(sum)
}
