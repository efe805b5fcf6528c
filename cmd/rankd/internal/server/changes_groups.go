package server

import (
	"context"
	"time"

	"rankd/cmd/rankd/internal/changes"
	"rankd/engine"
	"rankd/engine/resp"
)

// startFeedInfo starts LB.FEED INFO. With sharding its reply has one more entry, by which a sink knows how archives are named.
var startFeedInfo = forAllGroups(func(c *Client, _ *Command, _ [][]byte) error {
	info, err := c.server.Feed().Describe(c.server.users.sharing.lifetime)
	if err != nil {
		return err
	}
	out, isOn := &c.out.Writer, len(info.Pattern) > 0
	out.Map(9)
	out.Text("on")
	out.Flag(isOn)
	writeText(out, "match", string(info.Pattern), isOn)
	writeNumber(out, "maxbytes", info.MaxBytes, isOn)
	writeNumber(out, "bytes", info.SizeBytes, true)
	writeNumber(out, "events", info.Events, true)
	writeNumber(out, "oldest-time", info.OldestTime, info.SizeBytes > 0)
	writeNumber(out, "version", info.Version, isOn)
	writeText(out, "cursor", info.Cursor, isOn)
	writeNumber(out, "groups", info.Groups, true)
	return nil
})

func writeNumber(out *resp.Writer, field string, n int, isPresent bool) {
	out.Text(field)
	if isPresent {
		out.Int(n)
	} else {
		out.Null()
	}
}

func writeText(out *resp.Writer, field, text string, isPresent bool) {
	out.Text(field)
	if isPresent {
		out.Text(text)
	} else {
		out.Null()
	}
}

// groupChanges is a call of LB.CHANGES while sharding is on. It reads all groups, and waits between reads if it has BLOCK.
type groupChanges struct {
	client  *Client
	command *Command
	args    [][]byte // are a copy, because the client's input buffer is reused during a wait
	query   engine.FeedQuery
	cursor  string

	page        changes.Page
	err         error
	stopWaiting func()
}

// startGroupChanges takes the end of the wait from an earlier start of the same call, if it is not zero.
func startGroupChanges(c *Client, command *Command, args [][]byte, deadline time.Time) {
	_, blocks, timeout, err := engine.ParseChanges(args)
	if err == nil && len(args[1]) > changes.MaxCursorBytes {
		err = changes.ErrInvalidCursor
	}
	if err != nil {
		c.reject(command, err)
		return
	}
	g := &groupChanges{client: c, command: command, args: resp.CloneArgs(args), cursor: string(args[1]), stopWaiting: func() {}}
	g.query, _, _, _ = engine.ParseChanges(g.args) // Its pattern must refer to the copy.
	g.query.RESP3 = c.out.RESP3
	if deadline.IsZero() && timeout > 0 {
		deadline = time.Now().Add(timeout)
	}
	w := &changesWait{client: c, source: g, deadline: deadline, answer: g.answer}
	c.afterBatch(func() {
		c.out.dropUnwantedReplies()
		switch {
		case c.out.closing:
		case blocks:
			c.publishProfile()
			c.out.send()
			c.afterTask(w.poll, w.begin)
		default:
			c.afterTask(g.read, g.answer)
		}
	})
}

func (g *groupChanges) read() {
	c := g.client
	g.err = c.checkForAllGroups(g.command, g.args)
	if g.err == nil {
		g.page, g.err = c.server.Feed().Read(c.server.users.sharing.lifetime, g.cursor, g.query)
		g.cursor = g.page.Cursor
	}
}

// Poll implements changesSource.
func (g *groupChanges) Poll(wake func()) (isReady bool) {
	g.read()
	if g.err != nil || g.page.Count > 0 {
		return true
	}
	server, cursor, ended := g.client.server, g.cursor, make(chan struct{})
	ctx, cancel := context.WithCancel(server.users.sharing.lifetime)
	go func() {
		defer close(ended)
		server.Feed().Await(ctx, cursor)
		if ctx.Err() == nil {
			wake()
		}
	}()
	g.stopWaiting = func() {
		cancel()
		<-ended
	}
	return false
}

// Cancel implements changesSource.
func (g *groupChanges) Cancel() { g.stopWaiting() }

func (g *groupChanges) answer() {
	c := g.client
	c.meter.Starting()
	replyStart := len(c.out.Buffer)
	if g.err == nil { // The rights may have changed during the read.
		g.err = c.recheckRights(g.command, g.args)
	}
	c.out.Array(2)
	c.out.Text(g.page.Cursor)
	c.out.Array(g.page.Count)
	if c.out.Fits(len(g.page.Replies)) {
		c.out.Raw(g.page.Replies)
	}
	c.declineRestAfter(g.err)
	c.endReply(g.command, g.args, replyStart, g.err)
	c.out.sendIfFull()
}
