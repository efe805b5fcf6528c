package e2e

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A roamingClient sends each command to any port of any node, and outlives the nodes' deaths.
type roamingClient struct {
	*rand.Rand
	t           testing.TB
	ports       []clientPort
	connections map[string]*connection
}

// try returns false if a fault kept the command from giving an answer. Any other error fails the test.
func (c *roamingClient) try(line string, allowed ...string) (r reply, isAnswered bool) {
	port := c.ports[c.IntN(len(c.ports))]
	r, err := c.exchange(port.address, line)
	if err != nil || isErrorAmong(r, port.refusals) || isUnknown(r, nil) {
		time.Sleep(time.Millisecond)
		return r, false
	}
	if r.kind == '-' && !isErrorAmong(r, allowed) {
		c.t.Errorf("%.80s gave %s", line, r)
		return r, false
	}
	return r, true
}

func (c *roamingClient) exchange(address, line string) (r reply, err error) {
	conn := c.connections[address]
	if conn == nil {
		socket, err := net.Dial("tcp", address)
		if err != nil {
			return r, err
		}
		conn = &connection{Conn: socket, reader: bufio.NewReader(socket)}
		c.connections[address] = conn
	}
	_ = conn.SetDeadline(time.Now().Add(waitTimeout))
	if _, err = conn.Write([]byte(line + "\r\n")); err == nil {
		r, err = readReply(conn.reader)
	}
	if err != nil {
		_ = conn.Close()
		delete(c.connections, address)
	}
	return r, err
}

// A busyClient repeats a step, which reports whether it got an answer.
type busyClient struct {
	step    func(*roamingClient) bool
	answers atomic.Int64
}

// checkReadsUnderWrites runs the writers and readers of two boards through moves and a leader's death.
func (f *faultyGroups) checkReadsUnderWrites(round int) {
	asked, parts := f.anyNode(), []int{16, 3, 64}[round%3]
	rising, seasons := newRisingBoard(asked, fmt.Sprint("rising", round), parts), newSeasonalBoard(asked, fmt.Sprint("seasonal", round), parts)
	clients := []*busyClient{
		{step: rising.write}, {step: rising.write}, {step: rising.readRank}, {step: rising.readRank}, {step: rising.readRows},
		{step: seasons.write}, {step: seasons.read}, {step: seasons.read},
	}
	var ports []clientPort
	for _, n := range f.all() {
		ports = append(ports, clientPort{n.address(), shardedRefusals}, clientPort{net.JoinHostPort("127.0.0.1", n.clusterPort), clusterRefusals})
	}
	ctx, stop := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, busy := range clients {
		c := &roamingClient{Rand: rand.New(rand.NewPCG(f.random.Uint64(), 0)), t: f.t, ports: ports, connections: map[string]*connection{}}
		running.Go(func() {
			for ctx.Err() == nil && !f.t.Failed() {
				busy.answers.Add(int64(oneIf(busy.step(c))))
			}
			for _, conn := range c.connections {
				_ = conn.Close()
			}
		})
	}
	awaitAnswers := func() {
		for _, busy := range clients {
			enough := busy.answers.Load() + int64(6+100*oneIf(*spreadRounds > 0))
			eventually(f.t, "every client gets answers", func() bool { return busy.answers.Load() >= enough || f.t.Failed() })
		}
	}
	for i := range 3 {
		eventually(f.t, "a move starts", f.startSomeMove)
		if i == 1 {
			f.killLeader(f.groups[round%len(f.groups)], awaitAnswers)
		}
		awaitAnswers()
	}
	stop()
	running.Wait()
	f.t.Logf("%d of %d ranks under writes had only one right value; %d seasons", rising.exactRanks.Load(), rising.ranks.Load(), seasons.filled.Load())
	if rising.exactRanks.Load() == 0 {
		f.t.Error("the bounds were never tight")
	}
	// No acknowledged write is lost.
	if err := rising.checkRows(0, risingMembers, f.anyNode().insist("LB.TOP "+rising.key+" 100000"), rising.bounds(), rising.bounds()); err != nil {
		f.t.Fatal(err)
	}
}

