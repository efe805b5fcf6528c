package server

import (
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

// replyMode is what CLIENT REPLY has asked for. Unwanted replies are written like any others, and are
// cut off the buffer before it is sent. Pushes are always sent.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	skipsNextReply // CLIENT REPLY SKIP is the running command
	skipsThisReply // the command after it is running
)

func clientReply(c *Client, args [][]byte) error {
	switch {
	case resp.Is(args[2], "on"):
		c.out.setMode(repliesOn)
		c.out.OK()
	case resp.Is(args[2], "off"):
		c.out.setMode(repliesOff)
	case !resp.Is(args[2], "skip"):
		return reply.ErrSyntax
	case c.out.mode != repliesOff:
		c.out.setMode(skipsNextReply)
	}
	return nil
}

// setMode must be called between two replies.
func (o *output) setMode(mode replyMode) {
	o.dropUnwantedReplies()
	o.mode, o.keptBytes = mode, len(o.Buffer)
}

func (o *output) isSkipping() bool { return o.mode >= skipsNextReply }

// advanceSkip must be called when a command has been answered.
func (o *output) advanceSkip() {
	if o.mode == skipsNextReply {
		o.setMode(skipsThisReply)
	} else if o.mode == skipsThisReply {
		o.setMode(repliesOn)
	}
}

func (o *output) dropUnwantedReplies() {
	if o.mode != repliesOn {
		o.Rewind(min(o.keptBytes, len(o.Buffer)))
	}
}

// beginPush and endPush enclose output that is sent in any mode. Inside a transaction's reply they do
// nothing, and that output shares the fate of the reply.
func (o *output) beginPush() {
	if !o.holdsPushes {
		o.dropUnwantedReplies()
	}
}

func (o *output) endPush() {
	if !o.holdsPushes {
		o.keptBytes = len(o.Buffer)
	}
}
