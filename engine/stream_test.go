package engine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/board"
)

// streamWriter draws writes to two streams. Most of its values are so long that a chunk holds only a few.
type streamWriter struct {
	*rand.Rand
	latest int
}

func (w *streamWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *streamWriter) id() string { return strconv.Itoa(max(w.latest-w.IntN(40), 1)) }

func (w *streamWriter) value() string { return strings.Repeat(w.pick("x", "y"), w.IntN(4)*500+1) }

func (w *streamWriter) next() argv {
	key, group, consumer := w.pick("a", "a", "b"), w.pick("g", "h"), w.pick("ada", "bob")
	references := w.pick("KEEPREF", "DELREF", "ACKED")
	switch w.IntN(26) {
	case 0:
		return argv{"XDELEX", key, references, "IDS", "2", w.id(), w.id()}
	case 1:
		return argv{"XTRIM", key, "MAXLEN", w.pick("~", "="), w.pick("20", "40", "60"), references}
	case 2:
		return argv{"XTRIM", key, "MINID", w.pick("~", "="), strconv.Itoa(max(w.latest-w.IntN(400), 0)), references}
	case 3:
		return argv{"XGROUP", "CREATE", key, group, "0", "MKSTREAM"}
	case 4, 5:
		return argv{"XREADGROUP", "GROUP", group, consumer, "CLAIM", w.pick("0", "500"), "COUNT", w.pick("3", "50"), "STREAMS", key, w.pick(">", ">", "0")}
	case 6:
		return argv{"XACKDEL", key, group, references, "IDS", "2", w.id(), w.id()}
	case 7:
		return argv{"XNACK", key, group, "FAIL", "IDS", "2", w.id(), w.id(), "FORCE"}
	case 8:
		return argv{"XCLAIM", key, group, consumer, "0", w.id(), w.id(), "FORCE", "LASTID", w.id()}
	case 9:
		return argv{"XAUTOCLAIM", key, group, consumer, "5", "0", "COUNT", "5"}
	case 10:
		return argv{"XIDMPRECORD", key, consumer, w.pick("1", "2", "3", "4"), w.id()}
	case 11:
		return parseLine(w.pick("COPY a b REPLACE", "RENAME b a", "XGROUP DESTROY a g", "XGROUP DELCONSUMER a h ada", "XGROUP SETID a h 0",
			"XCFGSET a IDMP-MAXSIZE "+w.pick("1", "2")+" IDMP-DURATION 1", "XSETID a "+strconv.Itoa(w.latest)+" ENTRIESADDED 9999"))
	}
	w.latest++
	return argv{"XADD", key, strconv.Itoa(w.latest), w.pick("f", "f", "g"), w.value()}
}

func (w *streamWriter) several(n int) (commands []argv) {
	for range n {
		commands = append(commands, w.next())
	}
	return commands
}

func (c *client) dumpStreams() string {
	reader := connect(c.t, c.engine)
	return fmt.Sprint(reader.pipeline(parseLines("XINFO STREAM a FULL COUNT 0; XINFO STREAM b FULL COUNT 0; MEMORY USAGE a; MEMORY USAGE b")...))
}

func (c *client) expectSameStreams(other *client, when string) {
	c.t.Helper()
	if c.dumpStreams() != other.dumpStreams() || !maps.Equal(c.digest(64), other.digest(1<<20)) {
		c.t.Fatalf("the streams differ %s", when)
	}
	c.checkSize()
}

func TestStreamsSurviveSnapshotsUndoAndReplay(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w := &streamWriter{Rand: rand.New(rand.NewPCG(seed, 0))}
			c, replayed := newLevel2Client(t), newClient(t, board.DefaultLayout())
			write := func(n int) {
				c.time += w.IntN(20)
				c.pipeline(w.several(n)...)
			}
			undo := func() { c.dryRun(c.request(w.several(40)...)) }
			for range 6 {
				write(150)
				replayed.replay(c.log...)
				c.log = nil
				undo()
				c.expectSameStreams(replayed, "after an undo")

				data, err := c.saveWhile(256, func(steps int) error {
					if steps%4 == 0 {
						undo()
					}
					write(3)
					return nil
				})
				if err != nil {
					t.Fatal(err)
				}
				restored := newClient(t, board.DefaultLayout())
				restored.restore(data)
				restored.expectSameStreams(replayed, "in a snapshot that was taken during writes")
				restored.replay(c.log...)
				restored.expectSameStreams(c, "after the same writes to a restored stream")
			}
		})
	}
}

