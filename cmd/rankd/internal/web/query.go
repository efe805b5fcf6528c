package web

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/redcon"

	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// reply is a RESP2 value.
type reply struct{ redcon.RESP }

func (r reply) items() (items []reply) {
	r.ForEach(func(item redcon.RESP) bool {
		items = append(items, reply{item})
		return true
	})
	return items
}

// fields reads the reply as a map, and leaves out the values that are null or nested.
func (r reply) fields() map[string]string {
	fields := map[string]string{}
	for pair := range slices.Chunk(r.items(), 2) {
		if value := pair[1]; value.Type != redcon.Array && value.Data != nil {
			fields[pair[0].String()] = value.String()
		}
	}
	return fields
}

// field returns one value of a map, which is empty if the map lacks it.
func (r reply) field(name string) reply {
	for pair := range slices.Chunk(r.items(), 2) {
		if pair[0].String() == name {
			return pair[1]
		}
	}
	return reply{}
}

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

// name represents a key or member in JSON, even if its bytes are not UTF-8.
type name struct {
	Text string `json:"text"`
	ID   string `json:"id"` // the exact bytes, escaped for a query string
}

func nameOf(raw string) name {
	const maxShownBytes = 200
	text := raw
	if raw == "" || !utf8.ValidString(raw) {
		text = strconv.Quote(raw)
	}
	if len(text) > maxShownBytes {
		text = strings.ToValidUTF8(text[:maxShownBytes], "") + "…"
	}
	return name{Text: text, ID: url.QueryEscape(raw)}
}
