package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const endOfEvents = "__end__"

func (p *process) connectToEvents(protocol string) *connection {
	c := p.connect()
	c.do("HELLO " + protocol)
	c.do("PSUBSCRIBE __*")
	return c
}

// takeEvents returns the channel and the message of each event up to one that is published on endOfEvents.
func (c *connection) takeEvents() (events []string) {
	c.t.Helper()
	for r := c.receive(); r.items[2].text != endOfEvents; r = c.receive() {
		events = append(events, string(r.kind)+r.items[2].text+" "+r.items[3].text)
	}
	return events
}

// eventPair is a serverPair that also compares the keyspace notifications.
type eventPair struct {
	*serverPair
	ourEvents, redisEvents *connection
	compared               int
}

func newEventPair(t *testing.T, ours, redis *process, protocol, letters string) *eventPair {
	w := &eventPair{serverPair: newServerPair(t, ours, redis, protocol), ourEvents: ours.connectToEvents(protocol), redisEvents: redis.connectToEvents(protocol)}
	w.run([]string{"CONFIG", "SET", "notify-keyspace-events", letters})
	return w
}

func (w *eventPair) runAndCompareEvents(commands ...[]string) {
	w.t.Helper()
	w.run(append(commands, []string{"PUBLISH", endOfEvents, ""})...)
	got, want := w.ourEvents.takeEvents(), w.redisEvents.takeEvents()
	w.compared += len(want)
	if !slices.Equal(got, want) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		w.t.Fatalf("after %.60q and %d equal events\nrankd: %.90q\nRedis: %.90q", commands, same, got[same:min(len(got), same+6)], want[same:min(len(want), same+6)])
	}
}

func splitCommands(lines string) (commands [][]string) {
	for line := range strings.SplitSeq(lines, ";") {
		commands = append(commands, strings.Fields(line))
	}
	return commands
}

func TestKeyspaceEventsGetRedisReplies(t *testing.T) {
	t.Parallel()
	ours, redis := start(t, t.TempDir()), startRedis(t)
	for seed := range max(2, *streamSeeds/3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w, s := newEventPair(t, ours, redis, strconv.Itoa(2+seed%2), "KEAnocSTIV"), newStream(uint64(1000+seed), false)
			for range 150 {
				var commands [][]string
				for range 1 + s.IntN(40) {
					commands = append(commands, s.next()...)
				}
				w.runAndCompareEvents(commands...)
			}
			if w.compared < 1000 {
				t.Errorf("the stream raised only %d events", w.compared)
			}
		})
	}
	t.Run("classes", func(t *testing.T) {
		w := newEventPair(t, ours, redis, "2", "")
		commands := splitCommands("FLUSHALL; SET a 1 EX 1000; SET a 2; SADD s x; ZADD z 1 x; HSET h f 1 g 2; HDEL h f no g; RENAME s z; SET z 1; SET a 1 PXAT 1; " +
			"SET no 1 PXAT 1; INCREX no PXAT 1; INCREX z PXAT 1; GET no; MGET no no; EXISTS no; TTL no; ZCARD no; GETDEL no; GETEX no; COPY no a; " +
			"SUNIONSTORE a no; ZUNIONSTORE a 1 no; ZRANGESTORE a no 0 -1; GETSET b 1; MOVE b 1; SWAPDB 0 1; DEL b no")
		commands = append(commands, []string{"HSET", "line\nbreak|bar", "", "1", "a,b", "2"})
		for _, letters := range strings.Fields("Egx KEA A KE K$ Es Ez Eh En Eo Ec Em hS hT hI hV gS AKEmnocSTIV VITSmEKconadtexzhsl$g g$lshzxetdn ? Ké") {
			w.run([]string{"CONFIG", "SET", "notify-keyspace-events", letters}, []string{"CONFIG", "GET", "notify-keyspace-events"})
			w.runAndCompareEvents(commands...)
		}
	})
}

func TestEachNodeSendsEventsAndShardMessagesToItsOwnSubscribers(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, 3, "--notify-keyspace-events", "EA")
	leader, followers := nodes.roles()
	c := followers[0].connect()
	c.expect("CONFIG SET notify-keyspace-events Ex", "+OK")
	all, expiries, shard, monitor := followers[1].connectToEvents("2"), followers[0].connectToEvents("2"), followers[1].connect(), followers[0].connect()
	shard.do("SSUBSCRIBE news")
	monitor.expect("MONITOR", "+OK")
	eventually(t, "level 2", func() bool { return leader.ask("SWAPDB 0 0") == "+OK" })

	c.send("MULTI\r\nINCR n\r\nSWAPDB 0 1\r\nEXEC\r\n")
	c.expectNext("+OK", "+QUEUED", "+QUEUED", "[:1 +OK]")
	c.expect(`EVAL "redis.call('set','brief',1,'px',1) redis.call('spublish','news','one')" 0`, "nil")
	c.expect("SPUBLISH news two", ":0")
	all.expectNext("[pmessage __* __keyevent@0__:incrby n]", "[pmessage __* __keyevent@0__:set brief]", "[pmessage __* __keyevent@0__:expire brief]")
	for _, subscriber := range []*connection{all, expiries} {
		subscriber.expectNext("[pmessage __* __keyevent@0__:expired brief]")
	}
	shard.expectNext("[smessage news one]", "[smessage news two]")
	for _, name := range []string{"MULTI", "INCR", "SWAPDB", "EXEC", "EVAL", "SPUBLISH"} {
		if line := monitor.receive().text; !strings.Contains(line, `] "`+name+`"`) {
			t.Errorf("the monitor shows %s in place of %s", line, name)
		}
	}
	nodes.verify()
}
