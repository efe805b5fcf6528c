package server

import (
	"math"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

// replicaWait is a call of WAIT. It polls the leader, whose commit index covers every write that was answered.
type replicaWait struct {
	client               *Client
	command              *Command
	wanted, milliseconds int

	startedAt    time.Time
	pause        time.Duration
	countsOwn    bool // no write has chosen any group, so this node's own is polled
	targetIndex  uint64
	groupIndexes map[*groups.Group]uint64 // the target index of each group that has been chosen
	replicas     int                      // how many had reached their target at the last poll, in the group with the fewest
}

// waitInTransaction counts the replicas once, since a transaction cannot block.
func waitInTransaction(c *Client, args [][]byte) error {
	w := replicaWait{client: c}
	if err := w.begin(args); err != nil {
		return err
	}
	c.meter.restartRequestTimer()
	c.out.Int(w.replicas)
	return nil
}

func startWait(c *Client, command *Command, args [][]byte) {
	w := &replicaWait{client: c, command: command, pause: time.Millisecond}
	c.afterBatch(func() {
		if c.out.closing {
			return
		}
		c.out.send()
		c.out.holdsPushes = true
		var err error
		c.afterTask(func() { err = w.begin(args) }, func() {
			if err != nil {
				w.reply(err)
			} else {
				w.replyOrPause()
			}
		})
	})
}

// begin parses the arguments and polls for the first time. It may block.
func (w *replicaWait) begin(args [][]byte) error {
	var isCount, isTime bool
	w.wanted, isCount = resp.ParseInt(args[1])
	w.milliseconds, isTime = resp.ParseInt(args[2])
	switch {
	case !isCount:
		return reply.ErrNotInteger
	case !isTime:
		return reply.Error("ERR timeout is not an integer or out of range")
	case w.milliseconds < 0:
		return reply.Error("ERR timeout is negative")
	}
	w.chooseGroups()
	if w.countsOwn {
		if err := w.client.server.node.CatchUp(); err != nil {
			return reply.Errorf("TRYAGAIN the replicas were not counted: %v", err)
		}
	}
	w.startedAt = time.Now()
	w.poll()
	return nil
}

// poll may block, because a follower has to ask the leader.
func (w *replicaWait) poll() {
	w.replicas = math.MaxInt
	if w.countsOwn {
		count := countReplicas(w.client.server.node.LeaderStatus(), w.targetIndex)
		w.targetIndex, w.replicas = count.Index, count.Replicas
	}
	w.pollGroups()
}

func (w *replicaWait) replyOrPause() {
	const maxPause = 50 * time.Millisecond
	c := w.client
	c.meter.restartRequestTimer()
	timedOut := w.milliseconds > 0 && time.Since(w.startedAt).Milliseconds() >= int64(w.milliseconds)
	if w.replicas >= w.wanted || timedOut {
		w.reply(nil)
		return
	}
	c.afterUnblocked(w.pause, func() {
		if c.out.closing || c.in.errWhileBlocked() != nil || c.server.isClosed() {
			c.out.closing = true
			w.reply(nil)
			return
		}
		w.pause = min(2*w.pause, maxPause)
		c.afterTask(w.poll, w.replyOrPause) // A group that is down may be back before the timeout.
	})
}

func (w *replicaWait) reply(err error) {
	c := w.client
	replyStart := len(c.out.Buffer)
	c.out.Int(w.replicas)
	c.endReply(w.command, nil, replyStart, err)
	c.out.holdsPushes = false
}
