package e2e

import (
	"net"
	"strings"
	"testing"
)

func TestRecoveryAnswersLoadingAndCanBeStopped(t *testing.T) {
	// The replay must take longer than the server's quickStart period, so the test grows the log until it
	// does.
	dir := t.TempDir()
	p := start(t, dir)
	p.connect().fill("board", 100_000)
	for range 20 {
		c := p.connect()
		c.send(strings.Repeat("ZUNIONSTORE twice 2 board board\r\n", 10))
		for range 10 {
			c.expectNext(":100000")
		}
		p.kill()

		webAddress := "127.0.0.1:" + freePort(t)
		p = spawn(t, binary, freePort(t), dir, "--http-addr", webAddress)
		eventually(t, "the port is open", func() bool {
			socket, err := net.Dial("tcp", p.address())
			if err == nil {
				c = newConnection(t, socket)
			}
			return err == nil
		})
		var readiness string
		eventually(t, "/readyz answers", func() bool {
			var status int
			status, readiness = tryFetch(t, "http://"+webAddress+"/readyz", nil)
			return status != 0
		})
		c.send("ZCARD board\r\nINFO persistence\r\n")
		count, loading := c.receive().String(), strings.Contains(c.receive().text, "\nloading:1")
		p.terminate()
		p = start(t, dir)
		p.connect().expect("ZSCORE twice 99999", "199998")
		if loading {
			if !strings.HasPrefix(count, "-LOADING") {
				t.Errorf("a read during recovery gave %s", count)
			}
			if readiness != "loading\n" {
				t.Errorf("/readyz said %q during recovery", readiness)
			}
			return
		}
	}
	t.Fatal("INFO never said loading:1")
}
