package server

import (
	"context"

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

// chooseGroups picks the groups that the client has written to, or else this node's own.
func (w *replicaWait) chooseGroups() {
	others, own := w.client.batch.request.WrittenGroups()
	w.otherIndexes = map[string]uint64{}
	for _, name := range others {
		if w.client.server.Groups.View().Group(name) != nil { // It may have been drained and removed.
			w.otherIndexes[name] = 0
		}
	}
	w.countsOwn = own || len(w.otherIndexes) == 0
}

// pollOtherGroups lowers the count to that of the group with the fewest replicas. One that does not answer has none.
func (w *replicaWait) pollOtherGroups() error {
	for name, index := range w.otherIndexes {
		count, err := replicasMethod.Ask(context.Background(), w.client.server.Groups, name, index)
		w.replicas = min(w.replicas, count.Replicas)
		if err != nil {
			return err
		}
		w.otherIndexes[name] = count.Index
	}
	return nil
}
