package raftfsm

import (
	"errors"

	"rankd/raftfsm/internal/peer"

	"github.com/hashicorp/raft"
)

// Clients retry on TRYAGAIN, so it goes only to writes that were certainly not logged.
const (
	errNotDone = "TRYAGAIN the command was not done: no leader took it"
	errNotRead = "TRYAGAIN the command was not done: "
	errStale   = "MASTERDOWN this node may lag by more than replica-max-lag: "
	errUnknown = "UNKNOWN the write may or may not have been done: the leader was lost"
)

// isNotDone reports whether a failure leaves a write certainly out of the log.
func isNotDone(failure error) bool {
	return peer.IsRefusal(failure) || errors.Is(failure, raft.ErrNotLeader) ||
		errors.Is(failure, raft.ErrEnqueueTimeout) || errors.Is(failure, raft.ErrLeadershipTransferInProgress)
}
