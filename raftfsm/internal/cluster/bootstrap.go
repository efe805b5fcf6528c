package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"rankd/raftfsm/internal/await"
)

const (
	bootstrapInterval = 50 * time.Millisecond
	announceInterval  = 200 * time.Millisecond
)

// Bootstrap brings a data folder into a cluster, by founding a cluster or by joining one.
type Bootstrap struct {
	lifetime   context.Context
	self       Member
	seeds      []string
	mayFound   bool
	networked  bool
	stores     Stores
	identity   *Identity
	group      *Group
	membership *Membership
	prober     prober
	logger     *slog.Logger
}

// FindCluster returns once the folder belongs to a cluster in which this node may act.
// It runs before Raft starts.
func (b *Bootstrap) FindCluster(ctx context.Context) error {
	if len(b.seeds) == 0 {
		return b.startWithoutSeeds()
	}
	lastReport := time.Now()
	for {
		var waitReason, err error
		switch id := b.identity.current(); {
		case id.Cluster == "":
			waitReason, err = b.joinOrFound(b.prober.probe(ctx, b.seeds...))
		case id.Alone:
			waitReason, err = b.checkSameCluster(b.prober.probe(ctx, b.seeds...))
		}
		if waitReason == nil || err != nil {
			return err
		}
		if time.Since(lastReport) > await.ProgressInterval {
			b.logger.Info("waiting to form or join the cluster", "because", waitReason)
			lastReport = time.Now()
		}
		if !await.Sleep(ctx, bootstrapInterval) {
			return ctx.Err()
		}
	}
}

func (b *Bootstrap) startWithoutSeeds() error {
	if b.identity.current().Cluster != "" {
		return nil
	}
	// The empty folder may belong to the wiped first node of a cluster that has grown since.
	if b.networked && !b.mayFound {
		return fmt.Errorf("%s is empty; give --join to enter a cluster, or --peers to form a new one", b.stores.Dir)
	}
	return b.found([]Member{b.self})
}

// CheckJoinTarget fails if this node is the last member of its cluster and was told to join
// another cluster. The node would otherwise ignore that order. It runs after Raft has started.
func (b *Bootstrap) CheckJoinTarget(ctx context.Context) error {
	if len(b.seeds) == 0 || b.mayFound || len(b.group.Status().Members) != 1 {
		return nil
	}
	_, err := b.checkSameCluster(b.prober.probe(ctx, b.seeds...))
	return err
}

// checkSameCluster keeps a node that has run alone from serving beside another cluster.
// It returns a reason to wait if a seed has not answered.
func (b *Bootstrap) checkSameCluster(seeds probeResult) (waitReason, err error) {
	for _, other := range seeds.answers {
		if other.Cluster != "" && other.Cluster != b.identity.current().Cluster {
			return nil, fmt.Errorf("%s holds the data of another cluster than %s is in; to join it, start with an empty folder", b.stores.Dir, other.Self.Name)
		}
	}
	if seeds.failure != nil {
		return seeds.failure, nil
	}
	return nil, b.identity.update(func(r *identityRecord) { r.Alone = false })
}

// joinOrFound joins the cluster of a seed that has one. It founds a cluster only if every seed
// says that it is empty, so that wiped nodes cannot start a second history. The voter with the
// lowest name founds the cluster for all, and the other nodes get a reason to wait.
func (b *Bootstrap) joinOrFound(seeds probeResult) (waitReason, err error) {
	members := []Member{b.self}
	waitReason = seeds.failure
	for _, other := range seeds.answers {
		_, listsThisNode := other.byID(b.self.ID)
		switch group := b.group.name(); {
		case group == "" || group == other.Group || listsThisNode:
		case other.Group != "":
			return nil, fmt.Errorf("--group is %s, but %s is in the group %s; --join and --peers name nodes of the same group, and --meet one of another", group, other.Self.Name, other.Group)
		case other.Cluster != "": // It may have yet to read its log.
			waitReason = fmt.Errorf("--group is %s, but %s is in no group", group, other.Self.Name)
			continue
		}
		if listsThisNode || other.Leader.ID != "" {
			return nil, b.identity.update(func(r *identityRecord) { r.Cluster = other.Cluster })
		}
		if other.Cluster != "" || !b.mayFound {
			waitReason = fmt.Errorf("%s knows no leader", other.Self.Name)
		}
		members = append(members, other.Self)
	}
	if waitReason != nil || !b.mayFound {
		return cmp.Or(waitReason, errors.New("the address to join is this node's own")), nil
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	distinct := slices.CompactFunc(slices.Clone(members), func(a, b Member) bool { return a.Name == b.Name })
	if len(distinct) < len(members) {
		return nil, errors.New("two of the peers have the same node id")
	}
	if founder := slices.IndexFunc(members, func(m Member) bool { return !m.Replica }); founder >= 0 && members[founder] != b.self {
		return fmt.Errorf("%s has yet to found it", members[founder].Name), nil
	}
	return nil, b.found(members)
}

// found records a new cluster of these members. Group.Start then writes them to the log.
func (b *Bootstrap) found(members []Member) error {
	if b.self.Replica {
		return errors.New("a replica needs a cluster to join")
	}
	return b.identity.update(func(r *identityRecord) {
		r.Cluster = rand.Text()
		r.Founders = configurationOf(members)
		r.Alone = len(members) == 1
	})
}

// announce asks the leader to list this node whenever the configuration lacks the node or
// describes it differently. That is how a node joins, and how it changes its address.
func (b *Bootstrap) announce() {
	var lastRefusal string
	for await.Sleep(b.lifetime, announceInterval) {
		status := b.group.Status()
		if listed, _ := status.byID(b.self.ID); listed.Member == b.self && status.Leader.ID != "" {
			continue
		}
		leader := b.discoverLeader(status)
		if leader.ID == "" {
			continue
		}
		err := b.membership.requestJoin(leader)
		if err == nil {
			err = b.identity.update(func(r *identityRecord) { r.Admitted = true })
		}
		if err != nil && !errors.Is(err, ErrNotLeader) && err.Error() != lastRefusal && b.lifetime.Err() == nil {
			lastRefusal = err.Error()
			b.logger.Warn("the leader does not take this node in", "leader", leader.Name, "because", err)
		}
	}
}

// discoverLeader asks the seeds and the members for the leader if Raft knows none.
func (b *Bootstrap) discoverLeader(status Status) Member {
	if status.Leader.ID != "" {
		return status.Leader
	}
	addresses := slices.Clone(b.seeds)
	for _, m := range status.Members {
		if m.ID != b.self.ID && !slices.Contains(addresses, m.Address) {
			addresses = append(addresses, m.Address)
		}
	}
	for _, other := range b.prober.probe(b.lifetime, addresses...).answers {
		if other.Cluster == status.Cluster && other.Leader.ID != "" {
			return other.Leader
		}
	}
	return Member{}
}
