package raftfsm

import (
	"rankd/engine"
	"rankd/engine/resp"
)

// chore is what the leader itself asks of an entry. It holds no command.
type chore struct {
	level           int // the feature level to raise the data to, or 0
	correctsSeasons bool
	digestID        string // marks the entry after which all nodes take a digest
}

// logChore returns once its entry has been applied. It fails on a node that does not lead.
func (n *Node) logChore(c chore) error {
	return n.submitEmpty(&Request{chore: &c, forwarded: true}) // The flag keeps it from going to another node.
}

// logTime puts the leader's present time in the log.
func (n *Node) logTime() error { return n.submitEmpty(new(Request)) }

func (n *Node) submitEmpty(request *Request) error {
	request.Request = engine.Request{Out: new(resp.Writer), Calls: []engine.Call{engine.Nothing()}}
	n.queue.submit(request)
	if len(request.Out.Buffer) > 0 {
		return errNoLeader
	}
	return nil
}
