package engine

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// failer is what testing.T and rapid.T have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// tinyLayout makes a dozen members enough to unpack a board and split a shard.
func tinyLayout() *board.Layout {
	return &board.Layout{PackedLen: 4, BlockLen: 4, ShardLen: 12, SegmentBits: 1}
}

func drawLayout(t *rapid.T) *board.Layout {
	return &board.Layout{
		PackedLen:   rapid.SampledFrom([]int{4, 0, 20, 255}).Draw(t, "PackedLen"),
		BlockLen:    rapid.SampledFrom([]int{4, 8}).Draw(t, "BlockLen"),
		ShardLen:    rapid.SampledFrom([]int{12, 40}).Draw(t, "ShardLen"),
		SegmentBits: 1,
		RecentKeys:  rapid.SampledFrom([]int{0, 3, 1024}).Draw(t, "RecentKeys"),
	}
}

// inEachForm runs a test on boards that stay packed and on boards that never are.
func inEachForm(t *testing.T, test func(t *testing.T, c *client)) {
	sharded := tinyLayout()
	sharded.PackedLen = 0
	t.Run("packed", func(t *testing.T) { test(t, newClient(t, board.DefaultLayout())) })
	t.Run("sharded", func(t *testing.T) { test(t, newClient(t, sharded)) })
}

// client stands in for a connection.
type client struct {
	t          failer
	engine     *Engine
	db         int
	resp3      bool
	limitBytes int
	time       int      // of its batches
	log        [][]byte // the entries that it made
	watches    Watches

	growthRefusal string
}

// newClient connects to a new engine, which is closed with the test.
func newClient(t failer, layout *board.Layout) *client {
	e := newEngine(layout)
	t.Cleanup(e.Close)
	return connect(t, e)
}

func connect(t failer, e *Engine) *client { return &client{t: t, engine: e, limitBytes: 64 << 20} }

// argv is the name of a command and its arguments.
type argv []string

// parseLine splits at white space. An argument in double quotes is a Go string.
func parseLine(line string) (args argv) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		var arg string
		if quoted, err := strconv.QuotedPrefix(line); err == nil {
			arg, _ = strconv.Unquote(quoted)
			line = line[len(quoted):]
		} else {
			arg = strings.Fields(line)[0]
			line = line[len(arg):]
		}
		args = append(args, arg)
	}
	return args
}

// parseLines splits commands at semicolons.
func parseLines(lines string) (commands []argv) {
	for line := range strings.SplitSeq(lines, ";") {
		if args := parseLine(line); args != nil {
			commands = append(commands, args)
		}
	}
	return commands
}

func (c *client) request(commands ...argv) *Request {
	c.t.Helper()
	request := &Request{DB: c.db, Watches: c.watches, Out: &resp.Writer{RESP3: c.resp3, LimitBytes: c.limitBytes}}
	for _, args := range commands {
		call := Call{Command: commandByName[strings.ToLower(args[0])]}
		for _, arg := range args {
			call.Args = append(call.Args, []byte(arg))
		}
		if call.Command == nil {
			call.Command = findCommand(call.Args)
		}
		if call.Command == nil || !call.Command.Accepts(len(args)) {
			c.t.Fatalf("%q would not reach the engine", args)
		}
		request.Calls = append(request.Calls, call)
	}
	return request
}

// pipeline sends commands as one request, by the path that a server would choose.
func (c *client) pipeline(commands ...argv) []reply {
	c.t.Helper()
	return c.send(c.request(commands...))
}

// exec sends commands as a transaction.
func (c *client) exec(commands ...argv) reply {
	c.t.Helper()
	request := c.request(commands...)
	request.Calls, request.Watches = []Call{Exec(request.Calls, request.Watches)}, Watches{}
	return c.send(request)[0]
}

