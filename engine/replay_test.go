package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/command"
)

func TestReplayLeavesTheSameDataAsApply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		leader, follower, m := newClient(t, drawLayout(t)), newClient(t, drawLayout(t)), drawModel(t)
		for range 8 {
			m.passTime(oneOf(m, 0, 3, 10, m.random.IntN(1<<38)))
			batch := &Batch{Time: m.time}
			for range oneOf(m, 1, 2, 4, command.PrefetchLen+3) {
				// What a client can be sent must make no difference to the data.
				leader.db, leader.resp3, leader.limitBytes = m.db, m.oneIn(2), oneOf(m, 0, 100, 1<<20)
				commands, _ := m.commands()
				batch.Requests = append(batch.Requests, leader.request(commands...))
			}
			entry := batch.Entry()
			leader.engine.Apply(batch)
			if err := follower.engine.Replay(entry); err != nil {
				t.Fatalf("Replay: %v", err)
			}
			clear(entry) // The log reuses its buffers.
			if got, want := follower.engine.space.Time(), leader.engine.space.Time(); got != want || got < batch.Time {
				t.Fatalf("after an entry of time %d the follower is at %d and the leader at %d", batch.Time, got, want)
			}
		}
		leader.expectDump(m.dump())
		follower.expectDump(m.dump())
	})
}

func TestEarlyClientsAreAnsweredWhileLaterOnesApply(t *testing.T) {
	const clients = 2*command.PrefetchLen + 1
	c, batch := newClient(t, tinyLayout()), new(Batch)
	for range clients {
		batch.Requests = append(batch.Requests, c.request(parseLine("ZINCRBY k 1 m")))
	}
	var heard []int
	batch.Answered = func(n int) {
		heard = append(heard, n)
		for i, request := range batch.Requests {
			if answered := len(request.Out.Buffer) > 0; answered != (i < n) {
				t.Errorf("with %d answered, request %d has the reply %q", n, i, request.Out.Buffer)
			}
		}
		// Clients reuse their requests as soon as they are answered.
		for _, request := range batch.Requests[:n] {
			request.Calls = nil
		}
	}
	c.apply(batch)
	if want := []int{command.PrefetchLen, 2 * command.PrefetchLen}; !slices.Equal(heard, want) {
		t.Errorf("heard of %v, want %v", heard, want)
	}
	c.expect("ZSCORE k m", fmt.Sprintf(`"%d"`, clients))
}

func TestAnEntryStartsAfterItsWaitAndBeforeItsWork(t *testing.T) {
	c := newClient(t, tinyLayout())
	var entriesBefore []int
	c.engine.EntryStarted = func() {
		entriesBefore = append(entriesBefore, c.engine.space.Entries())
		if c.engine.mu.TryRLock() {
			c.engine.mu.RUnlock()
			t.Error("the entry may still have to wait for a reader")
		}
	}
	batch := new(Batch)
	c.engine.Apply(batch)
	if err := c.engine.Replay(batch.Entry()); err != nil || !slices.Equal(entriesBefore, []int{0, 1}) {
		t.Errorf("entries started after %v others, with the error %v", entriesBefore, err)
	}
}

func (c *client) entry(lines ...string) []byte {
	var commands []argv
	for _, line := range lines {
		commands = append(commands, parseLine(line))
	}
	return (&Batch{Requests: []*Request{c.request(commands...)}, Time: 300}).Entry()
}

