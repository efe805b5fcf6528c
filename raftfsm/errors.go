package raftfsm

import (
	"errors"

	"github.com/hashicorp/raft"
)

// Clients retry on LOADING and TRYAGAIN, so those go only to writes that were
// certainly not logged.
const (
	errLoading = "LOADING rankd is loading the dataset in memory"
	errNotDone = "TRYAGAIN the write was not done: the node is not taking writes"
	errUnknown = "UNKNOWN the write may or may not have been done: the node lost track of it"
)

// replyTo turns the failure of a proposal into what its clients are told.
func replyTo(failure error) string {
	for _, notAppended := range []error{raft.ErrNotLeader, raft.ErrEnqueueTimeout, raft.ErrLeadershipTransferInProgress} {
		if errors.Is(failure, notAppended) {
			return errNotDone
		}
	}
	return errUnknown
}