func TestAStreamHoldsWhatAPlainListDoes(t *testing.T) {
	w, c := &streamWriter{Rand: rand.New(rand.NewPCG(1, 0))}, newLevel2Client(t)
	var ids []int
	texts := map[int]string{}
	for range 1500 {
		switch id, _ := strconv.Atoi(w.id()); w.IntN(20) {
		case 0, 1, 2, 3:
			c.call("XDEL", "s", strconv.Itoa(id))
			ids = slices.DeleteFunc(ids, func(other int) bool { return other == id })
		case 4:
			maxLen := w.IntN(150)
			c.call("XTRIM", "s", "MAXLEN", strconv.Itoa(maxLen))
			ids = ids[max(len(ids)-maxLen, 0):]
		default:
			w.latest += 1 + w.IntN(2)
			field, value := w.pick("f", "f", "g"), w.value()
			c.call("XADD", "s", strconv.Itoa(w.latest), field, value)
			ids, texts[w.latest] = append(ids, w.latest), fmt.Sprintf(`["%d-0" ["%s" "%s"]]`, w.latest, field, value)
		}
		first := max(w.latest-w.IntN(200), 0)
		last := first + w.IntN(12)
		var want []string
		for _, id := range ids {
			if first <= id && id <= last {
				want = append(want, texts[id])
			}
		}
		c.expect("XLEN s", strconv.Itoa(len(ids)))
		c.expect(fmt.Sprint("XRANGE s ", first, last), fmt.Sprint(want))
		slices.Reverse(want)
		c.expect(fmt.Sprint("XREVRANGE s ", last, first), fmt.Sprint(want))
	}
}

func TestStreamTimesComeFromTheLog(t *testing.T) {
	c := newLevel2Client(t)
	c.advance(5000)
	c.expect("XADD s * f v", `"5000-0"`)
	c.expect("XADD s IDMP producer token * f v", `"5000-1"`)
	c.runAll("XGROUP CREATE s g 0; XREADGROUP GROUP g ada COUNT 1 STREAMS s >")
	c.advance(5999)
	c.expect("XPENDING s g - + 9", `[["5000-0" "ada" 999 1]]`)
	c.expect("XCLAIM s g bob 1000 5000-0 JUSTID", "[]")
	c.advance(6000)
	c.expect("XREADGROUP GROUP g bob CLAIM 1000 COUNT 1 STREAMS s >", `[["s" [["5000-0" ["f" "v"] 1000 1]]]]`)
	c.advance(6007)
	c.expect("XINFO CONSUMERS s g", `[["name" "ada" "pending" 0 "idle" 1007 "inactive" 1007] ["name" "bob" "pending" 1 "idle" 7 "inactive" 7]]`)
	c.advance(104_999)
	c.expect("XADD s IDMP producer token * f v", `"5000-1"`)
	c.advance(105_000)
	c.expect("XADD s IDMP producer token * f v", `"105000-0"`)
}

func TestTheTokensOfAnImportedStreamMatchTheirMessages(t *testing.T) {
	c := newLevel2Client(t)
	c.advance(5000)
	c.expect("XADD s IDMP producer token 4000-0 f v", `"4000-0"`)
	c.expect("XADD s IDMP producer token 4001-0 f v", `"4001-0"`)
	c.expect("XADD s IDMP producer token * f v", `"4001-0"`)
	// Redis 8.8 stored this token for IDMPAUTO with these fields.
	c.call("XIDMPRECORD", "s", "producer", "\x84\x5d\x09\x93\x5a\xdc\xe8\xc4\x9c\x7b\x23\x95\x50\xde\x2b\xcd", "4000-0")
	c.expect("XADD s IDMPAUTO producer * f v g w", `"4000-0"`)
}

func TestAGroupReadThatWouldPassTheMemoryLimitIsRefused(t *testing.T) {
	c := newLevel2Client(t)
	c.pipeline(slices.Repeat([]argv{parseLine("XADD s * f v")}, 40_000)...)
	c.runAll("XGROUP CREATE s behind 0; XGROUP CREATE s current $")
	c.leaveFreeBytes(1 << 20)
	expectPrefix(t, c.run("XREADGROUP GROUP behind ada STREAMS s >"), "-OOM")
	expectPrefix(t, c.exec(parseLines("XGROUP SETID s current 0; XREADGROUP GROUP current ada STREAMS s >")...), "-EXECABORT")
	c.expect("XREADGROUP GROUP current ada STREAMS s >", "*-1")
	c.expect("XREADGROUP GROUP behind ada COUNT 1 STREAMS s >", `[["s" [["0-1" ["f" "v"]]]]]`)
}
