package raftfsm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const formInterval = 50 * time.Millisecond

// survey is what some other nodes say of themselves.
type survey struct {
	answers []ClusterStatus
	silence error // why any did not answer
}

func (n *Node) survey(ctx context.Context, addresses []string) (s survey) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, address := range addresses {
		asking.Go(func() {
			answer, err := statusMethod.Ask(ctx, n.link, Member{Address: address}, none{})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				s.silence = fmt.Errorf("%s does not answer: %w", address, err)
			} else if answer.Self.ID != n.self.ID {
				s.answers = append(s.answers, answer)
			}
		})
	}
	asking.Wait()
	return s
}

// findCluster returns once the folder belongs to a cluster that it may act in.
func (n *Node) findCluster(ctx context.Context) error {
	id, seeds := n.currentIdentity(), n.Cluster.Seeds
	if id.Cluster == "" && len(seeds) == 0 {
		// It may be the wiped first node of a cluster that has grown since.
		if n.link != nil && !n.Cluster.MayFound {
			return fmt.Errorf("%s is empty; give --join to enter a cluster, or --peers to form a new one", n.Dir)
		}
		return n.found([]Member{n.self})
	}
	for reported := time.Now(); len(seeds) > 0 && (id.Cluster == "" || id.Alone); id = n.currentIdentity() {
		s, settle := n.survey(ctx, seeds), n.adoptOrFound
		if id.Cluster != "" {
			settle = n.checkOwnHistory
		}
		obstacle, err := settle(s)
		if obstacle == nil || err != nil {
			return err
		}
		if time.Since(reported) > progressInterval {
			n.Logger.Info("waiting to form or join the cluster", "because", obstacle)
			reported = time.Now()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(formInterval):
		}
	}
	return nil
}

// checkOwnHistory keeps a node that has run alone from serving beside another cluster.
func (n *Node) checkOwnHistory(s survey) (obstacle, err error) {
	for _, other := range s.answers {
		if other.Cluster != "" && other.Cluster != n.currentIdentity().Cluster {
			return nil, fmt.Errorf("%s holds the data of another cluster than %s is in; to join it, start with an empty folder", n.Dir, other.Self.Name)
		}
	}
	if s.silence != nil {
		return s.silence, nil
	}
	return nil, n.changeIdentity(func(id *identity) { id.Alone = false })
}

// adoptOrFound founds a cluster only if every peer says that it is empty, so
// that wiped nodes cannot start a second history. One of them does it for all.
func (n *Node) adoptOrFound(s survey) (obstacle, err error) {
	members, obstacle := []Member{n.self}, s.silence
	for _, other := range s.answers {
		if _, listsUs := other.member(n.self.ID); listsUs || other.Leader.ID != "" {
			return nil, n.changeIdentity(func(id *identity) { id.Cluster = other.Cluster })
		} else if other.Cluster != "" || !n.Cluster.MayFound {
			obstacle = fmt.Errorf("%s knows no leader", other.Self.Name)
		}
		members = append(members, other.Self)
	}
	if obstacle != nil || !n.Cluster.MayFound {
		return cmp.Or(obstacle, errors.New("the address to join is this node's own")), nil
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	switch first := slices.IndexFunc(members, func(m Member) bool { return !m.Replica }); {
	case len(slices.CompactFunc(slices.Clone(members), func(a, b Member) bool { return a.Name == b.Name })) < len(members):
		return nil, errors.New("two of the peers have the same node id")
	case first >= 0 && members[first] != n.self:
		return fmt.Errorf("%s has yet to found it", members[first].Name), nil
	}
	return nil, n.found(members)
}

func (n *Node) found(members []Member) error {
	if n.self.Replica {
		return errors.New("a replica needs a cluster to join")
	}
	return n.changeIdentity(func(id *identity) {
		id.Cluster, id.Founders, id.Alone = rand.Text(), configurationOf(members), len(members) == 1
	})
}

// announce asks the leader to list this node as it is now, which is how it
// joins and how it changes its address.
func (n *Node) announce() {
	var lastRefusal string
	for n.pause(4 * formInterval) {
		status := n.ClusterStatus()
		if listed, _ := status.member(n.self.ID); listed.Member == n.self && status.Leader.ID != "" {
			continue
		}
		leader := n.discoverLeader(status)
		if leader.ID == "" {
			continue
		}
		_, err := askLeader(n, &route{leader: leader, calls: n.lifetime}, joinMethod, n.admitMember, application{n.self, n.currentIdentity().Admitted})
		if err == nil {
			err = n.changeIdentity(func(id *identity) { id.Admitted = true })
		}
		if err != nil && !errors.Is(err, errNotLeader) && err.Error() != lastRefusal && n.lifetime.Err() == nil {
			lastRefusal = err.Error()
			n.Logger.Warn("the leader does not take this node in", "leader", leader.Name, "because", err)
		}
	}
}

func (n *Node) discoverLeader(status ClusterStatus) Member {
	if status.Leader.ID != "" {
		return status.Leader
	}
	addresses := slices.Clone(n.Cluster.Seeds)
	for _, m := range status.Members {
		if m.ID != n.self.ID && !slices.Contains(addresses, m.Address) {
			addresses = append(addresses, m.Address)
		}
	}
	for _, other := range n.survey(n.lifetime, addresses).answers {
		if other.Cluster == status.Cluster && other.Leader.ID != "" {
			return other.Leader
		}
	}
	return Member{}
}
