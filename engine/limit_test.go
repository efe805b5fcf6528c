package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestLongReplyIsReplacedByAnError(t *testing.T) {
	inEachForm(t, func(t *testing.T, c *client) {
		c.fill("k", 100)
		long := strings.Repeat("x", 400)
		c.call("ZADD", long, "1", long)
		c.limitBytes = 300
		for _, c.resp3 = range []bool{false, true} {
			for _, line := range []string{
				"ZRANGE k 0 -1", "ZRANGE k 0 29 WITHSCORES", "ZRANGE " + long + " 0 0", "ZUNION 1 k",
				"ZMSCORE k" + strings.Repeat(" m10", 100), "ZMSCORE k" + strings.Repeat(" absent", 200),
				"ZRANDMEMBER k -1000", "ZRANDMEMBER k -9223372036854775807", "ZSCAN k 0 COUNT 1000",
				"KEYS *", "SCAN 0", "ECHO " + long,
			} {
				got := c.pipeline(argv{"ZCARD", "k"}, parseLine(line), argv{"ZRANGE", "k", "0", "0"})
				if want := "[100 -" + string(errReplyTooLarge) + ` ["m0"]]`; fmt.Sprint(got) != want {
					t.Errorf("%.40s, RESP3 %t: got %.200s", line, c.resp3, fmt.Sprint(got))
				}
			}
		}
	})
}

// Replay has no client, so a write cannot depend on what its client can take.
func TestWriteWithALongReplyIsAppliedAndSaysSo(t *testing.T) {
	inEachForm(t, func(_ *testing.T, c *client) {
		c.fill("k", 100)
		c.limitBytes = 100
		c.expect("ZPOPMIN k 40", "-"+string(errWriteReplyTooLarge))
		c.expect("ZMPOP 1 k MAX COUNT 59", "-"+string(errWriteReplyTooLarge))
		c.expect("ZRANGE k 0 -1", `["m40"]`)
	})
}

func TestReadStopsOnceThereIsEnoughToSend(t *testing.T) {
	c := newClient(t, tinyLayout())
	request := c.request(slices.Repeat([]argv{{"ECHO", strings.Repeat("x", 40<<10)}}, 5)...)
	if answered := c.engine.Read(request, 0); answered != 2 || len(decodeReplies(request.Out.Buffer)) != 2 {
		t.Errorf("%d calls were answered, want 2", answered)
	}
}

func TestRepeatingALargeInputIsRefused(t *testing.T) {
	const members, repeats = 1 << 12, 1<<12 + 1
	c := newClient(t, tinyLayout())
	c.fill("k", members)
	c.expect("ZUNIONSTORE out "+strconv.Itoa(repeats)+strings.Repeat(" k", repeats),
		"-ERR large input keys are repeated more than 16 times")
	c.call("ZADD", "long", "1", strings.Repeat("x", 1<<20))
	c.expect("ZUNIONSTORE out 2000"+strings.Repeat(" long", 2000), "-ERR large input keys are repeated more than 16 times")
	c.expect("EXISTS out", "0")
}

func TestRepeatsOfACompactInputCountOnce(t *testing.T) {
	const longRepeats, smallRepeats = 1025, 150_000
	c := newClient(t, tinyLayout())
	c.fill("a", 4)
	c.fill("b", 4)
	c.call("ZADD", "long", "1", strings.Repeat("x", 1<<20))
	args := slices.Concat(argv{"ZINTERSTORE", "out", strconv.Itoa(longRepeats + 2*smallRepeats)},
		slices.Repeat(argv{"long"}, longRepeats), slices.Repeat(argv{"a", "b"}, smallRepeats))
	if got := c.call(args...); got.marker != '-' {
		t.Errorf("got %s, want a refusal", got)
	}
}

func TestSpanEndsBeforeASlowReadAndAfterMuchCopying(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.call("ZADD", "long", "1", strings.Repeat("x", 2<<20))
	for pipeline, want := range map[string][2]int{
		"ZCARD a; KEYS *":                                   {2, 2},
		"KEYS *; DEL a; ZCARD a; DEL a; ZCARD a":            {1, 4},
		"DEL a; ZCARD a; ZRANGE a 0 -1; DEL a":              {0, 1},
		"ZUNIONSTORE a 1 b; ZUNIONSTORE a 1 long; DEL a":    {0, 2},
		strings.Repeat("ZUNIONSTORE a 1 b; ", 20) + "DEL a": {0, 16},
	} {
		var commands []argv
		for line := range strings.SplitSeq(pipeline, ";") {
			commands = append(commands, parseLine(line))
		}
		if span := c.engine.NextSpan(c.request(commands...)); [2]int{span.From, span.To} != want {
			t.Errorf("%s: got %+v, want %v", pipeline, span, want)
		}
	}
}
