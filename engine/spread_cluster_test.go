package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// drivenCluster is three groups whose spread boards a SpreadDriver changes, and a model: one group on which the same
// boards stay ordinary. It is its own SpreadLink. The boards have the hash tag {b}, whose slot is in the first group.
type drivenCluster struct {
	t       *testing.T
	random  *rand.Rand
	groups  []sharedGroup
	drivers []*SpreadDriver
	model   *client
	stamp   int

	// callsLeft is the number of calls after which the driver crashes, or negative. The last of them may lose its reply.
	callsLeft int
	hasDied   bool
	// sent has the steps that may come again, or for the first time, whenever echoChance lets them.
	sent       []Call
	echoChance float64
	down       map[string]bool
	prepared   []*Precomputation
}

// drivenStart is ten seconds after a full minute.
const drivenStart = 1_800_000_010_000

var drivenTags = []string{"p", "q", "r", "s"}

func newDrivenCluster(t *testing.T, seed uint64) *drivenCluster {
	c := &drivenCluster{t: t, random: rand.New(rand.NewPCG(seed, 19)), callsLeft: -1, down: map[string]bool{}, model: newClient(t, tinyLayout())}
	c.model.time = drivenStart
	c.model.upgrade()
	c.model.enableSharding()
	for i := range 3 {
		c.groups = append(c.groups, c.newGroup(i))
		c.groups[i].follow(c.groups[0])
		c.drivers = append(c.drivers, NewSpreadDriver(c.groups[i].engine, c))
	}
	return c
}

func (c *drivenCluster) newGroup(i int) sharedGroup {
	g := sharedGroup{newClient(c.t, tinyLayout()), fmt.Sprint("g", i+1)}
	g.time = c.model.time
	g.upgrade()
	g.mustLog(StartGroupCall("installation", g.name, i == 0, 0, 0))
	g.changeTable(func(table *handover.Table) {
		for j, tag := range drivenTags {
			n := slot.Of([]byte(tag))
			table.Claims = table.Claims.Merge(handover.Claims{{First: n, Last: n, Epoch: 9, Owner: fmt.Sprint("g", j%3+1)}})
		}
		table.Served = table.Owned()
	})
	return g
}

// restore replaces a group with one that has only the first entries of its log, as a restore from a backup does.
func (c *drivenCluster) restore(i, entries int) {
	g := sharedGroup{newClient(c.t, tinyLayout()), c.groups[i].name}
	g.time, g.log = c.model.time, slices.Clone(c.groups[i].log[:entries])
	g.replay(g.log...)
	c.groups[i], c.drivers[i] = g, NewSpreadDriver(g.engine, c)
}

func (c *drivenCluster) groupOf(n int) sharedGroup {
	return c.groups[slices.IndexFunc(c.groups, func(g sharedGroup) bool { return g.engine.Slots().Serves(n) })]
}

func (c *drivenCluster) deliver(call Call, resp3 bool) []byte {
	g := c.groupOf(call.Slot())
	if c.down[g.name] {
		return []byte("-CLUSTERDOWN the group is down\r\n")
	}
	call.Args = resp.CloneArgs(call.Args)
	request := &Request{Calls: []Call{call}, Out: newUnlimitedWriter(resp3)}
	g.send(request)
	return request.Out.Buffer
}

func (c *drivenCluster) Run(request *Request) {
	replies := make([][]byte, len(request.Calls))
	for _, i := range c.random.Perm(len(replies)) {
		call := request.Calls[i]
		replies[i] = []byte("-UNKNOWN the driver has crashed\r\n")
		if c.hasDied {
			continue
		}
		c.echo()
		c.hasDied = c.callsLeft == 0
		c.callsLeft--
		if !c.hasDied {
			replies[i] = c.deliver(call, request.Out.RESP3)
		} else if c.random.IntN(2) == 0 {
			c.deliver(call, false)
		}
		if call.Command.Index < 0 && call.Command != startStep.command && call.flags()&command.ReadOnly == 0 {
			c.sent = append(c.sent, call)
		}
	}
	request.Out.Raw(slices.Concat(replies...))
}

func (c *drivenCluster) echo() {
	for len(c.sent) > 0 && c.random.Float64() < c.echoChance {
		c.deliver(c.sent[c.random.IntN(len(c.sent))], false)
	}
}

func (c *drivenCluster) Reach([]uint16) error { return nil } // A group that is down then fails the fence.

func (c *drivenCluster) Place(parts int) (slots []uint16, err error) {
	for _, tag := range drivenTags[:parts] {
		slots = append(slots, uint16(slot.Of([]byte(tag))))
	}
	return slots, nil
}