// risingMembers is enough that a deep page of a few parts needs samples.
const risingMembers = 3000

// A risingBoard has fixed members whose scores only rise. So during a read each score lies between what had been
// acknowledged before it, and what had been sent by its end.
type risingBoard struct {
	key               string
	mu                sync.Mutex
	scores            scoreBounds
	ranks, exactRanks atomic.Int64
}

type scoreBounds struct{ acknowledged, sent []int }

func newRisingBoard(n *node, key string, parts int) *risingBoard {
	b := &risingBoard{key: key}
	for i := range risingMembers {
		b.scores.sent = append(b.scores.sent, i*i%97)
	}
	b.scores.acknowledged = slices.Clone(b.scores.sent)
	n.insistOn(fmt.Sprint("LB.CREATE ", key, " PARTS ", parts), "+OK")
	n.insist(addRowsLine(key, risingMembers, func(i int) int { return b.scores.sent[i] }))
	return b
}

func (b *risingBoard) bounds() scoreBounds {
	b.mu.Lock()
	defer b.mu.Unlock()
	return scoreBounds{slices.Clone(b.scores.acknowledged), slices.Clone(b.scores.sent)}
}

// member favours a few members, so that a member often moves between the rounds of its own rank.
func (b *risingBoard) member(c *roamingClient) int { return c.IntN([]int{3, risingMembers}[c.IntN(2)]) }

func (b *risingBoard) write(c *roamingClient) bool {
	id := b.member(c)
	b.mu.Lock()
	b.scores.sent[id] += 1 + c.IntN(3)
	score := b.scores.sent[id]
	b.mu.Unlock()
	line := []string{"ZADD %s GT %[3]d m%04[2]d", "LB.SUBMIT %s m%04d %d NORANK", "LB.SUBMIT %s m%04d %d"}[c.IntN(3)]
	_, isAnswered := c.try(fmt.Sprintf(line, b.key, id, score))
	if isAnswered {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.scores.acknowledged[id] = max(b.scores.acknowledged[id], score)
	}
	return isAnswered
}

// countAhead counts the other members that rank better than a member with that score.
func countAhead(scores []int, id, score int) (n int) {
	for other, theirs := range scores {
		n += oneIf(other != id && cmp.Or(theirs-score, other-id) > 0)
	}
	return n
}

func (b *risingBoard) checkRank(id, score, ahead int, before, after scoreBounds) error {
	if low, high := before.acknowledged[id], after.sent[id]; score < low || score > high {
		return fmt.Errorf("m%04d has the score %d, want %d to %d", id, score, low, high)
	}
	least, most := countAhead(before.acknowledged, id, score), countAhead(after.sent, id, score)
	if ahead < least || ahead > most {
		return fmt.Errorf("%d members are ahead of m%04d with the score %d, want %d to %d", ahead, id, score, least, most)
	}
	b.ranks.Add(1)
	b.exactRanks.Add(int64(oneIf(least == most)))
	return nil
}

func (b *risingBoard) readRank(c *roamingClient) bool {
	id, before, command := b.member(c), b.bounds(), []string{"ZREVRANK", "ZRANK"}[c.IntN(2)]
	line := fmt.Sprintf("%s %s m%04d WITHSCORE", command, b.key, id)
	r, isAnswered := c.try(line)
	if !isAnswered {
		return false
	}
	if len(r.items) != 2 {
		c.t.Errorf("%s gave %s", line, r)
		return false
	}
	ahead := r.items[0].integer()
	if command == "ZRANK" {
		ahead = risingMembers - 1 - ahead
	}
	if err := b.checkRank(id, r.items[1].integer(), ahead, before, b.bounds()); err != nil {
		c.t.Errorf("%s: %v", line, err)
	}
	return true
}

