package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine/resp"
)

// shownState is the part of a client that others may look at.
type shownState struct {
	connectedAt time.Duration // never changes

	mu sync.Mutex
	profile
	library, libraryVersion string
	blocked, unblockFails   bool
}

// profile is copied from the client after each piece of input.
type profile struct {
	name                          string
	activeAt                      time.Duration
	latest                        *command
	db, channels, patterns        int
	queued, watched, inputBytes   int
	redirect                      int
	resp3, tracking, broadcasting bool
}

func (c *client) show() {
	p := profile{
		name: c.name, activeAt: c.meter.mark, latest: c.meter.latest, db: c.request.DB,
		channels: len(c.subscriptions.names[pubsub.Channel]), patterns: len(c.subscriptions.names[pubsub.Pattern]),
		queued: -1, watched: c.request.Watches.Len(), inputBytes: c.input.Buffered(),
		redirect: c.tracker.redirectID(), resp3: c.out.RESP3, tracking: c.tracker.on, broadcasting: c.tracker.broadcast,
	}
	if c.multi != nil {
		p.queued = len(c.multi.calls)
	}
	c.shown.mu.Lock()
	c.shown.profile = p
	c.shown.mu.Unlock()
}

func (c *client) shownProfile() profile {
	c.shown.mu.Lock()
	defer c.shown.mu.Unlock()
	return c.shown.profile
}

func (p profile) isSubscriber() bool { return p.channels+p.patterns > 0 }

func (c *client) ageSeconds() int {
	return int((c.server.stats.clock() - c.shown.connectedAt).Seconds())
}

// describe gives a line of CLIENT LIST.
func (c *client) describe() string {
	s := &c.shown
	s.mu.Lock()
	defer s.mu.Unlock()
	flags := namesOf([]namedFlag{{s.isSubscriber(), "P"}, {s.queued >= 0, "x"}, {s.blocked, "b"}, {s.tracking, "t"}, {s.broadcasting, "B"}})
	latest := "NULL"
	if s.latest != nil {
		latest = s.latest.Name
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=0 multi=%d watch=%d "+
		"qbuf=%d omem=%d cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.conn.RemoteAddr(), c.conn.LocalAddr(), s.name, c.ageSeconds(), int((c.server.stats.clock() - s.activeAt).Seconds()),
		cmp.Or(strings.Join(flags, ""), "N"), s.db, s.channels, s.patterns, s.queued, s.watched,
		s.inputBytes, c.conn.Waiting(), latest, defaultUser, s.redirect, 2+count(s.resp3), s.library, s.libraryVersion)
}

func clientInfo(c *client, _ [][]byte) error {
	c.show()
	c.out.Verbatim(c.describe())
	return nil
}

// clientFilter picks clients. Each part that is set must hold.
type clientFilter struct {
	ids                   map[int]bool
	kind                  string
	address, localAddress string
	minAgeSeconds         int
	skipped               *client
}

func (f *clientFilter) setKind(arg []byte) error {
	if f.kind = strings.ToLower(string(clipped(arg))); !slices.Contains([]string{"normal", "pubsub", "master", "replica", "slave"}, f.kind) {
		return errorf("ERR Unknown client type '%s'", clipped(arg))
	}
	return nil
}

func (f *clientFilter) pick(s *Server) []*client {
	return slices.DeleteFunc(s.connected(), func(c *client) bool {
		kind := "normal"
		if c.shownProfile().isSubscriber() {
			kind = "pubsub"
		}
		return c == f.skipped || f.ids != nil && !f.ids[c.id] || f.kind != "" && f.kind != kind || c.ageSeconds() < f.minAgeSeconds ||
			f.address != "" && f.address != c.conn.RemoteAddr().String() || f.localAddress != "" && f.localAddress != c.conn.LocalAddr().String()
	})
}

func clientList(c *client, args [][]byte) error {
	var filter clientFilter
	switch {
	case len(args) == 4 && is(args[2], "type"):
		if err := filter.setKind(args[3]); err != nil {
			return err
		}
	case len(args) > 3 && is(args[2], "id"):
		filter.ids = map[int]bool{}
		for _, arg := range args[3:] {
			id, ok := resp.ParseInt(arg)
			if filter.ids[id] = true; !ok {
				return replyError("ERR Invalid client ID")
			}
		}
	case len(args) != 2:
		return errSyntax
	}
	c.show()
	var lines strings.Builder
	for _, other := range filter.pick(c.server) {
		lines.WriteString(other.describe())
	}
	c.out.Verbatim(lines.String())
	return nil
}

func clientKill(c *client, args [][]byte) error {
	filter, byAddress := clientFilter{skipped: c}, len(args) == 3
	if byAddress {
		args = [][]byte{nil, nil, []byte("addr"), args[2], []byte("skipme"), []byte("no")}
	}
	for option := range slices.Chunk(args[2:], 2) {
		if err := filter.take(c, option); err != nil {
			return err
		}
	}
	victims := filter.pick(c.server)
	for _, victim := range victims {
		if victim == c {
			c.closing = true
		} else {
			victim.disconnect()
		}
	}
	switch {
	case !byAddress:
		c.out.Int(len(victims))
	case len(victims) == 0:
		return replyError("ERR No such client")
	default:
		c.out.OK()
	}
	return nil
}

func (f *clientFilter) take(c *client, option [][]byte) error {
	if len(option) < 2 {
		return errSyntax
	}
	name, value := option[0], option[1]
	n, isInteger := resp.ParseInt(value)
	switch {
	case is(name, "id"):
		if f.ids = map[int]bool{n: true}; !isInteger || n < 1 {
			return replyError("ERR client-id should be greater than 0")
		}
	case is(name, "maxage"):
		if f.minAgeSeconds = n; !isInteger {
			return replyError("ERR maxage is not an integer or out of range")
		} else if n < 1 {
			return replyError("ERR maxage should be greater than 0")
		}
	case is(name, "type"):
		return f.setKind(value)
	case is(name, "addr"):
		f.address = cmp.Or(string(value), "none") // An empty one must not match everybody.
	case is(name, "laddr"):
		f.localAddress = cmp.Or(string(value), "none")
	case is(name, "user"):
		if string(value) != defaultUser {
			return errorf("ERR No such user '%s'", clipped(value))
		}
	case is(name, "skipme") && is(value, "yes"):
		f.skipped = c
	case is(name, "skipme") && is(value, "no"):
		f.skipped = nil
	default:
		return errSyntax
	}
	return nil
}

func (c *client) isWaitingForNews() bool {
	c.shown.mu.Lock()
	defer c.shown.mu.Unlock()
	return c.shown.blocked || c.shown.isSubscriber()
}
