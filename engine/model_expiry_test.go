package engine

import (
	"cmp"
	"maps"
	"math"
	"strconv"
	"strings"
)

func (m *model) passTime(milliseconds int) {
	m.time += milliseconds
	for _, values := range m.databases {
		maps.DeleteFunc(values, func(_ string, v *stored) bool { return v.deadline != 0 && v.deadline < m.time })
	}
}

func (m *model) delay() int { return oneOf(m, -1, 0, 1, 2, 5, 20, 20, 1499, 1500, 1<<40) }

// deadlineIn returns a time long past for a delay of 0. Such a delay deletes the key at once,
// whereas a key that reaches its deadline lives through that millisecond.
func (m *model) deadlineIn(delay int) int {
	if delay <= 0 {
		return 1
	}
	return m.time + delay
}

func (m *model) expire() (argv, reply) {
	key, delay, condition := m.anyKey(), m.delay(), oneOf(m, "", "", "NX", "XX", "GT", "LT")
	v := m.databases[m.db][key]
	if m.oneIn(5) {
		had := v != nil && v.deadline != 0
		if had {
			v.deadline = 0
		}
		return argv{"PERSIST", key}, flag(had)
	}
	args := oneOf(m, argv{"PEXPIRE", key, strconv.Itoa(delay)}, argv{"PEXPIREAT", key, strconv.Itoa(m.time + delay)})
	args = append(args, strings.Fields(condition)...)
	if v == nil {
		return args, integer(0)
	}
	current := cmp.Or(v.deadline, math.MaxInt)
	sets := map[string]bool{
		"": true, "NX": v.deadline == 0, "XX": v.deadline != 0, "GT": m.time+delay > current, "LT": m.time+delay < current,
	}[condition]
	if sets {
		v.deadline = m.deadlineIn(delay)
		m.store(key, *v)
	}
	return args, flag(sets)
}

func (m *model) readDeadline() (argv, reply) {
	args := argv{oneOf(m, "TTL", "PTTL", "PEXPIRETIME"), m.anyKey()}
	switch v := m.databases[m.db][args[1]]; {
	case v == nil:
		return args, integer(-2)
	case v.deadline == 0:
		return args, integer(-1)
	case args[0] == "TTL":
		return args, integer((v.deadline - m.time + 500) / 1000)
	case args[0] == "PTTL":
		return args, integer(v.deadline - m.time)
	default:
		return args, integer(v.deadline)
	}
}
