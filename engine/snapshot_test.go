package engine

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

var errDiskFull = errors.New("the disk is full")

// pausingWriter lets a test act between the steps of a snapshot, when no lock is held.
type pausingWriter struct {
	data   []byte
	writes int
	pause  func(writes int) error
}

func (w *pausingWriter) Write(data []byte) (int, error) {
	w.writes++
	if err := w.pause(w.writes); err != nil {
		return 0, err
	}
	w.data = append(w.data, data...)
	return len(data), nil
}

func (c *client) saveWhile(stepBytes int, pause func(writes int) error) ([]byte, error) {
	snapshot := c.engine.Snapshot()
	defer snapshot.Close()
	snapshot.stepBytes = stepBytes
	w := &pausingWriter{pause: pause}
	err := snapshot.Save(w)
	return w.data, err
}

func (c *client) save(stepBytes int) []byte {
	c.t.Helper()
	data, err := c.saveWhile(stepBytes, func(int) error { return nil })
	if err != nil {
		c.t.Fatalf("Save: %v", err)
	}
	return data
}

func (c *client) restore(data []byte) {
	c.t.Helper()
	if err := c.engine.Restore(bytes.NewReader(data)); err != nil {
		c.t.Fatalf("Restore: %v", err)
	}
}

func (c *client) expectRestored(data []byte, want string) {
	c.t.Helper()
	c.restore(data)
	c.expectDump(want)
	c.checkSize()
}

// play sends some of the model's pipelines, and leaves the log at its time.
func (c *client) play(m *model, pipelines int) {
	for range pipelines {
		commands, _ := m.pipeline()
		c.time = m.time
		c.pipeline(commands...)
	}
	c.advance(m.time)
}

func TestSnapshotHoldsTheDataAtItsStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, restored, m := newClient(t, drawLayout(t)), newClient(t, drawLayout(t)), drawModel(t)
		if rapid.Bool().Draw(t, "upgraded") {
			c.upgrade()
		}
		c.play(m, 8)
		// Later rounds meet whatever marks and epochs the earlier ones left behind.
		for range 3 {
			stepBytes := rapid.SampledFrom([]int{1, 40, 300}).Draw(t, "stepBytes")
			failAt := rapid.SampledFrom([]int{0, 0, 0, 1, 6, 25}).Draw(t, "failAt")
			want, pipelinesLeft := m.dump(), 12
			data, err := c.saveWhile(stepBytes, func(writes int) error {
				if pipelinesLeft > 0 && m.oneIn(1+40/stepBytes) {
					pipelinesLeft--
					c.dryRun(c.request(newModel(m.random.Uint64(), m.scores).pipelineWithRandomPops()...))
					c.play(m, 1)
				}
				if writes == failAt {
					return errDiskFull
				}
				return nil
			})
			if err == nil {
				restored.expectRestored(data, want)
			} else if !errors.Is(err, errDiskFull) {
				t.Fatalf("Save: %v", err)
			}
			c.expectDump(m.dump())
		}
		restored.db = c.db
		restored.expectRestored(c.save(snapshotStepBytes), m.dump())
		restored.play(m, 3)
		restored.expectDump(m.dump())
	})
}

func TestOnlyLevelTwoSavesNamesAsCodes(t *testing.T) {
	const members, lastName = 300, "player:1299"
	add := argv{"ZADD", "board", "-inf", "ada"}
	for i := range members {
		add = append(add, strconv.Itoa(i/3), "player:"+strconv.Itoa(1000+i))
	}
	for _, upgraded := range []bool{false, true} {
		c, restored := newClient(t, tinyLayout()), newClient(t, &board.Layout{PackedLen: 4, BlockLen: 8, ShardLen: 40})
		if upgraded {
			c.upgrade()
		}
		c.pipeline(add)
		data := c.save(100)
		if bytes.Contains(data, []byte(lastName)) == upgraded {
			t.Errorf("with upgraded=%v, the snapshot is %q", upgraded, data)
		}
		restored.restore(data)
		if got, want := restored.digest(snapshotStepBytes), c.digest(1); !maps.Equal(got, want) {
			t.Errorf("the digest is %v, want %v", got, want)
		}
		var got argv
		_, err := ReadSortedSet(bytes.NewReader(data), 0, []byte("board"), func(member []byte, score float64) {
			got = append(got, strings.ToLower(strconv.FormatFloat(score, 'g', -1, 64)), string(member))
		})
		if err != nil || !slices.Equal(got, add[2:]) {
			t.Errorf("ReadSortedSet gave %v, %v", got, err)
		}
	}
}

// newSmallWorld has a sharded and a packed board, and a second database.
func newSmallWorld(t *testing.T) *client {
	c := newClient(t, tinyLayout())
	c.db = 1
	c.fill("large", 5)
	c.db = 0
	c.fill("large", 14)
	c.run(`ZADD small -inf "" 0.1 b`)
	return c
}

