package server

import (
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/slowlog"
	"rankd/engine"
)

// remoteMeter is the engine.Caller of calls that another group's node has sent. That node counts
// them, but only this one can tell how long they take, so the slow ones go into this node's slow log.
type remoteMeter struct {
	server *Server
	from   string // takes the place of the client's address

	mark, nestedMark time.Duration // as in meter
}

func (s *Server) newRemoteMeter(from groups.Caller) engine.Caller {
	return &remoteMeter{server: s, from: from.Group + "/" + from.Node}
}

// Starting implements engine.Caller.
func (m *remoteMeter) Starting() {
	m.mark = m.server.counters.clock()
	m.nestedMark = m.mark
}

// Ran implements engine.Caller.
func (m *remoteMeter) Ran(call *engine.Call, _ error, nested bool) {
	now := m.server.counters.clock()
	took := now - m.nestedMark
	m.nestedMark = now
	if !nested {
		took, m.mark = now-m.mark, now
	}
	settings := m.server.Settings()
	if threshold := settings.SlowMicroseconds; threshold < 0 || int(took.Microseconds()) < threshold {
		return
	}
	if client, isPiece := call.ClientCall(); isPiece {
		call = &client
	}
	if call.Command.Index >= 0 {
		m.server.slowlog.Add(slowlog.Entry{At: time.Now(), Took: took, Address: m.from}, call.Args, settings.SlowlogLen)
	}
}

// RanElsewhere implements engine.Caller.
func (*remoteMeter) RanElsewhere([]engine.Call) {}
