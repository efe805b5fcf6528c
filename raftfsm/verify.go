package raftfsm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"rankd/raftfsm/internal/peer"
)

// Verification compares the data of all members after one entry of the log.
type Verification struct {
	Entries int // how many the data reflected
	Nodes   []NodeDigest
	// Keys has some of the keys that differ. It can be empty although the digests
	// differ: when no key is the cause, or the key has been overwritten since.
	Keys []DifferentKey
}

// NodeDigest is one member's part in a Verification.
type NodeDigest struct {
	Name, Digest string
	Keys         int
	Error        string // why it could not be compared
}

// DifferentKey is a key that is not the same on all nodes.
type DifferentKey struct {
	DB   int
	Name []byte
	// Groups has the names of the nodes that agree with each other, and Missing those that lack the key.
	Groups  [][]string
	Missing []string
}

// Verify has the leader compare the data of all members, while they serve.
func (n *Node) Verify() (v Verification, err error) {
	for _, m := range n.ClusterStatus().Members {
		// The report that was kept may be from before an upgrade.
		if m.Release.MaxLevel <= firstRelease.MaxLevel && n.askMembers(m)[m.ID].Release == firstRelease {
			return v, fmt.Errorf("%s runs version %s, which cannot take a digest; upgrade it first", m.Name, firstRelease.Version)
		}
	}
	err = n.withLeader(func(r *route) (err error) {
		if v, err = askLeader(n, r, verifyMethod, n.verifyMembers, none{}); err != nil {
			return peer.Refusal(fmt.Sprintf("the leader %s did not finish: %v", r.leader.Name, err)) // It is safe to repeat.
		}
		return nil
	})
	return v, err
}

func (n *Node) verifyMembers(none) (v Verification, err error) {
	// At 100 million keys, this many buckets list about 100,000.
	const maxListedBuckets = 4
	r, status := n.route.Load(), n.ClusterStatus()
	if r.leader.ID != n.self.ID || !n.ready.Load() {
		return v, errNotLeader
	}
	if !n.verifying.TryLock() {
		return v, errors.New("another verification is running")
	}
	defer n.verifying.Unlock()
	members, err := n.digestAll(r.calls, status, nil)
	if err != nil {
		return v, err
	}
	for _, m := range members {
		v.Entries, v.Nodes = max(v.Entries, m.Entries), append(v.Nodes, m.summary())
	}
	if buckets := differentBuckets(members); len(buckets) > 0 {
		// The difference stands even if this fails to name its keys.
		members, _ = n.digestAll(r.calls, status, buckets[:min(len(buckets), maxListedBuckets)])
		v.Keys = differentKeys(members)
	}
	return v, nil
}

type memberDigest struct {
	Member
	digest
	err error
}

func (m *memberDigest) summary() NodeDigest {
	if m.err != nil {
		return NodeDigest{Name: m.Name, Error: m.err.Error()}
	}
	sum := m.State
	for _, bucket := range m.Buckets {
		sum += bucket
	}
	return NodeDigest{Name: m.Name, Digest: fmt.Sprintf("%016x", sum), Keys: m.Keys}
}

// digestAll waits until every member is ready, and then logs the marker.
func (n *Node) digestAll(ctx context.Context, status ClusterStatus, listed []int) ([]*memberDigest, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	order := digestOrder{ID: rand.Text(), Listed: listed}
	var members []*memberDigest
	var preparing, working sync.WaitGroup
	marked := make(chan struct{})
	for _, listed := range status.Members {
		m := &memberDigest{Member: listed.Member}
		members = append(members, m)
		preparing.Add(1)
		working.Go(func() {
			prepared := sync.OnceFunc(preparing.Done)
			defer prepared()
			m.digest, m.err = n.awaitDigest(ctx, m.Member, order, prepared, marked)
		})
	}
	preparing.Wait()
	if err := n.logChore(chore{digestID: order.ID}); err != nil {
		cancel(err)
	}
	close(marked)
	working.Wait()
	if ctx.Err() != nil {
		return nil, errNotLeader
	}
	return members, nil
}

// awaitDigest asks again and again, which also renews the member's lease.
func (n *Node) awaitDigest(ctx context.Context, m Member, order digestOrder, prepared func(), marked <-chan struct{}) (digest, error) {
	const maxPause, maxLag = 200 * time.Millisecond, time.Minute
	ask := func(ctx context.Context) (digest, error) {
		if m.ID == n.self.ID {
			return n.takeDigest(order)
		}
		ctx, cancel := context.WithTimeout(ctx, digestLease/2)
		defer cancel()
		return digestMethod.Ask(ctx, n.link, m, order)
	}
	var lagging <-chan time.Time
	for pause := time.Millisecond; ; pause = min(2*pause, maxPause) {
		d, err := ask(ctx)
		if err != nil || d.Stage == digestDone {
			return d, err
		}
		if d.Stage >= awaitingMarker {
			prepared()
		}
		if d.Stage == hashing {
			marked, lagging = nil, nil
		}
		select {
		case <-time.After(pause):
			continue
		case <-marked:
			marked, lagging = nil, time.After(maxLag)
			continue
		case <-lagging:
			err = errors.New("it is too far behind the leader")
		case <-ctx.Done():
			err = ctx.Err()
		}
		order.Cancel = true
		_, _ = ask(n.lifetime) // Its lease would end the job too, only later.
		return digest{}, err
	}
}

func digested(members []*memberDigest) []*memberDigest {
	return slices.DeleteFunc(slices.Clone(members), func(m *memberDigest) bool { return m.err != nil || len(m.Buckets) != digestBuckets })
}

func differentBuckets(members []*memberDigest) (buckets []int) {
	members = digested(members)
	for i := range digestBuckets {
		if slices.ContainsFunc(members, func(m *memberDigest) bool { return m.Buckets[i] != members[0].Buckets[i] }) {
			buckets = append(buckets, i)
		}
	}
	return buckets
}

func differentKeys(members []*memberDigest) (keys []DifferentKey) {
	const maxKeys = 20
	members = digested(members)
	byName := map[uint64]map[string]keyDigest{}
	for _, m := range members {
		for _, key := range m.Listed {
			if byName[key.NameHash] == nil {
				byName[key.NameHash] = map[string]keyDigest{}
			}
			byName[key.NameHash][m.Name] = key
		}
	}
	for _, byNode := range byName {
		var key DifferentKey
		groups := map[uint64][]string{}
		for _, m := range members {
			if held, found := byNode[m.Name]; found {
				key.DB, key.Name, groups[held.Hash] = held.DB, held.Name, append(groups[held.Hash], m.Name)
			} else {
				key.Missing = append(key.Missing, m.Name)
			}
		}
		if len(groups) > 1 || key.Missing != nil {
			key.Groups = slices.SortedFunc(maps.Values(groups), slices.Compare)
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b DifferentKey) int { return cmp.Or(a.DB-b.DB, bytes.Compare(a.Name, b.Name)) })
	return keys[:min(len(keys), maxKeys)]
}