func TestSnapshotOfLargeStringsAndHashesOutlivesChangesAtEveryStep(t *testing.T) {
	const changes = `APPEND text tail; SETRANGE text 4990 middle; SETRANGE text 0 head; SETRANGE text 9000 far;
		HSET hash f1 longer f2 x new 1; HDEL hash f3 f4 f5; SPOP set 3; SADD set new`
	for _, lines := range []string{
		changes,
		"SET text " + strings.Repeat("y", 5000) + "; HINCRBY hash f0 1; PEXPIRE set 5",
		"RENAME text moved; SETRANGE moved 4000 x; MOVE hash 1; COPY set text; SREM set m1",
		changes + "; DEL text hash set",
		"FLUSHALL; SET text new; HSET hash f1 new",
	} {
		restored := newClient(t, tinyLayout())
		for at, reached := 1, true; reached; at += 2 {
			c := newClient(t, tinyLayout())
			c.call("SET", "text", strings.Repeat("0123456789", 500))
			for i := range 60 {
				c.pipeline(argv{"HSET", "hash", "f" + strconv.Itoa(i), "1"}, argv{"SADD", "set", "m" + strconv.Itoa(i)})
			}
			want, after := c.state(), ""
			reached = false
			data, err := c.saveWhile(400, func(writes int) error {
				if writes == at {
					c.dryRun(c.request(parseLines(lines)...))
					c.expectState(want)
					c.runAll(lines)
					reached, after = true, c.state()
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			restored.restore(data)
			restored.expectState(want)
			if reached {
				c.expectState(after)
			}
		}
	}
}

func TestSnapshotOutlivesItsKeysAtEveryStep(t *testing.T) {
	for _, script := range []string{
		"DEL large small",
		"DEL large; ZADD large 1 new",
		"RENAME large small; ZINCRBY small 100 m0; ZREM small m13",
		"RENAME small large; ZADD large 5 c",
		"RENAME large other; RENAME other large; ZPOPMAX large 5",
		"FLUSHALL; ZADD large 1 new",
		"ZINCRBY large 100 m1; FLUSHDB; ZADD small 1 new; FLUSHDB",
		"ZUNIONSTORE large 2 large small WEIGHTS -1 1",
		"ZRANGESTORE small large 0 -1; ZREMRANGEBYRANK large 0 -1",
		"ZREMRANGEBYRANK large 1 -2; ZADD large 7 m7 3 m9",
	} {
		t.Run(script, func(t *testing.T) {
			restored := newClient(t, tinyLayout())
			// A frame is two writes, so every second one follows a new step.
			for at, reached := 1, true; reached; at += 2 {
				c := newSmallWorld(t)
				want, after := c.dump(), ""
				reached = false
				data, err := c.saveWhile(40, func(writes int) error {
					if writes == at {
						for line := range strings.SplitSeq(script, ";") {
							c.run(line)
						}
						reached, after = true, c.dump()
					}
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
				restored.expectRestored(data, want)
				if reached {
					c.expectDump(after)
				}
			}
		})
	}
}

func TestSnapshotClosedUnsavedLeavesNoTrace(t *testing.T) {
	c := newSmallWorld(t)
	first := c.engine.Snapshot()
	c.run("ZADD large 100 m0 50 new")
	first.Close()
	if err := first.Save(io.Discard); err == nil {
		t.Error("a closed snapshot was saved")
	}
	want := c.dump()
	data, err := c.saveWhile(1, func(int) error {
		first.Close() // It must not touch the one that is running.
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	c.expectRestored(data, want)
}

// Close drops the lock between its steps, so a Save on another goroutine can
// take the last step. That Save must fail, because it has written only a part.
func TestSaveFailsWhenClosedMidway(t *testing.T) {
	c := newSmallWorld(t)
	snapshot := c.engine.Snapshot()
	err := snapshot.Save(&pausingWriter{pause: func(int) error {
		snapshot.walk.Cancel() // the first half of Close
		return nil
	}})
	snapshot.Close()
	if !errors.Is(err, keyspace.ErrSnapshotEnded) {
		t.Errorf("Save returned %v", err)
	}
	c.expectRestored(c.save(100), newSmallWorld(t).dump())
}

func TestRestoreInterruptsASave(t *testing.T) {
	other := newClient(t, tinyLayout())
	other.fill("other", 20)
	replacement, want := other.save(100), other.dump()
	for at := 1; at < 20; at++ {
		c := newSmallWorld(t)
		partial, err := c.saveWhile(1, func(writes int) error {
			c.run("ZINCRBY large 20 m" + strconv.Itoa(writes%14))
			if writes == at {
				c.expectRestored(replacement, want)
			}
			return nil
		})
		if !errors.Is(err, keyspace.ErrSnapshotEnded) {
			t.Fatalf("restored at write %d: Save returned %v", at, err)
		}
		if other.engine.Restore(bytes.NewReader(partial)) == nil {
			t.Fatalf("restored at write %d: what was saved passes for a whole snapshot", at)
		}
		other.expectRestored(c.save(100), c.dump())
	}
}

func TestSnapshotKeepsTheLogTime(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.time = 1000
	c.run("DEL k")
	data, err := c.saveWhile(1, func(int) error {
		c.time++
		c.run("DEL k")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	c.expectRestored(data, "")
	if c.engine.space.Time() != 1000 {
		t.Errorf("the time is %d, want 1000", c.engine.space.Time())
	}
}

func TestDamagedSnapshotIsRefused(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.fill("large", 6)
	c.fill("small", 1)
	data := c.save(150)
	expectRefused := func(source io.Reader, damage string, at int) {
		t.Helper()
		if c.engine.Restore(source) == nil {
			t.Fatalf("%s %d was accepted", damage, at)
		}
		if c.engine.Stats().Databases != [Databases]DatabaseStats{} {
			t.Fatalf("%s %d left keys behind", damage, at)
		}
	}
	for bit := range 8 * len(data) {
		expectRefused(bytes.NewReader(flipped(data, bit)), "a flip of bit", bit)
	}
	for n := range data {
		expectRefused(bytes.NewReader(data[:n]), "a cut at byte", n)
		expectRefused(io.MultiReader(bytes.NewReader(data[:n]), iotest.ErrReader(errDiskFull)), "a read error at byte", n)
		expectRefused(io.MultiReader(bytes.NewReader(data), bytes.NewReader(data[:n+1])), "a tail of length", n+1)
	}
}

func TestSnapshotOfANewerFormatIsRefused(t *testing.T) {
	var data bytes.Buffer
	if err := wire.WriteFrame(&data, wire.AppendInt(nil, NewestLevel+1)); err != nil {
		t.Fatal(err)
	}
	if err := CheckSnapshot(bytes.NewReader(data.Bytes())); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the check gave %v, which would count as damage", err)
	}
	if err := newClient(t, tinyLayout()).engine.Restore(&data); err == nil || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("got %v, want an error that names the format", err)
	}
}

// This test is mostly for the race detector.
func TestReadsWritesAndSnapshotsRunTogether(t *testing.T) {
	c, restored, m := newClient(t, tinyLayout()), newClient(t, tinyLayout()), newModel(1, 12)
	reads := []argv{{"ZREVRANK", "a", "m5"}, {"ZUNION", "2", "a", "b"}, {"ZSCAN", "a", "0"}, {"KEYS", "*"}}
	for range 10 {
		want, snapshot := m.dump(), c.engine.Snapshot()
		snapshot.stepBytes = 1
		var data bytes.Buffer
		var err error
		var others sync.WaitGroup
		others.Go(func() {
			defer snapshot.Close()
			err = snapshot.Save(&data)
		})
		for range 2 {
			request := c.request(reads...)
			others.Go(func() {
				for range 50 {
					c.engine.Read(request, 0)
					request.Out.Rewind(0)
				}
			})
		}
		c.play(m, 10)
		others.Wait()
		if err != nil {
			t.Fatal(err)
		}
		restored.expectRestored(data.Bytes(), want)
	}
}

func TestCloseReturnsAllMappedMemory(t *testing.T) {
	before := MappedBytes()
	c := newClient(t, board.DefaultLayout())
	c.fill("large", 100_000)
	if MappedBytes() == before {
		t.Skip("this platform keeps boards on the Go heap")
	}
	c.run("ZUNIONSTORE copy 1 large")
	data := c.save(snapshotStepBytes)
	_, err := c.saveWhile(snapshotStepBytes, func(int) error {
		c.run("ZREMRANGEBYRANK large 1 -1")
		c.run("DEL copy")
		c.run("FLUSHALL")
		return c.engine.Restore(bytes.NewReader(data[:len(data)-1]))
	})
	if err == nil {
		t.Fatal("a snapshot that is cut short was restored")
	}
	c.engine.Close()
	if MappedBytes() != before {
		t.Errorf("%d bytes are still mapped", MappedBytes()-before)
	}
}

func TestWritersCannotStarveASnapshot(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	raise := func(members, by int) {
		add := argv{"ZADD", "b"}
		for i := range members {
			add = append(add, strconv.Itoa(i+by), strconv.Itoa(i))
		}
		c.call(add...)
	}
	raise(20_000, 0)
	steps := func(writers int) (n int) {
		if _, err := c.saveWhile(1000, func(int) error {
			n++
			raise(writers, n)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		return n
	}
	if quiet, busy := steps(1), steps(50); busy > quiet/4 {
		t.Errorf("a snapshot takes %d steps beside few writes, and %d beside many", quiet, busy)
	}
}