func (c *client) send(request *Request) []reply {
	c.t.Helper()
	calls := request.Calls
	if slices.ContainsFunc(calls, func(call Call) bool { return call.flags()&command.LogsEffects != 0 }) {
		c.runScripts(request)
	} else if c.engine.NextSpan(request).From < len(calls) {
		c.apply(c.prepare(&Batch{Requests: []*Request{request}, Time: c.time}))
	} else {
		for len(request.Calls) > 0 {
			answered := c.engine.Read(request, c.time)
			request.Calls = request.Calls[answered:]
			if answered == 0 {
				c.apply(c.prepare(&Batch{Requests: []*Request{new(c.engine.CatchUpFor(request))}, Time: c.time}))
			}
		}
	}
	// A server reuses its input buffer, so the engine must have kept none of it.
	for _, call := range calls {
		if call.Transaction != nil {
			calls := call.Transaction.Calls
			call.Args = nil
			for _, inner := range calls {
				call.Args = append(call.Args, inner.Args...)
			}
		}
		for _, arg := range call.Args {
			clear(arg)
		}
	}
	c.db, c.watches = request.DB, request.Watches
	replies := decodeReplies(request.Out.Buffer)
	if len(replies) != len(calls) {
		c.t.Fatalf("%d calls got %d replies: %q", len(calls), len(replies), request.Out.Buffer)
	}
	return replies
}

func (c *client) prepare(batch *Batch) *Batch {
	c.engine.Prepare(batch, func() {})
	return batch
}

// upgrade raises the data to the newest level, as a leader does.
func (c *client) upgrade() {
	c.apply(c.prepare(&Batch{Time: c.time, Level: NewestLevel, CorrectsSeasons: true}))
}

func (c *client) apply(batch *Batch) {
	c.log = append(c.log, batch.Entry())
	if !c.engine.Apply(batch) {
		c.t.Fatalf("an entry was overtaken")
	}
}

// advance sets the clock, and logs an entry of that time.
func (c *client) advance(time int) {
	c.time = time
	c.apply(c.prepare(&Batch{Time: time}))
}

func (c *client) replay(entries ...[]byte) {
	c.t.Helper()
	for _, entry := range entries {
		if err := c.engine.Replay(entry); err != nil {
			c.t.Fatalf("Replay: %v", err)
		}
	}
}

func (c *client) runScripts(request *Request) {
	for calls := request.Calls; len(calls) > 0; calls = calls[len(request.Calls):] {
		request.Calls = calls
		if effects := c.dryRun(request); effects != nil {
			c.apply(effects)
		}
	}
}

// dryRun runs requests in a dry run, and applies nothing.
func (c *client) dryRun(requests ...*Request) (effects *Batch) {
	return c.engine.DryRunScripts(&DryRun{
		Batch: *c.prepare(&Batch{Requests: requests, Time: c.time}), GrowthRefusal: c.growthRefusal, TimeIsUp: func() bool { return false },
	})
}

func (c *client) call(args ...string) reply {
	c.t.Helper()
	return c.pipeline(args)[0]
}

func (c *client) run(line string) reply {
	c.t.Helper()
	return c.call(parseLine(line)...)
}

// runAll sends each command as a request of its own.
func (c *client) runAll(lines string) {
	c.t.Helper()
	for _, args := range parseLines(lines) {
		if got := c.call(args...); got.marker == '-' {
			c.t.Fatalf("%q: %s", args, got)
		}
	}
}

func (c *client) expect(line, want string) {
	c.t.Helper()
	if got := c.run(line).String(); got != want {
		c.t.Fatalf("%s\n got %s\nwant %s", line, got, want)
	}
}

// fill adds the members m0 to m(n-1), each with its number as its score.
func (c *client) fill(key string, n int) {
	args := argv{"ZADD", key}
	for i := range n {
		args = append(args, strconv.Itoa(i), "m"+strconv.Itoa(i))
	}
	c.call(args...)
}

// contentReaders gives, for each answer of TYPE, a command that reads a whole value.
var contentReaders = map[string]func(key string) argv{
	"zset":   func(key string) argv { return argv{"ZRANGE", key, "0", "-1", "WITHSCORES"} },
	"string": func(key string) argv { return argv{"GET", key} },
	"hash":   func(key string) argv { return argv{"HGETALL", key} },
	"set":    func(key string) argv { return argv{"SMEMBERS", key} },
	"list":   func(key string) argv { return argv{"LRANGE", key, "0", "-1"} },
	"stream": func(key string) argv { return argv{"XINFO", "STREAM", key, "FULL", "COUNT", "0"} },
}