// Logs on disk hold these bytes, so they can change only with a new format.
func TestEntryHoldsOnlyWritesAndSelects(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.db = 2
	got := c.entry("ZCARD k", `ZAdd k 1 ""`, "PING", "SELECT 3", "DEL k")
	const want = "\x01\xac\x02\x00" + "\x02" + "\x04\x04zadd\x01k\x011\x00" + "\x02\x06select\x013" + "\x02\x03del\x01k" + "\x00"
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTruncatedEntryIsRefused(t *testing.T) {
	c := newClient(t, tinyLayout())
	entry := c.entry("ZADD k 1 a 2 "+strings.Repeat("b", 200), "SELECT 1", "DEL k")
	// A cut between requests leaves a valid entry. Only the log's checksum can tell.
	headerBytes := len((&Batch{Time: 300}).Entry())
	for n := range entry {
		if err := c.engine.Replay(entry[:n]); err == nil && n != headerBytes {
			t.Errorf("the first %d of %d bytes were accepted", n, len(entry))
		}
	}
	c.expectDump("")
}

func TestMalformedEntryIsRefused(t *testing.T) {
	const huge = "\xff\xff\xff\xff\xff\xff\xff\xff\x7f"
	for _, test := range []struct{ name, entry, want string }{
		{"newer format", "\x03\x00", "format 3"},
		{"time beyond 63 bits", "\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "malformed"},
		{"database 16", "\x01\x00\x00\x10\x02\x03del\x01k\x00", "malformed"},
		{"huge argument count", "\x01\x00\x00\x00" + huge + "\x03del\x00", "malformed"},
		{"huge argument", "\x01\x00\x00\x00\x02\x03del" + huge + "k\x00", "malformed"},
		{"unknown command", "\x01\x00\x00\x00\x01\x04nope\x00", `"nope"`},
		{"too few arguments", "\x01\x00\x00\x00\x02\x04zadd\x01k\x00", `"zadd"`},
	} {
		err := newClient(t, tinyLayout()).engine.Replay([]byte(test.entry))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error with %s", test.name, err, test.want)
		}
	}
}

func TestDamagedEntryNeverPanics(t *testing.T) {
	c := newClient(t, tinyLayout())
	entry := c.entry("ZADD k 1 a 2 b 3 c 4 d 5 e", "ZUNIONSTORE u 2 k k WEIGHTS 1 2", "ZMPOP 1 u MAX COUNT 2", "RENAME u k")
	for bit := range 8 * len(entry) {
		_ = c.engine.Replay(flipped(entry, bit)) // Many flips give another valid entry.
		c.checkStructure()
	}
}

func flipped(data []byte, bit int) []byte {
	data = append([]byte(nil), data...)
	data[bit/8] ^= 1 << (bit % 8)
	return data
}

// Any call that fits its arity reaches the log, so none may crash a handler.
func TestArbitraryArgumentsGetOneReplyAndRefusalsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, m := newClient(t, drawLayout(t)), drawModel(t)
		c.limitBytes = 1 << 16
		c.fill("a", 14)
		c.fill("1", 3)
		c.runAll("SET 2 5; HSET m1 a 1 1 x; SADD m2 a 1 2 3 4 5")
		before := c.dump()
		for range 60 {
			args := m.arbitraryCommand()
			// A second call turns prefetching on, which reads arguments before they are checked.
			got := c.pipeline(args, argv{"PING"})[0]
			switch {
			case commandByName[args[0]].definition.Flags&(command.Write|command.LogsEffects) == 0:
			case got.marker == '-':
				c.expectDump(before)
			default:
				before = c.dump()
			}
		}
		c.expectDump(before)
	})
}

var oddArguments = parseLine(`a a a 1 1 1 2 2 0 0 -1 -1 m1 m2 "" - + ( [ (1 [m1 (m3 * inf -inf nan 1.5 -0 1e400
	9223372036854775807 -9223372036854775807 -9223372036854775808 4611686018427387904
	NX XX GT LT CH INCR REV BYSCORE BYLEX LIMIT WITHSCORE WITHSCORES WEIGHTS AGGREGATE SUM MIN MAX COUNT MATCH TYPE
	GET EX PX PXAT KEEPTTL PERSIST IFEQ IFDNE DB REPLACE FIELDS WITHVALUES NOVALUES BYINT BYFLOAT LBOUND UBOUND SATURATE ENX`)

func (m *model) arbitraryCommand() argv {
	spec := oneOf(m, commandList...)
	args, n := argv{spec.Name}, spec.Arity
	if n < 0 {
		n = -n + oneOf(m, 0, 0, 1, 1, 2, 3, 4)
	}
	for len(args) < n {
		if len(args) <= 3 && m.oneIn(2) {
			args = append(args, oneOf(m, "a", "1", "a", "1", "2", "m1", "m2")) // All are keys, and some are counts of keys too.
		} else {
			args = append(args, oneOf(m, oddArguments...))
		}
	}
	return args
}
