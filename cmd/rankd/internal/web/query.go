package web

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/redcon"

	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// read runs read-only commands on this node's data, in one transaction so that they all see the same
// moment.
func (s *site) read(db int, commands ...[]string) ([]reply, error) {
	known, calls := engine.Commands(), make([]engine.Call, len(commands))
	for i, args := range commands {
		calls[i].Command = known[slices.IndexFunc(known, func(c *engine.Command) bool { return c.Name == args[0] && c.Flags&engine.ReadOnly != 0 })]
		for _, arg := range args {
			calls[i].Args = append(calls[i].Args, []byte(arg))
		}
	}
	const limitBytes = 8 << 20
	request := &raftfsm.Request{MaxLag: time.Duration(s.server.Settings().MaxLagMilliseconds) * time.Millisecond}
	request.DB, request.Out = db, &resp.Writer{LimitBytes: limitBytes, Quota: s.quota}
	request.Calls = []engine.Call{engine.Exec(calls, engine.Watches{})}
	for s.node.Run(request) == 0 {
	}
	s.quota.readBytes += len(request.Out.Buffer)
	_, whole := redcon.ReadNextRESP(request.Out.Buffer)
	replies := reply{whole}.items()
	for _, r := range append(replies, reply{whole}) {
		if r.Type == redcon.Error {
			return nil, errors.New(r.String())
		}
	}
	if len(replies) != len(commands) {
		return nil, fmt.Errorf("%d commands got %d replies", len(commands), len(replies))
	}
	return replies, nil
}
