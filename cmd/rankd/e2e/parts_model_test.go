package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// modelledCommands must each have given an answer that is no error, on a spread board.
var modelledCommands = strings.Fields(`ZADD ZINCRBY ZREM ZSCORE ZMSCORE ZCARD ZCOUNT ZRANK ZREVRANK ZRANGE ZREVRANGE ZRANGEBYSCORE
	ZREVRANGEBYSCORE ZSCAN DEL KEYS LB.SUBMIT LB.SETDATA LB.RANK LB.TOP LB.AROUND LB.AMONG LB.CUTOFF LB.PAGE LB.INFO LB.ROTATE LB.BAN LB.UNBAN`)

// A modelRun sends the same commands to a spread board, and to an ordinary board of the same name on another server.
type modelRun struct {
	*faultyGroups
	model *node
	// compared counts the equal answers by command, by kind of port, and under "moves" the moves that began.
	compared map[string]int

	// The rest is for one board.
	stream      *boardStream
	parts       int
	isSpread    bool
	protocol    int
	connections map[string]*connection
	history     []string
	// isLost says that a write had an unknown outcome, so the model may differ from now on.
	isLost bool
}

func (f *faultyGroups) compareWithOrdinaryBoards() {
	// The model has sharding too, so that its archives have the same names.
	r := &modelRun{faultyGroups: f, model: startShards(f.t, 1, 1).all()[0], compared: map[string]int{}}
	kinds, pipelines := boardKinds[:6], 40
	if *spreadRounds > 0 {
		kinds, pipelines = slices.Repeat(boardKinds, *spreadRounds), 200
	}
	for i, kind := range kinds {
		r.stream = &boardStream{Rand: rand.New(rand.NewPCG(*faultSeed, uint64(i))), boardKind: kind, key: fmt.Sprint("board", i, "x")}
		r.parts, r.protocol = []int{2, 3, 7, 16, 16, 100}[r.stream.IntN(6)], 2+r.stream.IntN(2)
		r.isSpread, r.isLost, r.history, r.connections = false, false, nil, map[string]*connection{}
		r.playBoard(pipelines, i%2 == 1, *spreadRounds > 0 || i%3 == 1)
		r.compared["lost boards"] += oneIf(r.isLost)
		for _, c := range r.connections {
			_ = c.Close()
		}
	}
	f.t.Log("compared", r.compared)
	for _, name := range append([]string{"ordinary port", "cluster port", "moves"}, modelledCommands...) {
		if r.compared[name] == 0 {
			f.t.Errorf("the stream has not covered %s", name)
		}
	}
}

// playBoard goes through a board's life: it is spread, at once or with rows, has three seasons, and is deleted and made again.
func (r *modelRun) playBoard(pipelines int, startsOrdinary, losesALeader bool) {
	s := r.stream
	create, withParts := "LB.CREATE "+s.key+" "+s.rules, fmt.Sprint(" PARTS ", r.parts)
	playSome := func() {
		for range pipelines / 5 {
			if s.IntN(6) == 0 {
				r.compared["moves"] += oneIf(r.startSomeMove())
			}
			r.play(s.pipeline()...)
		}
	}
	if startsOrdinary {
		r.playSurely(create, "")
		r.fill()
		playSome()
		r.playSurely("LB.ALTER "+s.key+" ARCHIVE 2", withParts)
	} else {
		r.playSurely(create, withParts)
		r.fill()
	}
	r.isSpread = true
	for season := range 3 {
		playSome()
		if season == 1 && losesALeader {
			r.loseLeader()
		}
		r.compareAllRows()
		// Commands follow the rotation in its pipeline, so that they must wait for it.
		r.play(slices.Concat(s.pipeline(), []string{"LB.ROTATE " + s.key}, s.pipeline())...)
		if season < 2 {
			r.fill()
		}
	}
	playSome()
	r.compareAllRows()
	r.playSurely("DEL "+s.key, "")
	r.play(s.read(), s.read(), s.read())
	r.playSurely(create, withParts)
	playSome()
	r.compareAllRows()
	for _, key := range append(s.archives, s.key) {
		r.playSurely("DEL "+key, "")
	}
	r.playSurely("KEYS *"+s.key+"*", "")
}

