package engine

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/handover"
	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/slot"
)

func movingSlots() slot.Set { return slotsOf([]byte("a")).Union(*slotsOf([]byte("b"))) }

// These commands do to the data of movingSlots what the steps of a handover do.
var (
	stageCommand = control("test.stage", 2, command.Write, func(x *executor, args [][]byte) error {
		x.ctx.Out.OK()
		return x.stageChunk(movingSlots(), args[1])
	})
	dropCommand = control("test.drop", 1, command.Write, func(x *executor, _ [][]byte) error {
		x.ctx.Out.OK()
		x.dropSlots(movingSlots())
		return nil
	})
	// Under sharding a client's ban goes through the home group.
	moderateCommand = control("test.moderate", 3, command.Write, func(x *executor, args [][]byte) error {
		moderate := leaderboard.Ban
		if string(args[1]) == "lb.unban" {
			moderate = leaderboard.Unban
		}
		x.ctx.Out.Flag(moderate(x.ctx.Space, 0, args[2]))
		return nil
	})
	takeOverCommand = control("test.take-over", 3, command.Write, func(x *executor, args [][]byte) error {
		if x.stagedChecksum(movingSlots()) != binary.LittleEndian.Uint64(args[1]) {
			return command.Error("ERR the checksums differ")
		}
		x.ctx.Out.OK()
		x.ctx.Space.RaiseSerial(int(binary.LittleEndian.Uint64(args[2])))
		x.endStaging()
		return nil
	})
)

func (c *client) serveMovingSlots(serves bool) {
	c.changeTable(func(t *handover.Table) {
		slots, owner := movingSlots(), "other"
		if serves {
			owner = t.Group
		}
		for n := range slots.All() {
			t.Claims = t.Claims.Merge(handover.Claims{{First: n, Last: n, Epoch: t.Claims.Of(n).Epoch + 1, Owner: owner}})
		}
		t.Served = t.Owned()
	})
}

func (c *client) expectOK(call Call) {
	c.t.Helper()
	if got := c.sendCall(call).String(); got != "+OK" {
		c.t.Fatalf("%s gave %s", call.Command.Name, got)
	}
}

func newGroup(t failer, layout *board.Layout, serves bool) *client {
	c := newClient(t, layout)
	c.time = 1000
	c.upgrade()
	c.enableSharding()
	c.serveMovingSlots(serves)
	return c
}

func (c *client) startExport(limits chunkLimits) *Export {
	export, err := c.engine.StartExport(movingSlots())
	if err != nil {
		c.t.Fatalf("StartExport: %v", err)
	}
	export.limits = limits
	return export
}

// nextChunk returns nil if the target has everything.
func (c *client) nextChunk(export *Export) []byte {
	c.t.Helper()
	chunk, err := export.Next()
	if err != nil || len(chunk) > export.limits.maxBytes+maxChunkHeaderBytes {
		c.t.Fatalf("Next gave %d bytes and %v", len(chunk), err)
	}
	return chunk
}

func (c *client) sendChunks(export *Export, target *client) (sentBytes int) {
	c.t.Helper()
	for chunk := c.nextChunk(export); chunk != nil; chunk = c.nextChunk(export) {
		sentBytes += len(chunk)
		target.expectOK(stageCommand.call(chunk))
	}
	return sentBytes
}

func (c *client) takeOverCall(export *Export) Call {
	_, serial := c.engine.Counters()
	return takeOverCommand.call(binary.LittleEndian.AppendUint64(nil, export.Checksum()), binary.LittleEndian.AppendUint64(nil, uint64(serial)))
}

// finishMove freezes the slots, sends the rest and hands them over.
func (c *client) finishMove(export *Export, target *client) {
	c.t.Helper()
	c.serveMovingSlots(false)
	c.sendChunks(export, target)
	target.expectOK(c.takeOverCall(export))
	target.serveMovingSlots(true)
	export.Close()
	c.expectOK(dropCommand.call())
}

// values encodes all that each served key holds, apart from its version.
func (c *client) values() map[string]string {
	c.checkStructure()
	c.engine.mu.RLock()
	defer c.engine.mu.RUnlock()
	values := map[string]string{}
	for name := range c.engine.space.All(0) {
		key := c.engine.space.Find(0, name)
		items := []string{string(key.Content().AppendItems(nil))}
		if key.Kind() == hashes.Hash {
			items = nil
			for field, value := range hashes.Dict(&key).All() {
				items = append(items, string(field)+"="+string(value))
			}
			slices.Sort(items)
		}
		values[string(name)] = fmt.Sprintf("kind %d until %d %q %q", key.Kind(), key.Deadline(), key.Content().AppendHeader(nil), items)
	}
	return values
}

