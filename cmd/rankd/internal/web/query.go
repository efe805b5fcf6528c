package web

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/redcon"

	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

var engineCommands = sync.OnceValue(engine.Commands)

// readCommand finds a command or a subcommand. It panics on a write, since the views name their commands in the code.
func readCommand(args []string) *engine.Command {
	known, subcommand := engineCommands(), strings.Join(args[:min(len(args), 2)], "|")
	return known[slices.IndexFunc(known, func(c *engine.Command) bool {
		return (c.Name == args[0] || c.Name == subcommand) && c.Flags&engine.ReadOnly != 0
	})]
}

// read runs read-only commands on this node's data, in one transaction so that they all see the same
// moment. It checks them as it would for a Redis client of the same user.
func (s *site) read(db int, commands ...[]string) ([]reply, error) {
	if err := s.user.checkReads(db, commands...); err != nil {
		return nil, err
	}
	calls := make([]engine.Call, len(commands))
	for i, args := range commands {
		calls[i].Command = readCommand(args)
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
	// The read may have waited, and seen data that was written after the user had lost the right.
	if err := s.user.checkReads(db, commands...); err != nil {
		return nil, err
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
