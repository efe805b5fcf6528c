package conn

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"rankd/engine"
)

func TestOnlyAStreakOfReadPipelinesChangesTheLoop(t *testing.T) {
	read, write := engine.Call{Command: new(engine.Command)}, engine.Call{Command: new(engine.Command)}
	read.Command.Flags, write.Command.Flags = engine.ReadOnly, engine.Write
	pipeline := slices.Repeat([]engine.Call{read}, minPipelineLen)
	for _, other := range [][]engine.Call{pipeline[1:], append(slices.Clone(pipeline), write)} {
		p := placement{usual: new(eventLoop), forReadPipelines: new(eventLoop)}
		send := func(calls []engine.Call, times int, want *eventLoop) {
			t.Helper()
			for range times {
				p.note(calls)
			}
			if p.loop() != want {
				t.Fatalf("the client is on the wrong loop after %d requests of %d calls", times, len(calls))
			}
		}
		send(pipeline, migrationStreak-1, p.usual)
		send(other, 1, p.usual)
		send(pipeline, migrationStreak-1, p.usual)
		send(pipeline, 1, p.forReadPipelines)
		send(other, migrationStreak-1, p.forReadPipelines)
		send(other, 1, p.usual)
	}
}

func TestClientsThatChangeLoopsLoseNoInputAndNoMessage(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // One core would give only one loop.
	const clients, rounds, messages = 6, 40, 400
	const message = ">3\r\n$7\r\nmessage\r\n$4\r\nnews\r\n$1\r\nx\r\n"
	s := newTestServer(t)
	var running sync.WaitGroup
	for id := range clients {
		c, received := s.dial(), 0
		c.send("HELLO 3\r\nSUBSCRIBE news\r\n")
		for line := ""; line != "news\r\n"; {
			var err error
			line, err = c.replies.ReadString('\n')
			must(t, err)
		}
		c.expect(":1\r\n")
		expectReply := func(want string) {
			for next, _ := c.replies.Peek(1); string(next) == ">"; next, _ = c.replies.Peek(1) {
				c.expect(message)
				received++
			}
			c.expect(want)
		}
		running.Go(func() {
			for round := range rounds {
				for i := range migrationStreak {
					c.send(fmt.Sprintf("INCR n%d\r\n", id))
					expectReply(fmt.Sprintf(":%d\r\n", round*migrationStreak+i+1))
				}
				for range migrationStreak {
					c.send(strings.Repeat(fmt.Sprintf("EXISTS n%d\r\n", id), minPipelineLen))
					for range minPipelineLen {
						expectReply(":1\r\n")
					}
				}
			}
			c.expect(strings.Repeat(message, messages-received))
		})
	}
	publisher := s.dial()
	for range messages {
		publisher.exchange("PUBLISH news x\r\n", fmt.Sprintf(":%d\r\n", clients))
	}
	running.Wait()
}