func (c *client) expectValues(want map[string]string) {
	c.t.Helper()
	got := c.values()
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got)) {
		if got[name] != want[name] {
			c.t.Fatalf("the key %s is\n%.2000s\nwant\n%.2000s", name, got[name], want[name])
		}
	}
	c.expect("DBSIZE", strconv.Itoa(len(want)))
}

func (c *client) awaitFreed() {
	for c.engine.memory.isFreeing.Load() {
		runtime.Gosched()
	}
}

// follower keeps up with a group from its log and its snapshots.
type follower struct {
	*client
	leader  *client
	applied int
}

func (f *follower) expectSameDigests() {
	f.t.Helper()
	f.replay(f.leader.log[f.applied:]...)
	f.applied = len(f.leader.log)
	if got, want := f.digest(1<<10), f.leader.digest(1<<10); !maps.Equal(got, want) {
		f.t.Fatalf("the follower has the digests\n%v\nwant\n%v", got, want)
	}
}

// moveScenario moves two slots back and forth between two groups, beside a model that never moves them.
type moveScenario struct {
	*movingWriter
	t              *rapid.T
	model          *client
	source, target *follower
	limits         chunkLimits
	export         *Export
}

func (s *moveScenario) write() {
	if s.IntN(6) == 0 {
		time := s.model.time + s.IntN(60)
		if s.IntN(12) == 0 {
			time += 3_600_000
		}
		s.model.advance(time)
		s.source.leader.advance(time)
		s.target.leader.advance(time)
	}
	commands := s.several()
	if got, want := s.source.leader.pipeline(commands...), s.model.pipeline(commands...); fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Fatalf("%.300q\n got %.300v\nwant %.300v", commands, got, want)
	}
}

func (s *moveScenario) startAttempt() {
	s.target.leader.expectOK(dropCommand.call())
	s.export = s.source.leader.startExport(s.limits)
}

func (s *moveScenario) step() {
	source, target := s.source.leader, s.target.leader
	switch kind := s.IntN(400); {
	case kind == 0:
		s.startAttempt()
	case kind == 1:
		s.model.runAll("FLUSHALL")
		source.runAll("FLUSHALL")
		if _, err := s.export.Next(); err == nil {
			s.t.Fatalf("the export went on after a flush")
		}
		s.startAttempt()
	case kind < 6:
		// The staged keys outlast a flush of the target, and one that is rolled back.
		target.runAll("SET {c} 1; SET {d} 1 PX 50")
		request := target.request(argv{"EVAL", "redis.call('flushdb') redis.call('set', '{c}', 2) " + s.pick("", "error('no')"), "0"})
		request.GroupOnly = true
		target.send(request)
		target.expect("EXISTS {c}", "1")
		target.sendCall(CoveringCall(target.request(argv{"FLUSHDB"}).Calls[0]))
	case kind < 26:
		verb, member := s.pick("lb.ban", "lb.ban", "lb.unban"), "m"+s.number(12)
		for _, c := range []*client{s.model, source, target} {
			if got := c.sendCall(moderateCommand.call([]byte(verb), []byte(member))); got.marker != ':' {
				s.t.Fatalf("%s gave %s", verb, got)
			}
		}
	case kind < 130:
		s.write()
	default:
		progress := s.export.Progress()
		if chunk := source.nextChunk(s.export); chunk != nil {
			target.expectOK(stageCommand.call(chunk))
		} else if progress.Walked && progress.LeftBytes > 0 {
			s.t.Fatalf("there is no chunk, but the progress was %+v", progress)
		}
	}
}

// install gives a follower a snapshot, during which its leader goes on.
func (s *moveScenario) install(f *follower, meanwhile func()) {
	f.applied = len(f.leader.log)
	data, err := f.leader.saveWhile(512, func(writes int) error {
		if writes < 40 {
			meanwhile()
		}
		return nil
	})
	if err != nil {
		s.t.Fatalf("Save: %v", err)
	}
	f.restore(data)
}

func (s *moveScenario) move() {
	s.startAttempt()
	for range s.IntN(4) {
		for range s.IntN(60) {
			s.step()
		}
		s.install([]*follower{s.source, s.target}[s.IntN(2)], s.step)
	}
	s.target.leader.expectValues(nil)
	finish := func() {
		if s.export != nil {
			s.source.leader.finishMove(s.export, s.target.leader)
			s.export = nil
		}
	}
	if s.IntN(2) == 0 {
		s.install([]*follower{s.source, s.target}[s.IntN(2)], finish)
	}
	finish()
	s.source, s.target = s.target, s.source
	s.source.leader.expectValues(s.model.values())
	s.target.leader.expectValues(nil)
	s.source.expectSameDigests()
	s.target.expectSameDigests()
}

