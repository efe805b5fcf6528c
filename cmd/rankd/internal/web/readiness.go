package web

import "net/http"

// readiness says that a node serves, or why it does not. /readyz and the console show the same value.
type readiness string

const (
	ready           readiness = "ok"
	loading         readiness = "loading"
	waitingForPeers readiness = "waiting for peers"
	waitingToJoin   readiness = "waiting to join the other groups"
	noLeader        readiness = "no leader"
	paused          readiness = "paused"
	removed         readiness = "removed"
)

// readiness never waits.
func (s *site) readiness() readiness {
	node := s.node
	status, cluster, table := node.Status(), node.ClusterStatus(), node.Engine().Slots()
	switch hasLeader := cluster.Leader.ID != ""; {
	case !status.Loading && table != nil && s.server.Groups.IsExpelled():
		return removed
	case !status.Loading && hasLeader && table != nil && table.Paused:
		return paused
	case !status.Loading && hasLeader:
		return ready
	case !status.Loading:
		return noLeader
	case status.HeldBack && hasLeader && (table != nil || s.server.Settings().Group != ""):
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
	if state := s.readiness(); state != ready {
		http.Error(w, string(state), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write([]byte(ready + "\n"))
}
