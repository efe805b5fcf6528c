package conn

import (
	"os"
	"testing"
	"time"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(hangTimeout); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func countSockets(t *testing.T) (n int) {
	entries, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	for _, entry := range entries {
		if info, err := os.Stat("/proc/self/fd/" + entry.Name()); err == nil && info.Mode()&os.ModeSocket != 0 {
			n++
		}
	}
	return n
}

func TestClientsThatLeaveInAnyStateFreeTheirSocketsAndLetTheLoopsSleep(t *testing.T) {
	s := newTestServer(t)
	staying := s.dial()
	staying.exchange("SETRANGE large 8000000 x\r\n", ":8000001\r\n")
	before := countSockets(t)
	for _, resets := range []bool{false, true} {
		for _, input := range []string{"", "PI", "INCR n\r\n", "GET large\r\n", "BZPOPMIN z 0\r\n", "SUBSCRIBE news\r\n", "QUIT\r\n", "*x\r\n"} {
			c := s.dial()
			c.send(input)
			if resets {
				must(t, c.SetLinger(0))
			}
			must(t, c.Close())
		}
	}
	eventually(t, "the sockets were closed", func() bool { return countSockets(t) == before })
	staying.exchange("PING\r\n", "+PONG\r\n")
	for _, l := range s.driver.loops.loops {
		eventually(t, "the loop slept without a time limit", func() bool {
			l.inbox.mu.Lock()
			defer l.inbox.mu.Unlock()
			return l.inbox.sleep == inEpoll
		})
	}
}
