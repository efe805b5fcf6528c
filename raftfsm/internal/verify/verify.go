// Package verify compares the data of all members while they serve.
//
// The leader tells every member to get ready for a digest, and then logs an entry that
// carries a marker. Each member hashes a snapshot that it takes right after that entry,
// so all digests describe the same point in the log.
package verify

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/peer"
)

const (
	verifyMethod peer.Method[peer.Empty, Verification] = "/verify"
	digestMethod peer.Method[digestRequest, digest]    = "/digest"
)

// Config configures New. Every field but Link must be set.
type Config struct {
	Group    *cluster.Group
	Router   *cluster.Router
	Monitor  *cluster.Monitor
	Link     *peer.Link // nil for a node on its own
	Digester *Digester
	// CheckReady returns an error unless the node is serving.
	CheckReady func() error
	// LogMarker returns once this node has applied an entry that carries the marker.
	// A marker is random text of at least 26 bytes, and is logged at most once.
	LogMarker func(marker string) error
}

// Verifier runs verifications on the leader, and takes this node's part in them.
type Verifier struct {
	lifetime context.Context
	config   Config
	running  sync.Mutex // held by the leader during a verification
}

// New returns a Verifier, and registers its calls on the link.
func New(lifetime context.Context, config Config) *Verifier {
	v := &Verifier{lifetime: lifetime, config: config}
	if config.Link != nil {
		verifyMethod.Handle(config.Link, v.handleVerify)
		digestMethod.Handle(config.Link, v.handleDigest)
	}
	return v
}

// Verify has the leader compare the data of all members.
func (v *Verifier) Verify() (result Verification, err error) {
	first := cluster.FirstRelease()
	for _, m := range v.config.Group.Status().Members {
		// The release in the status may be from before an upgrade, so the member is asked again.
		if m.Release.MaxLevel <= first.MaxLevel && v.config.Monitor.Ask(m)[m.ID].Release == first {
			return result, fmt.Errorf("%s runs version %s, which cannot take a digest; upgrade it first", m.Name, first.Version)
		}
	}
	err = v.config.Router.WithLeader(func(route *cluster.Route) (err error) {
		result, err = cluster.AskLeader(v.config.Router, route, verifyMethod, v.handleVerify, peer.Empty{})
		if err != nil {
			// A verification changes no data, so it is safe to repeat after any failure.
			return peer.Refusal(fmt.Sprintf("the leader %s did not finish: %v", route.Leader.Name, err))
		}
		return nil
	})
	return result, err
}

func (v *Verifier) handleDigest(request digestRequest) (digest, error) {
	if err := v.config.CheckReady(); err != nil {
		return digest{}, err
	}
	return v.config.Digester.poll(v.lifetime, request)
}

func (v *Verifier) handleVerify(peer.Empty) (result Verification, err error) {
	// With 100 million keys, this many buckets hold about 100,000 keys.
	const maxListedBuckets = 4
	route := v.config.Router.Current()
	members := v.config.Group.Status().Members
	if !route.IsLocal || v.config.CheckReady() != nil {
		return result, cluster.ErrNotLeader
	}
	if !v.running.TryLock() {
		return result, errors.New("another verification is running")
	}
	defer v.running.Unlock()
	digests, err := v.digestAll(route.Context(), members, nil)
	if err != nil {
		return result, err
	}
	for _, d := range digests {
		result.Entries = max(result.Entries, d.Entries)
		result.Nodes = append(result.Nodes, d.summary())
	}
	if buckets := differentBuckets(digests); len(buckets) > 0 {
		// The difference is reported even if the second digest fails to name its keys.
		digests, _ = v.digestAll(route.Context(), members, buckets[:min(len(buckets), maxListedBuckets)])
		result.Keys = differentKeys(digests)
	}
	return result, nil
}

// digestAll waits until every member is ready for the marker, logs the marker, and collects the digests.
func (v *Verifier) digestAll(ctx context.Context, members []cluster.MemberStatus, listedBuckets []int) ([]*memberDigest, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request := digestRequest{ID: rand.Text(), Listed: listedBuckets}
	var digests []*memberDigest
	var preparing, working sync.WaitGroup
	marked := make(chan struct{})
	for _, m := range members {
		d := &memberDigest{Member: m.Member}
		digests = append(digests, d)
		preparing.Add(1)
		working.Go(func() {
			prepared := sync.OnceFunc(preparing.Done)
			defer prepared()
			d.digest, d.err = v.awaitDigest(ctx, d.Member, request, prepared, marked)
		})
	}
	preparing.Wait()
	if err := v.config.LogMarker(request.ID); err != nil {
		cancel(err)
	}
	close(marked)
	working.Wait()
	if ctx.Err() != nil {
		return nil, cluster.ErrNotLeader
	}
	return digests, nil
}

// awaitDigest polls a member until its digest is done. Each poll also renews the member's lease.
// It calls prepared when the member is ready for the marker, and marked is closed once the marker is logged.
func (v *Verifier) awaitDigest(ctx context.Context, m cluster.Member, request digestRequest, prepared func(), marked <-chan struct{}) (digest, error) {
	const maxPause, maxLag = 200 * time.Millisecond, time.Minute
	var lagging <-chan time.Time
	for pause := time.Millisecond; ; pause = min(2*pause, maxPause) {
		d, err := v.askForDigest(ctx, m, request)
		if err != nil || d.Stage == digestDone {
			return d, err
		}
		if d.Stage >= awaitingMarker {
			prepared()
		}
		if d.Stage == hashing { // The member has reached the marker, and may take as long as it needs.
			marked, lagging = nil, nil
		}
		select {
		case <-time.After(pause):
			continue
		case <-marked:
			marked = nil
			lagging = time.After(maxLag)
			continue
		case <-lagging:
			err = errors.New("it is too far behind the leader")
		case <-ctx.Done():
			err = ctx.Err()
		}
		request.Cancel = true
		_, _ = v.askForDigest(v.lifetime, m, request) // If this fails, the job ends when its lease does.
		return digest{}, err
	}
}

func (v *Verifier) askForDigest(ctx context.Context, m cluster.Member, request digestRequest) (digest, error) {
	if m.ID == v.config.Group.Self().ID {
		return v.handleDigest(request)
	}
	ctx, cancel := context.WithTimeout(ctx, digestLease/2)
	defer cancel()
	return digestMethod.Ask(ctx, v.config.Link, m, request)
}
