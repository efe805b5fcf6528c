package conn

import (
	"slices"

	"rankd/engine"
)

const (
	// minPipelineLen is the number of reads from which a request costs more than its system calls.
	minPipelineLen = 8
	// A client changes loops after this many requests in a row that suit the other loop.
	migrationStreak = 4
)

// placement chooses a client's loop. Single commands and writes are quickest on few loops, which leave cores
// to the log and the kernel. Pipelines of reads need neither, so their clients spread over a loop for every core.
type placement struct {
	usual, forReadPipelines *eventLoop

	pipelinesReads bool
	streak         int // counts the latest requests that disagree with pipelinesReads
}

func (p *placement) note(calls []engine.Call) {
	isReadPipeline := len(calls) >= minPipelineLen && !slices.ContainsFunc(calls, isNoRead)
	if isReadPipeline == p.pipelinesReads {
		p.streak = 0
		return
	}
	p.streak++
	if p.streak == migrationStreak {
		p.pipelinesReads, p.streak = isReadPipeline, 0
	}
}

func isNoRead(call engine.Call) bool { return call.Command.Flags&engine.ReadOnly == 0 }

func (p *placement) loop() *eventLoop {
	if p.pipelinesReads {
		return p.forReadPipelines
	}
	return p.usual
}

// migrate hands a client that awaits input to another loop. The present loop must not touch it again.
//
// A signal that races with this may reach the old loop, which ignores it. The new loop still
// finds that signal, because it was set before the client entered the new loop's inbox.
func (c *loopClient) migrate(to *eventLoop) {
	c.loop.Load().unregister(c)
	c.signals |= migrated
	c.loop.Store(to)
	to.inbox.add(c)
}