func TestKeysThatMoveEqualThoseOfAModelThatStays(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &moveScenario{movingWriter: newMovingWriter(rapid.Uint64().Draw(t, "seed")), t: t, model: newGroup(t, board.DefaultLayout(), true)}
		s.limits.fullBytes = rapid.SampledFrom([]int{100, 1000, 20_000}).Draw(t, "fullBytes")
		s.limits.maxBytes, s.limits.maxCost = 2*s.limits.fullBytes, rapid.SampledFrom([]int{6, 40, 1000}).Draw(t, "maxCost")
		for i, f := range []**follower{&s.source, &s.target} {
			*f = &follower{client: newClient(t, drawLayout(t)), leader: newGroup(t, drawLayout(t), i == 0)}
			// A leader may free no key, so that a slot comes back while its old keys are still there.
			(*f).leader.engine.memory.isFreeing.Store(rapid.Bool().Draw(t, "keepsDroppedKeys"))
		}
		for range 40 {
			s.write()
		}
		for range 2 {
			s.move()
		}
	})
}

func TestALargeValueIsNotSentAgainAfterItChanges(t *testing.T) {
	t.Parallel()
	source, target := newGroup(t, board.DefaultLayout(), true), newGroup(t, board.DefaultLayout(), false)
	source.runAll("LB.CREATE {a}board; XGROUP CREATE {a}stream g 0 MKSTREAM; SETRANGE {a}text 100000 x")
	source.fill("{a}board", 5000)
	var writes []argv
	for i := range 5000 {
		n := strconv.Itoa(i)
		writes = append(writes, argv{"HSET", "{a}hash", n, n}, argv{"SADD", "{a}set", n}, argv{"RPUSH", "{a}list", n}, argv{"XADD", "{a}stream", "*", "f", n})
	}
	source.pipeline(writes...)
	export := source.startExport(defaultChunkLimits)
	source.sendChunks(export, target)
	for _, line := range []string{
		"ZINCRBY {a}board 5 m7", "ZREMRANGEBYRANK {a}board 10 1000", "LB.ROTATE {a}board", "RENAME {a}board:season:1 {a}old", "EXPIRE {a}old 100",
		"HDEL {a}hash 7", "SREM {a}set 7", "LSET {a}list 2000 x", "LPOP {a}list", "RENAME {a}list {a}queue", "SETRANGE {a}text 5000 y",
		"XADD {a}stream * f v", "XREADGROUP GROUP g c COUNT 3 STREAMS {a}stream >", "XTRIM {a}stream MAXLEN ~ 4000",
	} {
		source.runAll(line)
		if sentBytes := source.sendChunks(export, target); sentBytes == 0 || sentBytes > 1000 {
			t.Errorf("%s took %d bytes to send", line, sentBytes)
		}
	}
	want := source.values()
	source.finishMove(export, target)
	target.expectValues(want)
}

func TestHiddenKeysNeitherExpireNorResetNorShow(t *testing.T) {
	t.Parallel()
	const later = 10 * 3_600_000
	source, target := newGroup(t, tinyLayout(), true), newGroup(t, tinyLayout(), false)
	source.runAll("SET {a}brief 1 PX 10; LB.CREATE {a}board RESET @hourly; LB.SUBMIT {a}board ada 1")
	export := source.startExport(defaultChunkLimits)
	source.serveMovingSlots(false)
	source.sendChunks(export, target)
	for _, c := range []*client{source, target} {
		c.runAll("SET {c}brief 1 PX 20; SET {c}stays 1")
		c.advance(later)
		if c.engine.HasExpired(2*later) || c.engine.Stats().ExpiredKeys != 1 || c.engine.CountKeysInSlot(slot.Of([]byte("a"))) != 0 {
			t.Errorf("the hidden keys count: %+v", c.engine.Stats())
		}
		c.expect("KEYS *", `["{c}stays"]`)
		c.expect("SCAN 0 COUNT 100", `["0" ["{c}stays"]]`)
		c.expect("RANDOMKEY", `"{c}stays"`)
		covered := c.sendCall(CoveringCall(c.request(argv{"DBSIZE"}).Calls[0])).String()
		if want := fmt.Sprintf("[%q 1]", slot.Range(0, slot.Count-1).Without(movingSlots())); covered != want {
			t.Errorf("the covering DBSIZE gave %s, want %s", covered, want)
		}
		c.sendCall(CoveringCall(c.request(argv{"FLUSHALL"}).Calls[0]))
		c.expect("DBSIZE", "0")
		c.serveMovingSlots(true)
		if !c.engine.HasExpired(later) {
			t.Errorf("the keys are not due once they are served")
		}
		c.advance(later)
		c.expect("EXISTS {a}brief", "0")
		c.expect("ZRANGE {a}board:season:1 0 -1", `["ada"]`)
	}
}

