package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// dialogue sends commands on one connection, and returns all that arrives before the answer to a closing ECHO.
func (c *connection) dialogue(lines string) (replies []string) {
	c.t.Helper()
	c.send(strings.ReplaceAll(lines+";ECHO over", ";", "\r\n") + "\r\n")
	for r := c.receive(); r.text != "over"; r = c.receive() {
		replies = append(replies, r.String())
	}
	return replies
}

func expectSame(t *testing.T, lines string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("after %s\nrankd: %q\nRedis: %q", lines, got, want)
	}
}

func TestClientModesGetRedisReplies(t *testing.T) {
	t.Parallel()
	ours, redis := start(t, t.TempDir()), startRedis(t)
	for _, protocol := range []string{"2", "3"} {
		t.Run("replies and shard channels in resp"+protocol, func(t *testing.T) { compareDialogues(newServerPair(t, ours, redis, protocol)) })
		t.Run("monitor in resp"+protocol, func(t *testing.T) {
			compareMonitors(newServerPair(t, ours, redis, protocol), newServerPair(t, ours, redis, protocol))
		})
		t.Run("other clients in resp"+protocol, func(t *testing.T) {
			compareListeners(newServerPair(t, ours, redis, protocol), newServerPair(t, ours, redis, protocol), protocol)
		})
	}
}

func compareDialogues(w *serverPair) {
	for _, lines := range []string{
		"CLIENT REPLY; CLIENT REPLY x; CLIENT REPLY ON x; CLIENT REPLY ON",
		"INCR n; CLIENT REPLY SKIP; INCR n; INCR n; CLIENT REPLY SKIP; NOSUCH; CLIENT REPLY SKIP; CLIENT REPLY SKIP; INCR n; INCR n",
		"CLIENT REPLY SKIP; CLIENT REPLY ON; CLIENT REPLY SKIP; CLIENT REPLY OFF; INCR n; CLIENT REPLY SKIP; CLIENT REPLY x; INCR n; CLIENT REPLY ON; GET n",
		"CLIENT REPLY OFF; MULTI; INCR n; CLIENT GETNAME; EXEC; BZPOPMIN no 0.001; WAIT 0 0; SETRANGE large 300000 x; GET large; GET large; CLIENT REPLY ON; GET n",
		"CLIENT REPLY SKIP; MULTI; INCR n; EXEC; CLIENT REPLY SKIP; BZPOPMIN no 0.001; PING",
		"CLIENT REPLY OFF; PING; SUBSCRIBE a b; PING; UNSUBSCRIBE a b; PING; CLIENT REPLY ON",
		"SUBSCRIBE a; SSUBSCRIBE a b a; PSUBSCRIBE *; UNSUBSCRIBE; PUNSUBSCRIBE; PING; SUNSUBSCRIBE b c; SUNSUBSCRIBE; SUNSUBSCRIBE; SSUBSCRIBE",
		"MULTI; SSUBSCRIBE a; MONITOR; SPUBLISH a b; EXEC; SPUBLISH a; PUBSUB SHARDNUMSUB; PUBSUB SHARDCHANNELS a b",
		"SWAPDB a 1; SWAPDB 16 a; SWAPDB 0 99999999999; SWAPDB 0 16; SWAPDB -1 0; SWAPDB 0; SWAPDB 0 0",
		"WATCH n; SWAPDB 0 1; SWAPDB 0 1; MULTI; EXEC; WATCH n; SWAPDB 2 1; MULTI; EXEC; WATCH no; SWAPDB 0 1; MULTI; EXEC",
		"WATCH n; SWAPDB 0 1; DEL n; MULTI; EXEC; WATCH n; SET n 1; SWAPDB 0 1; MULTI; EXEC; WATCH n; SWAPDB 0 1; SWAPDB 0 1; MULTI; EXEC",
		"CLIENT REPLY OFF; RESET; CLIENT REPLY SKIP; RESET; PING",
	} {
		expectSame(w.t, lines, w.ours.dialogue(lines), w.redis.dialogue(lines))
	}
}

