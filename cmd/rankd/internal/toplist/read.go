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

// read returns false if the node cannot answer now. A key of another type has an empty list.
func (r reader) read(board boardKey, count int) (rows []row, ok bool) {
	// This holds the longest list with the most data. Only huge names can exceed it.
	const limitBytes = 16 << 20
	// The node has applied the change that prompts a read, so it need not ask the leader for a read point.
	request := &raftfsm.Request{MaxLag: time.Second}
	request.DB, request.Out = board.db, &resp.Writer{LimitBytes: limitBytes}
	args := [][]byte{[]byte(r.top.Name), []byte(board.name), []byte(strconv.Itoa(count))}
	if r.node.Engine().Level() >= DataLevel {
		args = append(args, []byte("withdata"))
	}
	request.Calls = []engine.Call{{Command: r.top, Args: args}}
	for r.node.Run(request) == 0 {
	}
	_, reply := redcon.ReadNextRESP(request.Out.Buffer)
	if reply.Type == redcon.Error {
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
