package web

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/redcon"

	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
	"rankd/engine/resp"
)

var engineCommands = sync.OnceValue(engine.Commands)

// readCommand finds a command or a subcommand. It panics on a write, since the views name their commands in the code.
func readCommand(args []string) *engine.Command {
	known, subcommand := engineCommands(), strings.Join(args[:min(len(args), 2)], "|")
	return known[slices.IndexFunc(known, func(c *engine.Command) bool {
		return (c.Name == args[0] || c.Name == subcommand) && c.Flags&engine.ReadOnly != 0
	})]
}

// read runs read-only commands in one transaction, so that they all see the same moment. Their keys must share a slot. It
// checks them as it would for a Redis client of the same user. It reads this node's data, or that of another group's leader.
func (s *site) read(db int, commands ...[]string) ([]reply, error) {
	return s.readOn("", db, commands...)
}

// readOn is like read. Unless the group is empty, that group answers.
func (s *site) readOn(group string, db int, commands ...[]string) ([]reply, error) {
	whole, err := s.run(db, group, commands, func(calls []engine.Call) []engine.Call {
		return []engine.Call{engine.Exec(calls, engine.Watches{})}
	})
	if err != nil {
		return nil, err
	}
	return checkReplies(whole[0].items(), len(commands))
}

// readEach is like read for keys of any slots. With sharding, each command sees a moment of its own.
func (s *site) readEach(db int, commands ...[]string) ([]reply, error) {
	if s.sharding == nil {
		return s.read(db, commands...)
	}
	return s.run(db, "", commands, slices.Clone)
}

// run returns a reply for each of the calls into which wrap turns those of the commands.
func (s *site) run(db int, group string, commands [][]string, wrap func([]engine.Call) []engine.Call) ([]reply, error) {
	replies, err := s.runWithErrors(db, group, commands, wrap)
	if err != nil {
		return nil, err
	}
	return checkReplies(replies, len(replies))
}

// runWithErrors is like run, but leaves error replies among the others.
func (s *site) runWithErrors(db int, group string, commands [][]string, wrap func([]engine.Call) []engine.Call) ([]reply, error) {
	request, err := s.newRequest(db)
	if err == nil {
		err = s.user.checkReads(db, commands...)
	}
	if err != nil {
		return nil, err
	}
	calls := wrap(callsOf(commands))
	request.Calls = calls
	if group != "" {
		s.server.Router.RunOn(group, request)
	}
	for group == "" && len(request.Calls) > 0 {
		answered := s.server.Router.Run(request)
		request.Calls = request.Calls[answered:]
	}
	// The read may have waited, and seen data that was written after the user had lost the right.
	if err := s.user.checkReads(db, commands...); err != nil {
		return nil, err
	}
	s.quota.readBytes += len(request.Out.Buffer)
	var replies []reply
	for rest := request.Out.Buffer; len(rest) > 0; {
		n, next := redcon.ReadNextRESP(rest)
		if n == 0 {
			break
		}
		replies, rest = append(replies, reply{next}), rest[n:]
	}
	if len(replies) != len(calls) {
		return checkReplies(replies, len(calls))
	}
	return replies, nil
}

func (s *site) newRequest(db int) (request *router.Request, err error) {
	const limitBytes = 8 << 20
	request = &router.Request{Account: s.account}
	request.MaxLag = time.Duration(s.server.Settings().MaxLagMilliseconds) * time.Millisecond
	request.DB, request.Out = db, &resp.Writer{LimitBytes: limitBytes, Quota: s.quota}
	if s.sharding != nil { // This node's users are old if its group is down, while other groups still answer.
		request.User, err = s.user.login.EngineUser()
	}
	return request, err
}

func callsOf(commands [][]string) []engine.Call {
	calls := make([]engine.Call, len(commands))
	for i, args := range commands {
		calls[i].Command = readCommand(args)
		for _, arg := range args {
			calls[i].Args = append(calls[i].Args, []byte(arg))
		}
	}
	return calls
}

func checkReplies(replies []reply, calls int) ([]reply, error) {
	for _, r := range replies {
		if r.Type == redcon.Error {
			return nil, errors.New(r.String())
		}
	}
	if len(replies) != calls {
		return nil, fmt.Errorf("%d commands got %d replies", calls, len(replies))
	}
	return replies, nil
}