func (r *modelRun) fill() {
	for lines := range slices.Chunk(r.stream.fill(), 500) {
		r.play(lines...)
	}
}

// loseLeader sends only reads until the groups are back, since a write of unknown outcome would end the comparison.
func (r *modelRun) loseLeader() {
	group := r.groups[r.compared["lost leaders"]%len(r.groups)]
	r.compared["lost leaders"]++
	r.killLeader(group, func() {
		r.play(r.stream.read(), r.stream.read(), r.stream.read())
		r.compareAllRows()
	})
	for _, n := range r.all() {
		n.insist("DBSIZE")
	}
}

// connectionTo makes a new connection after a node has started again.
func (r *modelRun) connectionTo(n *node, isClusterPort bool) *connection {
	name := fmt.Sprint(n.cmd.Process.Pid, isClusterPort)
	if r.connections[name] == nil {
		connect := n.connect
		if isClusterPort {
			connect = n.connectCluster
		}
		r.connections[name] = connect()
		r.connections[name].do(fmt.Sprint("HELLO ", r.protocol))
	}
	return r.connections[name]
}

func (c *connection) doAll(lines []string) (replies []reply) {
	c.t.Helper()
	c.pipeline(lines...)
	for range lines {
		replies = append(replies, c.receive())
	}
	return replies
}

// play sends a pipeline to any port of any node. The model gets only the commands that were not refused there, so
// a refused command that has had an effect shows later.
func (r *modelRun) play(lines ...string) {
	r.t.Helper()
	if r.isLost {
		return
	}
	n, isClusterPort := r.anyNode(), r.random.IntN(3) == 0
	port := map[bool]string{false: "ordinary port", true: "cluster port"}[isClusterPort]
	r.history = append(r.history, fmt.Sprintf("(a pipeline to the %s of %s)", port, n.name))
	var ran []string
	var got []reply
	for i, answer := range r.connectionTo(n, isClusterPort).doAll(lines) {
		if !mayPass(answer) || !isClusterPort && isErrorAmong(answer, []string{"MOVED"}) {
			ran, got = append(ran, lines[i]), append(got, answer)
			continue
		}
		r.history = append(r.history, fmt.Sprintf("(not for the model) %.200s => %s", lines[i], answer))
		if r.giveUpAfter(lines[i], answer) {
			return
		}
	}
	for i, want := range r.connectionTo(r.model, false).doAll(ran) {
		r.expectEqual(ran[i], got[i], want)
		r.compared[port] += oneIf(r.isSpread)
	}
}

// giveUpAfter reports whether a reply leaves the board's state unknown.
func (r *modelRun) giveUpAfter(line string, answer reply) bool {
	name := strings.Fields(line)[0]
	if isUnknown(answer, nil) && !strings.Contains(r.model.ask("COMMAND INFO "+name), "+readonly") {
		r.t.Logf("%s is given up, since %.80s gave %s", r.stream.key, line, answer)
		r.isLost = true
	}
	return r.isLost
}

// playSurely repeats a command until it runs. Only the spread board gets the suffix.
func (r *modelRun) playSurely(line, suffix string) {
	r.t.Helper()
	if got := r.askSurely(line + suffix); !r.isLost {
		r.expectEqual(line, got, r.connectionTo(r.model, false).do(line))
	}
}

func (r *modelRun) askSurely(line string) (got reply) {
	r.t.Helper()
	defer func() {
		if !r.isLost && mayPass(got) {
			r.t.Logf("the last reply was %s", got)
		}
	}()
	eventually(r.t, line+" runs", func() bool {
		if !r.isLost {
			got = r.connectionTo(r.anyNode(), false).do(line)
		}
		return r.isLost || !mayPass(got) || r.giveUpAfter(line, got)
	})
	return got
}