func (c *drivenCluster) Copy(name []byte) error {
	rows, err := c.groups[0].engine.StartRowCopy(name)
	if err != nil {
		return err
	}
	defer rows.Close()
	run := func(calls ...Call) (replies [][]byte) {
		for _, call := range calls {
			request := Request{Calls: []Call{call}, Out: newUnlimitedWriter(false)}
			c.Run(&request)
			replies = append(replies, request.Out.Buffer)
			if request.Out.Buffer[0] == '-' && err == nil {
				err = errors.New(strings.TrimSpace(string(request.Out.Buffer[1:])))
			}
		}
		return replies
	}
	for run(rows.Begin()); err == nil && !rows.IsCommitted(); {
		run(rows.Freeze())
		calls, errRound := rows.Round()
		errConfirm := rows.Confirm(run(calls...))
		if err = cmp.Or(err, errRound, errConfirm); err == nil && rows.IsComplete() {
			run(rows.Commit())
		}
		if err != nil && strings.HasPrefix(err.Error(), "TRYAGAIN") { // A repeated step has thawed the board.
			err = nil
		}
	}
	return err
}

func (c *drivenCluster) Prepare(calls []Call) error {
	for _, call := range calls {
		e := c.groupOf(call.Slot()).engine
		if err := NewSpreadDriver(e, c).Admit([]Call{call}); err != nil {
			return err
		}
		if p := e.Precompute(0, call); p != nil && p.Build() {
			c.prepared = append(c.prepared, p)
		}
	}
	return nil
}

func (c *drivenCluster) Survey(name []byte) (answers [][]byte, err error) {
	for _, d := range c.drivers {
		answers = append(answers, d.Describe(name))
	}
	return answers, nil
}

// change has the driver run a command, and returns the reply or the error.
func (c *drivenCluster) change(line string) string {
	reply, err := c.drivers[0].Change(c.model.request(parseLine(line)))
	if err != nil {
		return "-" + err.Error()
	}
	return decodeReplies(reply)[0].String()
}

// runOnModel leaves out PARTS and PARTSOF, which must come last.
func (c *drivenCluster) runOnModel(line string) string {
	line, _, _ = strings.Cut(line, " PARTS")
	if args := parseLine(line); args[0] == "LB.ALTER" && len(args) == 2 {
		return "+OK"
	}
	return c.model.run(line).String()
}

