package web

import (
	"net/http"

	"rankd/raftfsm"
)

// readiness says that a node serves, or why it does not. /readyz and the console show the same value.
type readiness string

const (
	ready           readiness = "ok"
	loading         readiness = "loading"
	waitingForPeers readiness = "waiting for peers"
	waitingToJoin   readiness = "waiting to join the other groups"
	noLeader        readiness = "no leader"
)

// readinessOf never waits.
func readinessOf(node *raftfsm.Node) readiness {
	status, cluster := node.Status(), node.ClusterStatus()
	switch hasLeader := cluster.Leader.ID != ""; {
	case !status.Loading && hasLeader:
		return ready
	case !status.Loading:
		return noLeader
	case status.HeldBack && hasLeader:
		return waitingToJoin
	case status.WaitingForPeers && len(node.Cluster.Seeds) > 0:
		return waitingForPeers
	case !hasLeader && len(cluster.Members) > 1:
		return noLeader // The node has loaded its snapshot, and needs a leader to replay the log.
	default:
		return loading
	}
}

func (s *site) ready(w http.ResponseWriter, _ *http.Request) {
	if state := readinessOf(s.node); state != ready {
		http.Error(w, string(state), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte(ready + "\n"))
}
