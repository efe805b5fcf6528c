package server

import (
	"context"
	"slices"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/raftfsm"
)

// replicasMethod asks a group's leader how many of its followers have an entry. The index 0 stands for its latest commit.
const replicasMethod groups.Method[uint64, replicaCount] = "replicas"

// replicaCount is the progress of WAIT in one group.
type replicaCount struct {
	Index    uint64 `json:"index"`
	Replicas int    `json:"replicas"`
}

func countReplicas(status raftfsm.ClusterStatus, index uint64) replicaCount {
	count := replicaCount{Index: index}
	if index == 0 && status.IsLeader() {
		count.Index = status.CommitIndex
	}
	for _, m := range FollowersUp(status) {
		count.Replicas += reply.OneIf(m.MatchIndex >= count.Index)
	}
	return count
}

// answerReplicas serves replicasMethod.
func (s *Server) answerReplicas(_ context.Context, _ groups.Caller, index uint64) (replicaCount, error) {
	if index == 0 { // A new leader's commit index may not cover the writes of the one before it yet.
		if err := s.node.CatchUp(); err != nil {
			return replicaCount{}, err
		}
	}
	return countReplicas(s.node.ClusterStatus(), index), nil
}

// chooseGroups picks the groups that the client has written to, or else this node's own. A group that is down is left
// out once a WAIT has covered it and the client has only written elsewhere since, or it would spoil a pooled connection for good.
func (w *replicaWait) chooseGroups() {
	c := w.client
	if !c.server.isSharded() || c.server.Groups.View() == nil {
		w.countsOwn = true
		return
	}
	view := c.server.Groups.View()
	written, own := c.batch.request.WrittenGroups()
	c.batch.request.ForgetWrites()
	if own {
		written = append(written, view.Self.Name)
	}
	earlier := slices.DeleteFunc(c.awaitedGroups, func(name string) bool {
		group := view.Group(name)
		return group == nil || len(written) > 0 && group.Down || slices.Contains(written, name)
	})
	c.awaitedGroups = append(earlier, written...)
	w.groupIndexes = map[*groups.Group]uint64{}
	for _, name := range c.awaitedGroups {
		if group := view.Group(name); group != nil { // It may have been drained and removed.
			w.groupIndexes[group] = 0
		}
	}
	w.countsOwn = len(w.groupIndexes) == 0
}

// pollGroups lowers the count to that of the group with the fewest replicas.
func (w *replicaWait) pollGroups() {
	for group, index := range w.groupIndexes {
		count, err := replicasMethod.Ask(context.Background(), w.client.server.Groups, group.Name, index)
		if err != nil {
			count = replicaCount{Index: index, Replicas: certainReplicas(group)}
		}
		w.groupIndexes[group], w.replicas = count.Index, min(w.replicas, count.Replicas)
	}
}

// certainReplicas counts the followers that have each acknowledged write, because with the leader they were a majority.
func certainReplicas(group *groups.Group) int {
	voters := 0
	for _, node := range group.Nodes {
		voters += reply.OneIf(!node.Replica)
	}
	return voters / 2
}
