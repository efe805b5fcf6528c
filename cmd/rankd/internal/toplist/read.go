package toplist

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/redcon"

	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// DataLevel is the first feature level at which rows have data.
const DataLevel = 2

// reader reads top lists from a node.
type reader struct {
	node *raftfsm.Node
	top  *engine.Command
}

func newReader(node *raftfsm.Node) reader {
	commands := engine.Commands()
	return reader{node, commands[slices.IndexFunc(commands, func(c *engine.Command) bool { return c.Name == "lb.top" })]}
}

// maxReplyBytes holds the longest list with the most data. Only huge names can exceed it.
const maxReplyBytes = 16 << 20

func (r reader) read(board boardKey, count int) redcon.RESP {
	// The node has applied the change that prompts a read, so it need not ask the leader for a read point.
	request := &raftfsm.Request{MaxLag: time.Second}
	request.DB, request.Out = board.db, &resp.Writer{LimitBytes: maxReplyBytes}
	request.Calls = []engine.Call{r.call(board, count)}
	for r.node.Run(request) == 0 {
	}
	_, reply := redcon.ReadNextRESP(request.Out.Buffer)
	return reply
}

func (r reader) call(board boardKey, count int) engine.Call {
	args := [][]byte{[]byte(r.top.Name), []byte(board.name), []byte(strconv.Itoa(count))}
	if r.node.Engine().Level() >= DataLevel {
		args = append(args, []byte("withdata"))
	}
	return engine.Call{Command: r.top, Args: args}
}

// meetsHead reports whether a group has left a read unanswered because the board is spread.
func meetsHead(reply redcon.RESP) bool {
	return reply.Type == redcon.Error && engine.ReadStandIn(reply.Raw).Reason == engine.BoardIsSpread
}

// parseRows returns false for an error or a missing reply, except that a key of another type has an empty list.
func parseRows(reply redcon.RESP) (rows []row, ok bool) {
	if reply.Type != redcon.Array {
		return nil, strings.HasPrefix(reply.String(), "WRONGTYPE")
	}
	for item := range reply.ForEach {
		var cells []string
		for cell := range item.ForEach {
			cells = append(cells, cell.String())
		}
		cells = append(cells, "") // A row has no cell for data below DataLevel.
		rows = append(rows, row{member: cells[1], score: cells[2], data: cells[3]})
	}
	return rows, true
}