func (r *modelRun) expectEqual(line string, got, want reply) {
	r.t.Helper()
	name := strings.Fields(line)[0]
	switch name {
	case "LB.INFO":
		got, want = withoutSizes(got), withoutSizes(want)
	case "KEYS":
		got, want = sorted(got, 1), sorted(want, 1)
	case "ZADD":
		// Bans are checked before a call is split, so they come first among several reasons to refuse it.
		if isErrorAmong(got, []string{"BANNED"}) && (isErrorAmong(want, []string{"SEALED"}) || strings.Contains(want.text, "FIELDS")) {
			got = want
		}
	case "LB.ROTATE":
		if want.kind == '$' && want.items == nil {
			r.stream.archives = append(r.stream.archives, want.text)
		}
	}
	if !isSameReply(got, want) {
		r.t.Fatalf("seed %d, %d parts, %s, RESP%d: after\n%s\n%.300s\n spread: %.2000s\nordinary: %.2000s", *faultSeed, r.parts, r.stream.rules, r.protocol,
			strings.Join(r.history[max(0, len(r.history)-40):], "\n"), line, got, want)
	}
	r.history = append(r.history, fmt.Sprintf("%.200s => %.120s", line, want))
	r.compared[name] += oneIf(r.isSpread && want.kind != '-')
}

func isSameReply(a, b reply) bool {
	return a.kind == b.kind && a.text == b.text && (a.items == nil) == (b.items == nil) && slices.EqualFunc(a.items, b.items, isSameReply)
}

// withoutSizes leaves out the entries of LB.INFO that depend on how a board is stored.
func withoutSizes(info reply) reply {
	if len(info.items) == 0 {
		return info
	}
	kept := reply{kind: info.kind}
	for pair := range slices.Chunk(info.items, 2) {
		if !slices.Contains([]string{"memory", "shards", "parts"}, pair[0].text) {
			kept.items = append(kept.items, pair...)
		}
	}
	return kept
}

func (r *modelRun) compareAllRows() {
	r.t.Helper()
	s := r.stream
	for _, key := range append(slices.Clone(s.archives), s.key) {
		r.playSurely("LB.TOP "+key+" 100000 STYLE DENSE WITHDATA", "")
		r.playSurely("LB.INFO "+key, "")
	}
	r.playSurely("KEYS *"+s.key+"*", "")
	r.comparePages(s.target(3), fmt.Sprint(1+s.members/(1+s.IntN(8)), s.rowOptions(false)))
	r.compareScans(s.target(3), fmt.Sprint("COUNT ", 1+s.members/3, s.maybe("MATCH *1*")))
}

// comparePages gives each board its own cursors, because they hold the numbers that order ties.
func (r *modelRun) comparePages(key, options string) {
	r.t.Helper()
	for ours, models := "0", "0"; ; {
		line := "LB.PAGE " + key + " " + ours + " " + options
		got, want := r.askSurely(line), r.connectionTo(r.model, false).do("LB.PAGE "+key+" "+models+" "+options)
		if r.isLost {
			return
		}
		if len(got.items) == 2 && (got.items[0].text == "0") == (want.items[0].text == "0") {
			ours, models = got.items[0].text, want.items[0].text
			got.items[0] = want.items[0]
		}
		r.expectEqual(line, got, want)
		if models == "0" {
			return
		}
	}
}

// compareScans stays on one node, since a scan starts again when another copy of a key answers.
func (r *modelRun) compareScans(key, options string) {
	r.t.Helper()
	scan := func(n *node) (rows reply) {
		scores := map[string]string{}
		cursor := "0"
		eventually(r.t, "a ZSCAN ends", func() bool {
			page := r.connectionTo(n, false).do("ZSCAN " + key + " " + cursor + " " + options)
			if mayPass(page) {
				return false
			} else if len(page.items) != 2 {
				r.t.Fatalf("ZSCAN of %s from %s gave %s", key, cursor, page)
			}
			maps.Copy(scores, fieldsOf(page.items[1]))
			cursor = page.items[0].text
			return cursor == "0"
		})
		return reply{kind: '+', text: fmt.Sprint(scores)}
	}
	if !r.isLost {
		r.expectEqual("ZSCAN "+key+" "+options, scan(r.anyNode()), scan(r.model))
	}
}