// dump lists all the data at the log time, a key a line, after checking its structure.
func (c *client) dump() string {
	c.t.Helper()
	c.checkStructure()
	var lines strings.Builder
	reader := connect(c.t, c.engine)
	for reader.db = range Databases {
		for _, key := range slices.Sorted(slices.Values(reader.call("KEYS", "*").texts())) {
			kind := reader.call("TYPE", key).text
			read := contentReaders[kind](key)
			lines.WriteString(dumpLine(reader.db, key, kind, inOrder(read, reader.call(read...)), reader.call("PEXPIRETIME", key)))
		}
	}
	return lines.String()
}

func dumpLine(db int, key, kind string, content, deadline reply) string {
	return fmt.Sprintf("%d %q %s %s until %s\n", db, key, kind, content, deadline)
}

// unorderedStrides gives the items for each name in the replies that have no set order.
var unorderedStrides = map[string]int{
	"HGETALL": 2, "HKEYS": 1, "HVALS": 1, "KEYS": 1, "SMEMBERS": 1, "SUNION": 1, "SINTER": 1, "SDIFF": 1, "SPOP": 1,
}

// inOrder sorts a reply whose order has no meaning.
func inOrder(args argv, r reply) reply {
	if stride := unorderedStrides[args[0]]; stride > 0 && len(r.items) > 0 {
		r.items = slices.Concat(slices.SortedFunc(slices.Chunk(r.items, stride), func(a, b []reply) int {
			return strings.Compare(a[0].text, b[0].text)
		})...)
	}
	return r
}

func (c *client) expectDump(want string) {
	c.t.Helper()
	if got := c.dump(); got != want {
		c.t.Fatalf("the data is\n%swant\n%s", got, want)
	}
}

func (c *client) checkStructure() {
	c.t.Helper()
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	for db := range Databases {
		for name := range c.engine.space.All(db) {
			key := c.engine.space.Find(db, name)
			if err := sets.Board(&key).Check(); err != nil {
				c.t.Fatalf("key %q of database %d: %v", name, db, err)
			}
		}
	}
}

// reply is a decoded RESP value.
type reply struct {
	marker byte
	text   string
	items  []reply
	null   bool
}

// String keeps every distinction of the wire. Integers are bare, strings quoted
// and arrays in brackets; the rest is as sent: +OK, -ERR, $-1, *-1, _ and ,1.5.
func (r reply) String() string {
	switch {
	case r.null:
		return string(r.marker) + "-1"
	case r.marker == ':':
		return r.text
	case r.marker == '$':
		return strconv.Quote(r.text)
	case r.marker == '*':
		return fmt.Sprint(r.items)
	case r.items != nil:
		return string(r.marker) + fmt.Sprint(r.items)
	}
	return string(r.marker) + r.text
}

func (r reply) texts() (texts []string) {
	for _, item := range r.items {
		texts = append(texts, item.text)
	}
	return texts
}

func decodeReplies(data []byte) (replies []reply) {
	for len(data) > 0 {
		replies = append(replies, takeReply(&data))
	}
	return replies
}

// takeReply panics on a reply that is cut short.
func takeReply(data *[]byte) reply {
	line, rest, _ := bytes.Cut(*data, []byte("\r\n"))
	r := reply{marker: line[0], text: string(line[1:])}
	*data = rest
	if !strings.Contains("$=*~%>", string(r.marker)) {
		return r
	}
	n, _ := strconv.Atoi(r.text)
	r.text = ""
	switch {
	case n < 0:
		r.null = true
	case r.marker == '$' || r.marker == '=':
		r.text, *data = string(rest[:n]), rest[n+2:]
	default:
		if r.marker == '%' {
			n *= 2
		}
		r.items = make([]reply, n)
		for i := range r.items {
			r.items[i] = takeReply(data)
		}
	}
	return r
}