func TestSlotSizesFollowTheKeysAndDroppedMemoryIsReturned(t *testing.T) {
	t.Parallel()
	c := newClient(t, tinyLayout())
	c.upgrade()
	c.runAll("SET {a}early 1 EX 100")
	c.enableSharding()
	c.runAll("SET {c} 1")
	w := newMovingWriter(1)
	for range 200 {
		c.pipeline(w.several()...)
	}
	want := map[int]SlotSize{}
	for _, name := range c.run("KEYS *").texts() {
		key, n := c.engine.space.Find(0, []byte(name)), slot.Of([]byte(name))
		want[n] = SlotSize{n, want[n].Keys + 1, want[n].Bytes + key.SizeBytes()}
	}
	sizes := c.engine.SlotSizes()
	for _, size := range sizes {
		if size != want[size.Slot] || len(c.engine.KeysInSlot(size.Slot, 1000)) != size.Keys || len(c.engine.KeysInSlot(size.Slot, 1)) != 1 {
			t.Errorf("a slot has %+v, want %+v", size, want[size.Slot])
		}
	}
	before := c.engine.SizeBytes()
	c.serveMovingSlots(false)
	c.expectOK(dropCommand.call())
	c.awaitFreed()
	leastFreedBytes := want[slot.Of([]byte("a"))].Bytes
	if freedBytes := before - c.engine.SizeBytes(); len(sizes) != 3 || freedBytes < leastFreedBytes || c.engine.space.UnseenKeys(0) > 0 {
		t.Errorf("%d bytes of %v were freed", freedBytes, sizes)
	}
}

// The loss of a change is simulated by one that the export is not told of.
func TestALostChangeIsNoticed(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{"SET {a}new 1": "checksums differ", "ZADD {a}board 900 m3": "differs from the original"} {
		source, target := newGroup(t, board.DefaultLayout(), true), newGroup(t, board.DefaultLayout(), false)
		source.fill("{a}board", 1000)
		export := source.startExport(defaultChunkLimits)
		source.sendChunks(export, target)
		source.runAll(line)
		source.engine.mu.Lock()
		export.keys.Step(MaxChunkBytes, MaxChunkBytes)
		export.keys.Batch().Take(len(export.keys.Batch().Records))
		source.engine.mu.Unlock()
		source.runAll("ZADD {a}board 1 other")
		got := target.sendCall(stageCommand.call(source.nextChunk(export))).text
		source.nextChunk(export)
		if got += target.sendCall(source.takeOverCall(export)).text; !strings.Contains(got, want) {
			t.Errorf("the loss of %s gave %q", line, got)
		}
	}
}

func TestAChunkThatIsDamagedOrOutOfOrderIsRefused(t *testing.T) {
	t.Parallel()
	source, target := newGroup(t, board.DefaultLayout(), true), newGroup(t, board.DefaultLayout(), false)
	source.fill("{a}board", 1000)
	export := source.startExport(chunkLimits{1000, 2000, 1000})
	first, second := source.nextChunk(export), source.nextChunk(export)
	damaged := slices.Clone(first)
	damaged[len(first)/2]++
	for i, step := range []struct {
		chunk   []byte
		applies bool
	}{{nil, false}, {damaged, false}, {first[:20], false}, {second, false}, {first, true}, {first, false}, {second, true}} {
		if got := target.sendCall(stageCommand.call(slices.Clone(step.chunk))); (got.text == "OK") != step.applies {
			t.Errorf("chunk %d gave %s", i, got)
		}
	}
}