func compareMonitors(w, monitors *serverPair) {
	timeAndPort := regexp.MustCompile(`^\+\d+\.\d{6} |:\d+\]`)
	shown := func(monitor *connection) (lines []string) {
		for r := monitor.receive(); !strings.HasSuffix(r.text, `"over"`); r = monitor.receive() {
			lines = append(lines, timeAndPort.ReplaceAllString(r.String(), ""))
		}
		return lines
	}
	monitors.run([]string{"MONITOR"})
	for _, lines := range []string{
		`SET a 1; select 1; GET a; SELECT 16; SELECT 0; ECHO "\x00\xff\a\b\t\r\n\"\\ \x7f"; GET; NOSUCH; CONFIG GET x; CLIENT GETNAME; BZPOPMIN no 0.001`,
		"AUTH secret; AUTH user secret; HELLO 2 AUTH user secret SETNAME me; CONFIG SET requirepass ''",
		`EVAL "redis.call('incr','a') redis.call('select',1) redis.call('get','a')" 0; EVAL_RO "return redis.call('get','a')" 0; GET a`,
		`MULTI; CLIENT GETNAME; SELECT 1; EVAL "redis.call('incr','a')" 0; UNWATCH; SELECT 0; GET a; CLIENT GETNAME; EXEC; GET a`,
		"WATCH a; INCR a; MULTI; INCR a; EXEC; MULTI; GET a; DISCARD; MULTI; GET; EXEC; EXEC; MULTI; EXEC",
	} {
		w.ours.dialogue(lines)
		w.redis.dialogue(lines)
		expectSame(w.t, lines, shown(monitors.ours), shown(monitors.redis))
	}
	monitors.run(splitCommands("GET a; SET a 1; PUBLISH a 1; EVAL x 0; RESET; GET a")...)
}

// compareListeners checks what one client's commands send to another.
func compareListeners(w, listeners *serverPair, protocol string) {
	compareNext := func(messages int) {
		for range messages {
			expectSame(w.t, w.history[len(w.history)-1], []string{listeners.ours.receive().String()}, []string{listeners.redis.receive().String()})
		}
	}
	listeners.ours.send("BZPOPMIN waited 0\r\n")
	listeners.redis.send("BZPOPMIN waited 0\r\n")
	w.ours.awaitInfo("blocked_clients", 1)
	w.run(splitCommands("SELECT 1; ZADD waited 1 a; SELECT 0; SWAPDB 0 1")...)
	compareNext(1)

	for i, listener := range []*connection{listeners.ours, listeners.redis} {
		[]*connection{w.ours, w.redis}[i].expect("CLIENT TRACKING ON BCAST PREFIX b PREFIX a REDIRECT "+listener.do("CLIENT ID").text, "+OK")
	}
	listeners.run([]string{"SUBSCRIBE", "__redis__:invalidate"}, []string{"SSUBSCRIBE", "news"})
	w.run(splitCommands("PUBLISH news no; SPUBLISH __redis__:invalidate no; PUBSUB SHARDCHANNELS; PUBSUB SHARDCHANNELS x*; PUBSUB CHANNELS; " +
		"PUBSUB SHARDNUMSUB news no; PUBSUB NUMSUB news; SPUBLISH news resp" + protocol)...)
	compareNext(1)
	for _, commands := range [][][]string{
		splitCommands("MSET b2 1 a2 1 c 1 a1 1 b1 1 a1 2"),
		splitCommands("MULTI; INCR b2; INCR a2; DEL a1 b1; EXEC"),
		{{"EVAL", "redis.call('incr','b3') redis.call('incr','a3') redis.call('incr','a')", "0"}},
	} {
		w.run(commands...)
		compareNext(2)
	}
	w.run([]string{"CLIENT", "TRACKING", "OFF"})
	listeners.run([]string{"RESET"})
}

func TestAClientWithRepliesOffStillGetsPushes(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	c, quiet := p.connect(), p.connectTracking("BCAST")
	c.fill("long", 20_000)
	quiet.dialogue("PING")
	quiet.send("CLIENT REPLY OFF\r\nZRANGE long 0 -1\r\nSET a 1\r\n")
	quiet.expectNext(">[invalidate [a]]")
	c.expect("SWAPDB 0 1", "+OK")
	quiet.expectNext(">[invalidate nil]")
	quiet.expect("CLIENT REPLY ON", "+OK")
}

func TestSlowMonitorIsDropped(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir(), "--client-output-limit", "1mb")
	c, slow := p.connect(), p.connect()
	slow.expect("MONITOR", "+OK")
	command := encode("EXISTS", strings.Repeat("\xff", 64<<10))
	for range 100 {
		c.send(command)
		c.expectNext(":0")
	}
	c.awaitInfo("client_output_buffer_limit_disconnections", 1)
	c.awaitInfo("connected_clients", 1)
}