func (b *risingBoard) readRows(c *roamingClient) bool {
	const count = 21
	id, before, offset := b.member(c), b.bounds(), c.IntN(risingMembers-count)>>(12*c.IntN(2))
	line, isAround := fmt.Sprint("LB.TOP ", b.key, " ", count, " OFFSET ", offset), c.IntN(3) == 0
	if isAround {
		line = fmt.Sprintf("LB.AROUND %s m%04d %d", b.key, id, count/2)
	}
	r, isAnswered := c.try(line)
	if !isAnswered {
		return false
	}
	if isAround && len(r.items) > 0 {
		offset = r.items[0].items[0].integer() - 1
	}
	err := b.checkRows(offset, count, r, before, b.bounds())
	if isAround && !strings.Contains(r.String(), fmt.Sprintf(" m%04d ", id)) {
		err = fmt.Errorf("m%04d is missing", id)
	}
	if err != nil {
		c.t.Errorf("%s: %v, in %s", line, err, r)
	}
	return true
}

func (b *risingBoard) checkRows(offset, count int, rows reply, before, after scoreBounds) error {
	if len(rows.items) != count {
		return fmt.Errorf("there are %d rows, want %d", len(rows.items), count)
	}
	seen, lastID, lastScore := map[int]bool{}, 0, 0
	for i, row := range rows.items {
		rank, id, score := row.items[0].integer(), -1, row.items[2].integer()
		if _, err := fmt.Sscanf(row.items[1].text, "m%d", &id); err != nil || seen[id] {
			return fmt.Errorf("%s is unknown, or is there twice", row.items[1])
		}
		if rank != offset+i+1 || i > 0 && cmp.Or(lastScore-score, lastID-id) < 0 {
			return fmt.Errorf("%s is out of order", row)
		}
		if err := b.checkRank(id, score, rank-1, before, after); err != nil {
			return err
		}
		seen[id], lastID, lastScore = true, id, score
	}
	return nil
}

const seasonalMembers = 80

// A seasonalBoard gives all members the season's number as their score, and then ends the season. A read that mixed
// two seasons would see two scores, or only some of the rows of a season that was full before the read began.
type seasonalBoard struct {
	key string
	// filled is the latest season that has had all its rows.
	filled atomic.Int64
	isFull bool
}

func newSeasonalBoard(n *node, key string, parts int) *seasonalBoard {
	n.insistOn(fmt.Sprint("LB.CREATE ", key, " ARCHIVE 1 PARTS ", parts), "+OK")
	return &seasonalBoard{key: key}
}

func (b *seasonalBoard) write(c *roamingClient) (isAnswered bool) {
	season := int(b.filled.Load())
	if b.isFull {
		_, isAnswered = c.try(fmt.Sprint("LB.ROTATE ", b.key, " IFSEASON ", season), "WRONGSEASON")
	} else {
		_, isAnswered = c.try(addRowsLine(b.key, seasonalMembers, func(int) int { return season + 1 }))
		b.filled.Add(int64(oneIf(isAnswered)))
	}
	b.isFull = b.isFull != isAnswered
	return isAnswered
}

func (b *seasonalBoard) read(c *roamingClient) bool {
	full, id := int(b.filled.Load()), c.IntN(seasonalMembers)
	checks := []struct {
		line    string
		isRight func(reply) bool
	}{
		{fmt.Sprint("ZCOUNT ", b.key, " -inf ", full), func(r reply) bool { return r.integer() == 0 || r.integer() == seasonalMembers }},
		{fmt.Sprintf("ZRANK %s m%04d WITHSCORE", b.key, id), func(r reply) bool {
			return len(r.items) == 0 || r.items[1].integer() > full || r.items[1].integer() == full && r.items[0].integer() == id
		}},
		{fmt.Sprint("LB.TOP ", b.key, " 1000 OFFSET ", id), func(r reply) bool {
			if len(r.items) == 0 {
				return true
			}
			best, worst := r.items[0].items[2].integer(), r.items[len(r.items)-1].items[2].integer()
			return best == worst && (best > full || best == full && len(r.items) == seasonalMembers-id)
		}},
	}
	check := checks[c.IntN(len(checks))]
	r, isAnswered := c.try(check.line)
	if isAnswered && !check.isRight(r) {
		c.t.Errorf("after season %d was full, %s gave %s", full, check.line, r)
	}
	return isAnswered
}
