package server

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

// monitors lists the clients that have sent MONITOR. It is safe for concurrent use.
type monitors struct {
	count atomic.Int32 // lets commands skip the lock

	mu        sync.RWMutex
	mailboxes []*mailbox
}

func (m *monitors) exist() bool { return m.count.Load() > 0 }

func (m *monitors) add(added *mailbox) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mailboxes = append(m.mailboxes, added)
	m.count.Add(1)
}

func (m *monitors) remove(removed *mailbox) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.mailboxes = slices.DeleteFunc(m.mailboxes, func(other *mailbox) bool { return other == removed })
	m.count.Add(-1)
}

// show sends a call to every monitor. The source is a client's address, or "lua".
func (m *monitors) show(db int, source string, command *Command, args [][]byte) {
	if command.Flags&admin != 0 {
		return
	}
	if command.Has(Secret) {
		args = redactCredentials(args)
	}
	now := time.Now()
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, db, source)
	for _, arg := range args {
		line = appendQuoted(append(line, ' '), arg)
	}
	line = append(line, "\r\n"...)
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, mailbox := range m.mailboxes {
		mailbox.pushMessage(func(out *resp.Writer) { out.Raw(line) })
	}
}

// redactCredentials hides all arguments of AUTH, and those of HELLO's option AUTH.
func redactCredentials(args [][]byte) [][]byte {
	shown := slices.Clone(args)
	for i := 1; i < len(args); i++ {
		if !resp.Is(args[0], "hello") || resp.Is(args[i-1], "auth") || i > 1 && resp.Is(args[i-2], "auth") {
			shown[i] = []byte("(redacted)")
		}
	}
	return shown
}

// appendQuoted writes an argument so that redis-cli would read it back.
func appendQuoted(line, arg []byte) []byte {
	const escaped, escapes, hexDigits = "\\\"\n\r\t\a\b", `\"nrtab`, "0123456789abcdef"
	line = append(line, '"')
	for _, c := range arg {
		if c >= ' ' && c <= '~' && c != '\\' && c != '"' {
			line = append(line, c)
		} else if i := strings.IndexByte(escaped, c); i >= 0 {
			line = append(line, '\\', escapes[i])
		} else {
			line = append(line, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return append(line, '"')
}

func monitor(c *Client, _ [][]byte) error {
	if c.session.isInExec {
		return reply.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	if !c.session.isMonitor { // Redis does not answer a second MONITOR.
		c.session.isMonitor = true
		c.server.monitors.add(&c.handle.mailbox)
		c.out.OK()
	}
	return nil
}

func (c *Client) stopMonitoring() {
	if c.session.isMonitor {
		c.session.isMonitor = false
		c.server.monitors.remove(&c.handle.mailbox)
	}
}

// usesKeyspace reports whether Redis refuses the command to a monitor, which it takes for a replica.
func (c *Command) usesKeyspace() bool {
	return c.data != nil && (c.Flags&(engine.Write|engine.ReadOnly) != 0 || c.Has(RunsScript) || c.Group == "pubsub")
}

// startMonitored shows most commands as they join the batch, so that a pipeline still needs only one sync.
func (c *Client) startMonitored(command *Command, args [][]byte) {
	switch {
	case command.Has(RunsScript | runsTransaction | selectsDatabase):
		c.afterBatch(func() { c.startTraced(command, args) })
		return
	case c.session.isMonitor && command.Name == "reset": // No line may follow the reply that ends the monitoring.
		c.stopMonitoring()
	}
	c.server.monitors.show(c.batch.request.DB, c.handle.transport.RemoteAddress(), command, args)
	c.start(command, args)
}
