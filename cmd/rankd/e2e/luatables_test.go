package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// tableScriptStart defines look, which notes all that a table's layout decides. It stops the garbage
// collector, because in Redis a collection forgets removed keys, which can move a key that returns.
const tableScriptStart = `collectgarbage('stop')
local seen = {}
local function look(t)
	local order = {#t}
	for k, v in pairs(t) do order[#order+1] = tostring(k)..'='..tostring(v) end
	seen[#seen+1] = {table.concat(order, ' '), cmsgpack.pack(t), select(2, pcall(cjson.encode, t)), t[1] and {unpack(t)}}
end
local function varargs(...) return arg end
`

// tableScripts makes random scripts that fill, empty and traverse one table.
type tableScripts struct {
	*rand.Rand
	// size is the rough number of keys in the current script's table.
	size int
}

func (s *tableScripts) key() string {
	n := s.IntN(2 * s.size)
	switch s.IntN(12) {
	case 0:
		return fmt.Sprintf("%d.5", n)
	case 1:
		return strconv.Itoa(-n)
	case 2:
		return fmt.Sprintf("%d*1000003^%d", n+1, 1+s.IntN(2))
	case 3:
		return fmt.Sprintf(`('\200x'):rep(%d)..'y'`, n)
	case 4, 5, 6:
		return fmt.Sprintf("'player:%d'", n)
	}
	return strconv.Itoa(n + 1)
}

func (s *tableScripts) value() string {
	if s.IntN(6) == 0 {
		return "nil"
	}
	return strconv.Itoa(s.IntN(100))
}

func (s *tableScripts) list(item func() string) string {
	items := make([]string, s.IntN(s.size+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ",")
}

func (s *tableScripts) constructor() string {
	keyedShare := s.IntN(5)
	fields := s.list(func() string {
		if s.IntN(4) < keyedShare {
			return fmt.Sprintf("[%s]=%s", s.key(), s.value())
		}
		return s.value()
	})
	if fields != "" && s.IntN(3) == 0 {
		fields += fmt.Sprintf(",unpack({%s})", s.list(s.value))
	}
	return "{" + fields + "}"
}

// table returns an expression that makes a table in one of the ways that a script can get one.
func (s *tableScripts) table() string {
	name := func() string { return fmt.Sprintf("'f%d'", s.IntN(2*s.size)) }
	switch s.IntN(16) {
	case 0:
		return "{}"
	case 1:
		return "ARGV"
	case 2:
		return "varargs(" + s.list(s.value) + ")"
	case 3:
		return "cjson.decode('[" + s.list(func() string { return "1" }) + "]')"
	case 4:
		return "cjson.decode('{" + s.list(func() string { return fmt.Sprintf(`"f%d":1`, s.IntN(2*s.size)) }) + "}')"
	case 5, 6:
		return "cmsgpack.unpack(cmsgpack.pack(" + s.constructor() + "))"
	case 7:
		return "redis.call('HMGET','hash',unpack{'f1'," + s.list(name) + "})"
	case 8:
		return "redis.call('HGETALL','hash') t = t.map or t"
	case 9:
		return "redis.call('SMEMBERS','set') t = t.set or t"
	}
	return s.constructor()
}

func (s *tableScripts) statement() string {
	first, last := 1+s.IntN(s.size), 1+s.IntN(2*s.size)
	switch s.IntN(20) {
	case 0:
		return fmt.Sprintf("for i=%d,%d,%d do t[i]=%s end", first, last, 1+s.IntN(2), s.value())
	case 1:
		return fmt.Sprintf("for i=%d,%d,-1 do t[i]=%s end", last, first, s.value())
	case 2:
		return fmt.Sprintf("for i=%d,%d do t['player:'..i]=%s end", first, last, s.value())
	case 3:
		return fmt.Sprintf("do local n=0 for k in pairs(t) do n=n+1 if n%%%d==0 then t[k]=nil end end end", 1+s.IntN(3))
	case 4:
		return "t[#t+1]=" + s.value()
	case 5:
		return fmt.Sprintf("table.insert(t,%s)", s.value())
	case 6:
		return fmt.Sprintf("table.insert(t,%d,%s)", first-1, s.value())
	case 7:
		return "table.remove(t)"
	case 8:
		return fmt.Sprintf("table.remove(t,%d)", first)
	case 9:
		return "table.sort(t,function(a,b) return tostring(a)<tostring(b) end)"
	case 10:
		return fmt.Sprintf("setmetatable(t,{__newindex={}})[%s]=1 setmetatable(t,nil)", s.key())
	case 11:
		return "t[next(t) or 1]=nil"
	case 12:
		return "look(t)"
	}
	return fmt.Sprintf("t[%s]=%s", s.key(), s.value())
}

// next returns an EVAL command.
func (s *tableScripts) next() []string {
	s.size = []int{3, 6, 12, 40, 120}[s.IntN(5)]
	lines := []string{fmt.Sprintf("redis.setresp(%d) local t = %s look(t)", 2+s.IntN(2), s.table())}
	for range s.IntN(40) {
		lines = append(lines, s.statement())
	}
	lines = append(lines, "look(t) return {seen, t[1] and t, {map=t}, {set=t}}")
	command := []string{"EVAL", tableScriptStart + strings.Join(lines, "\n"), "0"}
	for i := range s.IntN(s.size) {
		command = append(command, strconv.Itoa(i))
	}
	return command
}

func TestLuaKeyOrderGetsRedisReplies(t *testing.T) {
	t.Parallel()
	ours, redis := start(t, t.TempDir()), startRedis(t)
	for seed := range *streamSeeds {
		w := newServerPair(t, ours, redis, strconv.Itoa(2+seed%2))
		s := &tableScripts{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		hash, set := []string{"HSET", "hash"}, []string{"SADD", "set"}
		for i := range 1 + s.IntN(40) {
			hash, set = append(hash, fmt.Sprint("f", i+i/2), "v"), append(set, fmt.Sprint("m", i))
		}
		w.run(hash, set)
		for range 100 {
			command := s.next()
			w.ours.send(encode(command...))
			w.redis.send(encode(command...))
			if got, want := w.ours.receive(), w.redis.receive(); want.kind != '*' || !w.equal(got, want) {
				t.Fatalf("seed %d, with %d arguments:\n%s\nrankd: %.4000q\nRedis: %.4000q", seed, len(command)-3, command[1], got, want)
			}
		}
	}
}
