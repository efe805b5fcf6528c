package engine

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/resp"
)

// interleavingLock runs other work before each step of a long command.
type interleavingLock struct {
	sync.Locker
	between func()
}

func (l *interleavingLock) Lock() {
	if between := l.between; between != nil {
		l.between = nil // The work may take steps of its own.
		between()
		l.between = between
	}
	l.Locker.Lock()
}

// longScenario is an engine on which every command counts as long, with a seeded source of writes.
type longScenario struct {
	*client
	random *rand.Rand
	lock   *interleavingLock
}

const scenarioMembers = 60

func newLongScenario(t *testing.T, seed int) *longScenario {
	s := &longScenario{client: newClient(t, tinyLayout()), random: rand.New(rand.NewPCG(uint64(seed), 0))}
	s.lock = &interleavingLock{Locker: s.engine.stepLock}
	s.engine.stepLock, s.engine.longCost = s.lock, 1
	s.upgrade()
	if seed%3 == 0 {
		s.runAll("LB.FEED ON MAXBYTES 20000")
	}
	s.runAll("LB.CREATE tied TIES FIRST; LB.CREATE capped CAP 45; ZADD small 1 user:1; SET text x; EXPIRE small 1000")
	s.runAll("LB.CREATE week KEEP SUM WINDOW 2 TIES LAST ARCHIVE 1; LB.CREATE cup FIELDS 2 wins DESC time ASC KEEP LATEST")
	for i := range 40 {
		for _, key := range []string{"a", "b", "c", "tied", "capped"} {
			s.run("ZADD " + key + " " + s.score(key) + " " + s.member())
		}
		s.submit()
		if i == 20 {
			s.run("LB.ROTATE week")
		}
		s.runAll(fmt.Sprintf("SADD s %s; SADD t %s; HSET h %s x; SET %s x PX 5", s.member(), s.member(), s.member(), s.member()))
	}
	return s
}

func (s *longScenario) pick(choices ...string) string { return choices[s.random.IntN(len(choices))] }

func (s *longScenario) member() string {
	return fmt.Sprint(s.pick("user:", "user:", "x"), s.random.IntN(scenarioMembers/2))
}

// score gives only the board c scores whose sums depend on their order.
func (s *longScenario) score(key string) string {
	if key == "c" {
		return s.pick("0.1", "0.7", "1e16", "-1e16", "3", "inf", "-inf")
	}
	return fmt.Sprint(s.random.IntN(8))
}

func (s *longScenario) submit() {
	member := s.member()
	s.run(fmt.Sprintf("LB.MSUBMIT 2 week %s %s cup %s %s,%s DATA d%s", member, s.score("week"), member, s.score("cup"), s.score("cup"), s.member()))
}

func (s *longScenario) write() {
	key := s.pick("a", "b", "c", "tied", "capped", "small")
	switch n := s.random.IntN(200); {
	case n < 4:
		s.run(s.pick("LB.BAN ", "LB.UNBAN ", "LB.ERASE ") + s.member())
	case n < 25:
		s.submit()
	case n < 80:
		s.run("ZADD " + key + " " + s.score(key) + " " + s.member())
	case n < 120:
		s.run("ZREM " + key + " " + s.member())
	case n < 130:
		s.run(fmt.Sprintf("ZREMRANGEBYRANK %s %d %d", key, n-120, n-118))
	case n < 140:
		s.run(s.pick("SADD ", "SREM ") + s.pick("s ", "t ") + s.member())
	case n < 160:
		s.run(s.pick("HSET h "+s.member()+" y", "HDEL h "+s.member()))
	case n < 180:
		s.run(fmt.Sprintf(s.pick("SET %s y", "DEL %s", "PERSIST %s", "SET %s z PX 2"), s.member()))
	case n < 185:
		s.advance(s.time + 2)
	case n < 197: // A dry run changes the boards and then undoes that.
		s.dryRun(s.request(argv{"EVAL", "redis.call('zadd', KEYS[1], 9, ARGV[1]); redis.call('zpopmin', KEYS[1], 2); redis.call('del', ARGV[1])", "1", key, s.member()}))
	case n < 199:
		s.run(s.pick("DEL "+key, "RENAME "+key+" a", "DEL h", "LB.ROTATE capped", "FLUSHALL"))
	default:
		s.reinstall()
	}
}

