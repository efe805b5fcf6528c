package engine

import (
	"maps"
	"slices"
	"strconv"

	"rankd/engine/internal/command"
)

func (m *model) setFields() (argv, reply) {
	key := m.keyFor("hash")
	v, _ := m.find(key, "hash")
	args, before := argv{"HSET", key}, len(v.fields)
	for range oneOf(m, 1, 1, 3, 20) {
		field, text := m.member(), m.text()
		args, v.fields[field] = append(args, field, text), text
	}
	if len(args) == 4 && m.oneIn(2) {
		args[0] = "HSETNX"
		if len(v.fields) == before {
			return args, integer(0)
		}
	}
	m.store(key, v)
	return args, integer(len(v.fields) - before)
}

func (m *model) deleteFields() (argv, reply) {
	key, fields := m.keyFor("hash"), m.someMembers()
	v, _ := m.find(key, "hash")
	before, taken := len(v.fields), array()
	for _, field := range fields {
		text, found := v.fields[field]
		taken.items = append(taken.items, bulkIf(text, found))
		delete(v.fields, field)
	}
	m.store(key, v)
	if m.oneIn(2) {
		return append(argv{"HGETDEL", key, "FIELDS", strconv.Itoa(len(fields))}, fields...), taken
	}
	return append(argv{"HDEL", key}, fields...), integer(before - len(v.fields))
}

func (m *model) someMembers() (members []string) {
	for range oneOf(m, 1, 1, 3, command.PrefetchLen+8) {
		members = append(members, m.member())
	}
	return members
}

func (m *model) addToField() (argv, reply) {
	args := argv{"HINCRBY", m.keyFor("hash"), m.member(), "95"}
	v, _ := m.find(args[1], "hash")
	text, found := v.fields[args[2]]
	sum, ok := counted(text, found, 95)
	if !ok {
		return args, refusal("ERR hash value is not an integer")
	}
	v.fields[args[2]] = strconv.Itoa(sum)
	m.store(args[1], v)
	return args, integer(sum)
}

func (m *model) readFields() (argv, reply) {
	args := argv{oneOf(m, "HGET", "HMGET", "HEXISTS", "HSTRLEN", "HLEN", "HGETALL", "HKEYS", "HVALS"), m.keyFor("hash"), m.member()}
	v, _ := m.find(args[1], "hash")
	text, found := v.fields[args[2]]
	switch args[0] {
	case "HGET":
		return args, bulkIf(text, found)
	case "HMGET":
		return args, array(bulkIf(text, found))
	case "HEXISTS":
		return args, flag(found)
	case "HSTRLEN":
		return args, integer(len(text))
	case "HLEN":
		return args[:2], integer(len(v.fields))
	}
	return args[:2], fieldListing(v.fields, args[0] != "HVALS", args[0] != "HKEYS")
}

func fieldListing(fields map[string]string, withFields, withValues bool) reply {
	var items []reply
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if withFields {
			items = append(items, bulk(field))
		}
		if withValues {
			items = append(items, bulk(fields[field]))
		}
	}
	return array(items...)
}

// members returns a copy of a set.
func (m *model) members(key string) []scored {
	v, _ := m.find(key, "set")
	return v.members
}

// changeSet returns by how much the set grew.
func (m *model) changeSet(key string, added, removed []string) int {
	v, _ := m.find(key, "set")
	before := len(v.members)
	v.members = slices.DeleteFunc(v.members, func(e scored) bool { return slices.Contains(removed, e.member) })
	for _, member := range added {
		if indexOf(v.members, member) < 0 {
			v.members = append(v.members, scored{member, 1})
		}
	}
	m.store(key, v)
	return len(v.members) - before
}

func (m *model) addToSet() (argv, reply) {
	key, members := m.keyFor("set"), m.someMembers()
	return append(argv{"SADD", key}, members...), integer(m.changeSet(key, members, nil))
}

func (m *model) takeFromSet() (argv, reply) {
	key, members := m.keyFor("set"), m.someMembers()
	if m.oneIn(8) { // Only a pop of everything can be foreseen.
		all := listing(m.members(key), false)
		m.changeSet(key, nil, all.texts())
		return argv{"SPOP", key, "1000"}, all
	}
	return append(argv{"SREM", key}, members...), integer(-m.changeSet(key, nil, members))
}

func (m *model) moveMember() (argv, reply) {
	args := argv{"SMOVE", m.keyFor("set"), m.keyFor("set"), m.member()}
	if m.kindOf(args[1]) == "none" {
		return args, integer(0)
	}
	found := indexOf(m.members(args[1]), args[3]) >= 0
	m.members(args[2])
	if found && args[1] != args[2] {
		m.changeSet(args[1], nil, args[3:])
		m.changeSet(args[2], args[3:], nil)
	}
	return args, flag(found)
}

func (m *model) readSet() (argv, reply) {
	args := argv{oneOf(m, "SISMEMBER", "SMISMEMBER", "SCARD", "SMEMBERS"), m.keyFor("set"), m.member()}
	set := m.members(args[1])
	switch args[0] {
	case "SISMEMBER":
		return args, flag(indexOf(set, args[2]) >= 0)
	case "SMISMEMBER":
		return args, array(flag(indexOf(set, args[2]) >= 0))
	case "SCARD":
		return args[:2], integer(len(set))
	default:
		return args[:2], listing(set, false)
	}
}

func (m *model) combineSets() (argv, reply) {
	name, keys := oneOf(m, "UNION", "INTER", "DIFF"), argv{m.keyFor("set"), m.keyFor("set")}
	result := combined("Z"+name, "MAX", []operand{{m.members(keys[0]), 1}, {m.members(keys[1]), 1}})
	switch {
	case name == "INTER" && m.oneIn(3):
		return append(argv{"SINTERCARD", "2"}, keys...), integer(len(result))
	case m.oneIn(2):
		return append(argv{"S" + name}, keys...), listing(result, false)
	}
	target := m.keyFor("set")
	m.store(target, stored{kind: "set", members: result})
	return append(argv{"S" + name + "STORE", target}, keys...), integer(len(result))
}