// both runs changes on the groups and on the model, which must answer alike.
func (c *drivenCluster) both(lines string) {
	c.t.Helper()
	for line := range strings.SplitSeq(lines, ";") {
		if got, want := c.change(line), c.runOnModel(line); got != want {
			c.t.Fatalf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func (c *drivenCluster) expectChange(line, prefix string) {
	c.t.Helper()
	if got := c.change(line); !strings.HasPrefix(got, prefix) {
		c.t.Fatalf("%s\n got %s\nwant %s...", line, got, prefix)
	}
}

// write runs a call for one member as a router would, and on the model too if the groups have taken it.
func (c *drivenCluster) write(line string) (isTaken bool) {
	c.t.Helper()
	call := c.model.request(parseLine(line)).Calls[0]
	reply := c.deliver(call, false)
	if standIn := ReadStandIn(reply); standIn.Reason == BoardIsSpread {
		c.stamp = max(c.stamp+1, c.model.time*1000)
		pieces, _ := new(Splitter).Split(c.groups[0].engine, standIn.Board(call.Args[1]), &call, c.stamp)
		reply = c.deliver(pieces[0].Call, false)
	}
	if reply[0] != '-' {
		c.model.runAll(line)
	}
	return reply[0] != '-'
}

func (c *drivenCluster) fill(name string, writes int) {
	c.t.Helper()
	for range writes {
		if line := fmt.Sprintf("LB.SUBMIT %s m%d %d NORANK", name, c.random.IntN(2*writes), 1+c.random.IntN(3)); !c.write(line) {
			c.t.Fatalf("%s was not taken", line)
		}
	}
}

func (c *drivenCluster) pass(milliseconds int) {
	c.model.advance(c.model.time + milliseconds)
	for _, g := range c.groups {
		g.time = c.model.time
	}
}

// finishDue does what the leader of the heads' group does in the background.
func (c *drivenCluster) finishDue() (err error) {
	boards, _ := c.drivers[0].Due(c.model.time)
	slices.SortFunc(boards, bytes.Compare)
	for _, name := range boards {
		err = errors.Join(err, c.drivers[0].Finish(name))
	}
	return err
}

// recover starts a new driver, and has every group check its parts.
func (c *drivenCluster) recover() {
	c.t.Helper()
	c.callsLeft, c.hasDied = -1, false
	err := c.finishDue()
	defer func(chance float64) { c.echoChance = chance }(c.echoChance)
	c.echoChance = 0 // A late step may make a dormant part just after any check.
	for _, d := range c.drivers {
		_, _, errCheck := d.CheckParts(c.model.time)
		err = errors.Join(err, errCheck, c.finishDue())
	}
	if err != nil {
		c.t.Fatalf("recovering: %v", err)
	}
}

type drivenRow struct {
	board.Entry
	isHidden bool
}

// describeBoard leaves out the ties themselves, and gives the order that they make.
func describeBoard(key *keyspace.Key, holders []keyspace.Key) string {
	var rows []drivenRow
	for i := range holders {
		for entry := range sets.Board(&holders[i]).All() {
			rows = append(rows, drivenRow{entry.Clone(), false})
		}
		for entry := range sets.Hidden(&holders[i]).All() {
			rows = append(rows, drivenRow{entry.Clone(), true})
		}
	}
	slices.SortFunc(rows, func(a, b drivenRow) int { return board.Compare(a.Entry, b.Entry) })
	config := sentConfigOf(key)
	text := fmt.Sprintf("%s: %v season %d period %d reset %d deadline %d archives %s:", key.Name(), config.Rules, config.Season, config.Period,
		config.NextReset, leaderboard.Deadline(key), leaderboard.Archives(key))
	for _, row := range rows {
		text += fmt.Sprintf(" %s=%v/%x/%v", row.Member, row.Score, row.Detail, row.isHidden)
	}
	return text + "\n"
}

func keysOf(e *Engine) (keys []keyspace.Key) {
	for name := range e.space.All(0) {
		if key := e.space.Find(0, bytes.Clone(name)); key.Exists() && !part.IsKey(name) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b keyspace.Key) int { return bytes.Compare(a.Name(), b.Name()) })
	return keys
}

func (c *drivenCluster) modelState() (state string) {
	for _, key := range keysOf(c.model.engine) {
		state += describeBoard(&key, []keyspace.Key{key})
	}
	return state
}

func (c *drivenCluster) parts() map[string]keyspace.Key {
	parts := map[string]keyspace.Key{}
	for _, g := range c.groups {
		for key := range g.engine.space.SpreadKeys() {
			if name := bytes.Clone(key.Name()); part.IsKey(name) {
				parts[string(name)] = g.engine.space.Find(0, name)
			}
		}
	}
	return parts
}

// state describes the boards as modelState does. Every head must be settled, with all of its parts in its state, and no other part may exist.
func (c *drivenCluster) state() (state string) {
	c.t.Helper()
	c.groups[0].advance(c.model.time)
	parts := c.parts()
	for _, key := range keysOf(c.groups[0].engine) {
		head, holders := sentConfigOf(&key), []keyspace.Key{key}
		if spread := head.Spread; spread != nil {
			if spread.Phase != rules.Settled {
				c.t.Fatalf("%s is in phase %d", key.Name(), spread.Phase)
			}
			for _, name := range partKeys(key.Name(), spread.Layout) {
				found, exists := parts[string(name)]
				if !exists {
					c.t.Fatalf("the part %q is missing", name)
				}
				own := sentConfigOf(&found)
				if own.Spread.Phase != rules.Serving || own.Spread.Version != noteOf(spread).Committed || own.Spread.Deadline != leaderboard.Deadline(&key) ||
					own.Rules != head.Rules || own.Season != head.Season || own.Period != head.Period || own.NextReset != head.NextReset {
					c.t.Fatalf("the part %q has\n%+v %+v\nand its head\n%+v %+v", name, own, own.Spread, head, spread)
				}
				holders = append(holders, found)
				delete(parts, string(name))
			}
		}
		state += describeBoard(&key, holders)
	}
	if len(parts) > 0 {
		c.t.Fatalf("these parts have no head: %q", slices.Sorted(maps.Keys(parts)))
	}
	return state
}

func (c *drivenCluster) expectModel() {
	c.t.Helper()
	if got, want := c.state(), c.modelState(); got != want {
		c.t.Fatalf("the boards are\n%swant\n%s", got, want)
	}
}

// expectNoMixture checks what a reader relies on at any moment: the serving parts of one board are in one state.
func (c *drivenCluster) expectNoMixture() {
	c.t.Helper()
	seen := map[string]string{}
	for name, key := range c.parts() {
		if config := sets.Config(&key); config.Spread.Phase == rules.Serving {
			id := fmt.Sprint(string(part.Visible([]byte(name))), config.Spread.Layout.ID)
			state := fmt.Sprint(config.Spread.Version, config.Season, config.Rules, config.Spread.Deadline)
			if other, isKnown := seen[id]; isKnown && other != state {
				c.t.Fatalf("parts of %s serve with %s and with %s", id, state, other)
			}
			seen[id] = state
		}
	}
}