// reinstall replaces the data with its own snapshot, as a follower does that has fallen behind.
func (s *longScenario) reinstall() {
	if s.engine.space.RetainedBytes() > 0 {
		return // A snapshot is running.
	}
	var saved bytes.Buffer
	snapshot := s.engine.Snapshot()
	err := snapshot.Save(&saved)
	snapshot.Close()
	if err == nil {
		err = s.engine.Restore(&saved)
	}
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

func (s *longScenario) writeSome() {
	for range s.random.IntN(3) {
		s.write()
	}
}

func TestLongReadsSeeOneMoment(t *testing.T) {
	reads := parseLines(`ZRANGE a 0 -1 WITHSCORES; ZREVRANGE tied 2 -4 WITHSCORES; ZRANGE b (1 6 BYSCORE LIMIT 2 20; ZRANGE a 6 1 BYSCORE REV
		; ZUNION 4 a b c small WEIGHTS 1 2 0 -1 WITHSCORES; ZINTER 3 a c s WITHSCORES; ZDIFF 3 a b small WITHSCORES; ZINTERCARD 3 a b a
		; ZINTERCARD 2 a b LIMIT 9; SUNION s t; SINTER s t; SDIFF s t; SINTERCARD 2 s t; SMEMBERS s; HGETALL h; HVALS h; KEYS *; KEYS user:*
		; LB.TOP tied 30 OFFSET 3 STYLE DENSE; LB.TOP capped 100 STYLE COMPETITION; LB.PAGE cup 0 20 STYLE DENSE WITHDATA`)
	for seed := range 10 * len(reads) {
		s, read, other := newLongScenario(t, seed), reads[seed%len(reads)], reads[seed/10]
		want := inOrder(read, s.exec(read).items[0]).String() // A transaction keeps the lock.
		steps := 0
		s.lock.between = func() {
			steps++
			s.writeSome()
			if steps == 2 { // This opens a second view, often of the same value.
				s.call(other...)
			}
		}
		got := inOrder(read, s.call(append(argv(nil), read...)...)).String()
		if got != want || steps < 2 {
			t.Fatalf("seed %d: %q took %d steps and gave\n%s\nwant\n%s", seed, read, steps, got, want)
		}
		s.lock.between = nil
		s.checkStructure()
	}
}

var longWrites = parseLines(`ZUNIONSTORE out 4 a b tied small; ZUNIONSTORE a 3 a b s WEIGHTS 1 -2 3 AGGREGATE MAX; ZUNIONSTORE out 3 a b c WEIGHTS 0.1 0.3 1
	; ZINTERSTORE out 3 a b c WEIGHTS 1 1 0 AGGREGATE MIN; ZINTERSTORE b 2 a b; ZDIFFSTORE text 3 a b small; SUNIONSTORE out s t; SINTERSTORE s s t
	; SDIFFSTORE out s t; ZRANGESTORE out a 3 -5; ZRANGESTORE out tied 0 14 REV; ZRANGESTORE b b 2 (6 BYSCORE; COPY tied out; COPY capped a REPLACE
	; COPY s out DB 1; ZREMRANGEBYRANK a 0 15; ZREMRANGEBYSCORE tied 2 5; ZPOPMAX capped 12; ZMPOP 2 none b MIN COUNT 9; LB.LOAD capped tied; LB.LOAD a b
	; LB.ROTATE week; LB.ALTER week WINDOW 1 ORDER ASC; LB.ALTER tied TIES MEMBER; LB.ALTER capped CAP 9; LB.ALTER cup FIELDS 2 wins ASC time ASC
	; COPY cup out; ZRANGESTORE out cup 2 -3`)

func TestPrecomputedWritesEqualTheirReplay(t *testing.T) {
	writes := longWrites
	const rounds = 12
	taken := make([]int, len(writes))
	for seed := range rounds * len(writes) {
		s, write := newLongScenario(t, seed), writes[seed%len(writes)]
		if s.runPrecomputed(write) {
			taken[seed%len(writes)]++
		}
		s.expectEqualToReplay(fmt.Sprintf("seed %d: %q", seed, write))
	}
	for i, n := range taken {
		if n < rounds/3 {
			t.Errorf("%q used its precomputation in only %d of %d rounds", writes[i], n, rounds)
		}
	}
}

// runPrecomputed runs a write as a node does, with other writes before each step and before the entry.
func (s *longScenario) runPrecomputed(write argv) (wasTaken bool) {
	s.lock.between = s.writeSome
	p := s.engine.Precompute(0, s.request(write).Calls[0])
	if p == nil {
		s.t.Fatalf("%q was not precomputed", write)
	}
	if ready := p.Build(); ready {
		p.CatchUp()
	}
	s.lock.between = nil
	s.writeSome()
	s.call(write...)
	return p.Close()
}

func (s *longScenario) expectEqualToReplay(what string) {
	s.lock.between = nil
	s.checkStructure()
	replica := newClient(s.t, tinyLayout())
	replica.replay(s.log...)
	if !maps.Equal(s.digest(64), replica.digest(64)) {
		s.t.Fatalf("%s left\n%sbut its replay left\n%s", what, s.dump(), replica.dump())
	}
}

func TestPrecomputedLoadChangesTheVersionOnlyIfAScoreChanges(t *testing.T) {
	for _, meanwhile := range []string{"ZCARD a", "ZADD source 100 new", "ZADD source 100 new; ZADD a 100 new"} {
		s := newLongScenario(t, 1)
		s.run("COPY a source")
		p := s.engine.Precompute(0, s.request(argv{"LB.LOAD", "a", "source"}).Calls[0])
		p.Build()
		s.runAll(meanwhile)
		s.run("LB.LOAD a source")
		if wasTaken := p.Close(); !wasTaken {
			t.Errorf("the result was not used after %s", meanwhile)
		}
		s.expectEqualToReplay(meanwhile)
	}
}

func TestPrecomputedSumIsDroppedIfTheOrderOfItsInputsMatters(t *testing.T) {
	for scores, wantTaken := range map[[3]string]bool{{"1", "2", "3"}: true, {"1e16", "1", "-1e16"}: false} {
		s := newLongScenario(t, 1)
		s.runAll(fmt.Sprintf("ZADD x %s m; ZADD y %s m 0 n; ZADD z %s m 0 n 0 o", scores[0], scores[1], scores[2]))
		p := s.engine.Precompute(0, s.request(parseLine("ZUNIONSTORE out 3 x y z")).Calls[0])
		p.Build()
		s.runAll("ZADD y 0 o 0 p; ZUNIONSTORE out 3 x y z")
		if wasTaken := p.Close(); wasTaken != wantTaken {
			t.Errorf("with the scores %v, the result was taken: %v", scores, wasTaken)
		}
		s.expectEqualToReplay(fmt.Sprint(scores))
	}
}

func TestSnapshotIgnoresAPrecomputedWrite(t *testing.T) {
	for seed, write := range parseLines("ZREMRANGEBYRANK a 0 15; LB.LOAD a b; ZUNIONSTORE a 2 a b; COPY a b REPLACE") {
		s := newLongScenario(t, seed)
		want := s.dump()
		snapshot := s.engine.Snapshot()
		s.runPrecomputed(write)
		var saved bytes.Buffer
		err := snapshot.Save(&saved)
		snapshot.Close()
		restored := newClient(t, tinyLayout())
		if err == nil {
			err = restored.engine.Restore(&saved)
		}
		if err != nil {
			t.Fatal(err)
		}
		restored.expectDump(want)
	}
}

func TestPrecomputationStaysWithinTheMemoryLimit(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.upgrade()
	c.fill("big", 400_000)
	call := c.request(argv{"COPY", "big", "copy"}).Calls[0]
	sizeBytes := c.engine.SizeBytes()
	c.engine.SetMemoryLimit(2 * sizeBytes)
	if c.engine.Precompute(0, call) != nil {
		t.Fatal("a result that does not fit was started")
	}
	c.engine.SetMemoryLimit(3 * sizeBytes) // The work share holds the copy once, but not twice.
	p := c.engine.Precompute(0, call)
	p.Build()
	c.expect("COPY big copy", "1")
	if wasTaken := p.Close(); !wasTaken || c.engine.memory.reservedBytes.Load() != 0 {
		t.Errorf("taken: %v, with %d bytes still reserved", wasTaken, c.engine.memory.reservedBytes.Load())
	}
}

// recordingStream takes a number of pieces, and then acts as a client that has left.
type recordingStream struct {
	out           *resp.Writer
	received      []byte
	piecesLeft    int
	viewed, whole bool
}

func (r *recordingStream) Viewed(*Call) { r.viewed = true }

func (r *recordingStream) Send(bool) bool {
	r.received = append(r.received, r.out.Buffer...)
	r.out.Rewind(0)
	r.piecesLeft--
	return r.piecesLeft > 0
}

func (r *recordingStream) End(isWhole bool) { r.whole = isWhole }

func TestLongRangeLeavesInPieces(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.fill("big", 50_000)
	read := argv{"ZREVRANGE", "big", "0", "-1", "WITHSCORES"}
	want := c.exec(read).items[0].String()
	stream := func(pieces int) *recordingStream {
		request := c.request(read)
		r := &recordingStream{out: request.Out, piecesLeft: pieces}
		request.Stream = r
		c.engine.Read(request, 0)
		r.received = append(r.received, r.out.Buffer...)
		return r
	}
	all := stream(math.MaxInt)
	if got := decodeReplies(all.received)[0].String(); got != want || !all.viewed || !all.whole || cap(all.out.Buffer) > 2*streamedPieceBytes {
		t.Errorf("got %d bytes through a buffer of %d; viewed: %v, whole: %v", len(all.received), cap(all.out.Buffer), all.viewed, all.whole)
	}
	if cut := stream(1); len(cut.received) > 2*streamedPieceBytes {
		t.Errorf("%d bytes were written for a client that had left", len(cut.received))
	}
}
