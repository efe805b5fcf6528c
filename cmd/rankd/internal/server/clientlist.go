package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

// describeClient returns a line of CLIENT LIST.
func describeClient(h *handle) string {
	p := h.profile()
	var flags reply.Flags
	flags.Add("O", p.monitoring)
	flags.Add("P", p.isSubscriber())
	flags.Add("x", p.queued >= 0)
	flags.Add("b", h.isBlocked())
	flags.Add("t", p.tracking)
	flags.Add("B", p.broadcasting)
	latest := "NULL"
	if p.latest != nil {
		latest = p.latest.Name
	}
	idleSeconds := int((h.server.counters.clock() - p.activeAt).Seconds())
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d "+
		"qbuf=%d omem=%d cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		h.id, h.transport.RemoteAddress(), h.transport.LocalAddress(), p.name, h.ageSeconds(), idleSeconds,
		cmp.Or(strings.Join(flags, ""), "N"), p.db, p.channels, p.patterns, p.shardChannels, p.queued, p.watched,
		p.inputBytes, h.transport.QueuedBytes(), latest, p.account.Name(), p.redirect, 2+reply.OneIf(p.resp3), p.library, p.libraryVersion)
}

func clientInfo(c *Client, _ [][]byte) error {
	c.publishProfile()
	c.out.Verbatim(describeClient(&c.handle))
	return nil
}

// clientFilter selects the clients that match every field that is set.
type clientFilter struct {
	ids                   map[int]bool
	kind                  string
	address, localAddress string
	user                  *acl.User
	minAgeSeconds         int
	skipped               *handle
}

func (f *clientFilter) setKind(arg []byte) error {
	f.kind = strings.ToLower(string(reply.Truncate(arg)))
	if !slices.Contains([]string{"normal", "pubsub", "master", "replica", "slave"}, f.kind) {
		return reply.Errorf("ERR Unknown client type '%s'", reply.Truncate(arg))
	}
	return nil
}

func (f *clientFilter) apply(clients []*handle) []*handle {
	return slices.DeleteFunc(clients, func(h *handle) bool { return !f.matches(h) })
}

func (f *clientFilter) matches(h *handle) bool {
	kind := "normal"
	p := h.profile()
	if p.isSubscriber() {
		kind = "pubsub"
	}
	return h != f.skipped && h.ageSeconds() >= f.minAgeSeconds &&
		(f.ids == nil || f.ids[h.id]) &&
		(f.user == nil || f.user.Name() == p.account.Name()) &&
		(f.kind == "" || f.kind == kind) &&
		(f.address == "" || f.address == h.transport.RemoteAddress()) &&
		(f.localAddress == "" || f.localAddress == h.transport.LocalAddress())
}

func clientList(c *Client, args [][]byte) error {
	var filter clientFilter
	switch {
	case len(args) == 4 && resp.Is(args[2], "type"):
		if err := filter.setKind(args[3]); err != nil {
			return err
		}
	case len(args) > 3 && resp.Is(args[2], "id"):
		filter.ids = map[int]bool{}
		for _, arg := range args[3:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return reply.Error("ERR Invalid client ID")
			}
			filter.ids[id] = true
		}
	case len(args) != 2:
		return reply.ErrSyntax
	}
	c.publishProfile()
	var lines strings.Builder
	for _, other := range filter.apply(c.server.clients.connected()) {
		lines.WriteString(describeClient(other))
	}
	c.out.Verbatim(lines.String())
	return nil
}

func clientKill(c *Client, args [][]byte) error {
	filter, byAddress := clientFilter{skipped: &c.handle}, len(args) == 3
	if byAddress {
		args = [][]byte{nil, nil, []byte("addr"), args[2], []byte("skipme"), []byte("no")}
	}
	for option := range slices.Chunk(args[2:], 2) {
		if err := filter.parseOption(&c.handle, option); err != nil {
			return err
		}
	}
	victims := filter.apply(c.server.clients.connected())
	for _, victim := range victims {
		if victim == &c.handle {
			c.out.closing = true
		} else {
			victim.disconnect()
		}
	}
	switch {
	case !byAddress:
		c.out.Int(len(victims))
	case len(victims) == 0:
		return reply.Error("ERR No such client")
	default:
		c.out.OK()
	}
	return nil
}

func (f *clientFilter) parseOption(caller *handle, option [][]byte) error {
	if len(option) < 2 {
		return reply.ErrSyntax
	}
	name, value := option[0], option[1]
	n, isInteger := resp.ParseInt(value)
	switch {
	case resp.Is(name, "id"):
		f.ids = map[int]bool{n: true}
		if !isInteger || n < 1 {
			return reply.Error("ERR client-id should be greater than 0")
		}
	case resp.Is(name, "maxage"):
		f.minAgeSeconds = n
		if !isInteger {
			return reply.Error("ERR maxage is not an integer or out of range")
		} else if n < 1 {
			return reply.Error("ERR maxage should be greater than 0")
		}
	case resp.Is(name, "type"):
		return f.setKind(value)
	case resp.Is(name, "addr"):
		f.address = cmp.Or(string(value), "none") // An empty address must not match every client.
	case resp.Is(name, "laddr"):
		f.localAddress = cmp.Or(string(value), "none")
	case resp.Is(name, "user"):
		f.user = caller.server.users.Get(string(value))
		if f.user == nil {
			return reply.Errorf("ERR No such user '%s'", reply.Truncate(value))
		}
	case resp.Is(name, "skipme") && resp.Is(value, "yes"):
		f.skipped = caller
	case resp.Is(name, "skipme") && resp.Is(value, "no"):
		f.skipped = nil
	default:
		return reply.ErrSyntax
	}
	return nil
}