func TestMalformedRecordsLeaveDataThatCanBeSavedAndLoaded(t *testing.T) {
	t.Parallel()
	source, w := newGroup(t, tinyLayout(), true), newMovingWriter(2)
	export := source.startExport(chunkLimits{300, MaxChunkBytes, 20})
	var batches [][]byte
	for hash := uint64(0); len(batches) < 60; {
		source.pipeline(w.several()...)
		if chunk := source.nextChunk(export); chunk != nil {
			var records []byte
			records, hash, _ = decodeChunk(chunk, hash)
			batches = append(batches, records)
		}
	}
	random := rand.New(rand.NewPCG(3, 0))
	target, reloaded := newGroup(t, tinyLayout(), false), newClient(t, tinyLayout())
	for range 150 {
		target.expectOK(dropCommand.call())
		target.log = nil
		hash := uint64(0)
		for _, records := range batches {
			records = slices.Clone(records)
			if random.IntN(6) == 0 {
				records[random.IntN(min(len(records), 1+random.IntN(200)))] = byte(random.IntN(1 + random.IntN(256)))
			}
			if !keyspace.HasWholeRecord(records) {
				continue
			}
			chunk, next := encodeChunk(chunkHeader{}, records, hash)
			if target.sendCall(stageCommand.call(chunk)).text == "OK" {
				hash = next
			}
		}
		reloaded.restore(target.save(1 << 10))
	}
}

func TestStagedKeysCountTowardsTheMemoryLimit(t *testing.T) {
	t.Parallel()
	source, target := newGroup(t, board.DefaultLayout(), true), newGroup(t, board.DefaultLayout(), false)
	source.fill("{a}board", 40_000)
	target.engine.SetMemoryLimit(target.engine.SizeBytes() + 512<<10)
	export := source.startExport(chunkLimits{10_000, 20_000, 1000})
	admitted := 0
	for chunk := source.nextChunk(export); target.engine.AdmitChunk(chunk) == nil; chunk = source.nextChunk(export) {
		target.expectOK(stageCommand.call(chunk))
		admitted++
	}
	if limitBytes := int(target.engine.memory.limitBytes.Load()); admitted < 5 || target.engine.SizeBytes() > limitBytes {
		t.Errorf("%d chunks took the data to %d bytes of %d", admitted, target.engine.SizeBytes(), limitBytes)
	}
}

func TestALongKeysListsTheSlotsOfItsFirstMoment(t *testing.T) {
	t.Parallel()
	c := newGroup(t, tinyLayout(), true)
	var want []string
	for i := range 40 {
		want = append(want, fmt.Sprint("{a}", i), fmt.Sprint("{c}", i))
		c.call("MSET", want[2*i], "1", want[2*i+1], "1")
	}
	c.engine.longCost = 1
	steps := 0
	c.engine.stepLock = &interleavingLock{c.engine.stepLock, func() {
		steps++
		if steps == 2 {
			c.serveMovingSlots(false)
			c.expectOK(dropCommand.call())
			c.awaitFreed()
		}
	}}
	got := c.sendCall(CoveringCall(c.request(argv{"KEYS", "*"}).Calls[0]))
	slices.Sort(want)
	if steps < 2 || got.items[0].text != "0-16383" || !slices.Equal(slices.Sorted(slices.Values(got.items[1].texts())), want) {
		t.Errorf("KEYS took %d steps, and gave %s", steps, got)
	}
}

func TestTimersOfAllServedSlotsComeInOrder(t *testing.T) {
	t.Parallel()
	c := newGroup(t, tinyLayout(), true)
	for i := range 60 {
		c.call("LB.CREATE", fmt.Sprintf("{%c}%d", 'a'+i%6, i), "RESET", fmt.Sprint(1+i*7%11, " * * * *"))
	}
	c.serveMovingSlots(false)
	var times []int
	for _, content := range c.engine.space.Timers(0) {
		times = append(times, content.(keyspace.Timed).Timer())
	}
	skipped := 0
	for range c.engine.space.TimersBy(0, times[len(times)-1], 15) {
		skipped++
	}
	if len(times) != 40 || !slices.IsSorted(times) || skipped != 25 {
		t.Errorf("the timers are %v, and %d follow the first 15", times, skipped)
	}
}

func TestAnExportThatFallsFarBehindEnds(t *testing.T) {
	t.Parallel()
	c := newGroup(t, board.DefaultLayout(), true)
	export := c.startExport(defaultChunkLimits)
	for i := range 70 {
		name := fmt.Sprint("{a}", i, strings.Repeat("x", 1<<20))
		c.pipeline(argv{"SET", name, "1"}, argv{"DEL", name})
		c.log = nil
	}
	if _, err := export.Next(); err == nil || c.engine.memory.keptBytes.Load() != 0 {
		t.Errorf("the export holds %d bytes, and gave %v", c.engine.memory.keptBytes.Load(), err)
	}
}
