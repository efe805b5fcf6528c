package raftfsm

// This file has the checks of a frozen node. Its clock stands still, which package clock sees to.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/datadir"
)

var errFrozenInCluster = errors.New("--frozen needs a node on its own, because another member would advance the log time")

// checkCanFreeze runs before the data folder is opened, so that a refusal creates nothing.
func checkCanFreeze(options Options, fs vfs.FS) error {
	if options.Cluster.Listener != nil {
		return fmt.Errorf("%w; leave out --raft-addr", errFrozenInCluster)
	}
	if datadir.IsUnused(fs, options.Dir) {
		return fmt.Errorf("--frozen needs data to serve, and %s holds none; see rankd restore", options.Dir)
	}
	return nil
}

// WriteRefusal returns the error that every write gets on a frozen node, or "" on any other node.
func (n *Node) WriteRefusal() string {
	if n.Frozen {
		return errFrozen
	}
	return ""
}

// refuseWrites lets through the node's own calls, which lack the flag Write. It also spares scripts,
// which Request.Refuse would take for writes although they may only read.
func refuseWrites(request *Request) {
	for i, call := range request.Calls {
		if isWrite(call) || call.Transaction != nil && slices.ContainsFunc(call.Transaction.Calls, isWrite) {
			one := engine.Request{Calls: request.Calls[i : i+1]}
			one.Refuse(engine.Write, errFrozen)
		}
	}
}

func isWrite(call engine.Call) bool { return call.Command.Flags&engine.Write != 0 }

// runFrozenScript answers the first call of a request. Only a dry run can tell whether a script
// writes, and it undoes every change. The call runs alone, so that a refusal affects no other call.
func (c *committer) runFrozenScript(request *Request) (notDone []*Request) {
	request.Calls = request.Calls[:1]
	requests, detector := []*Request{request}, &writeDetector{client: request.Caller}
	request.Caller = detector
	effects := c.dryRun(requests)
	request.Caller = detector.client
	if detector.sawWrite {
		failAll(requests, errFrozen)
		effects = nil
	}
	return c.proposeEffects(requests, effects)
}

// writeDetector is an engine.Caller that notes whether any call was a write.
type writeDetector struct {
	client   engine.Caller // may be nil
	sawWrite bool
}

func (d *writeDetector) Starting() {
	if d.client != nil {
		d.client.Starting()
	}
}

func (d *writeDetector) Ran(call *engine.Call, err error, nested bool) {
	d.sawWrite = d.sawWrite || isWrite(*call)
	if d.client != nil {
		d.client.Ran(call, err, nested)
	}
}

// RanElsewhere is never called, because a frozen node forwards nothing.
func (d *writeDetector) RanElsewhere([]engine.Call) {}
