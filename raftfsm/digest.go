package raftfsm

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"rankd/engine"
)

// A digest sums the hashes of the keys in buckets, so that its size does not depend on
// theirs. To name a key, a second digest lists the keys of the buckets that differed.
const digestBuckets = 4096

// digestLease is how long a node works on a digest that the leader no longer asks about.
const digestLease = 10 * time.Second

// digestOrder starts a digest when a node first gets it, and asks for its progress after that.
type digestOrder struct {
	ID     string
	Listed []int // the buckets whose keys to list
	Cancel bool
}

type digestStage int

const (
	awaitingSnapshot digestStage = iota // The engine takes one snapshot at a time, and a digest needs one.
	awaitingMarker
	hashing
	digestDone
)

type digest struct {
	Stage   digestStage
	Entries int // how many the data reflects
	Keys    int
	State   uint64
	Buckets []uint64
	Listed  []keyDigest
}

type keyDigest struct {
	DB       int
	Name     []byte // cut short if it is long
	NameHash uint64
	Hash     uint64
}

// digester takes this node's digests, one at a time.
type digester struct {
	engine *engine.Engine
	// snapshotSlot is filled by whoever has, or is about to have, the engine's snapshot.
	snapshotSlot chan struct{}

	mu  sync.Mutex
	job *digestJob // the latest
}

type digestJob struct {
	order    digestOrder
	cancel   context.CancelFunc
	lease    *time.Timer
	captured chan *engine.Snapshot

	// The digester's lock guards these.
	result digest
	err    error
}

func newDigester(e *engine.Engine) *digester {
	return &digester{engine: e, snapshotSlot: make(chan struct{}, 1)}
}

// withSnapshotSlot waits for the slot, and holds it during work.
func (d *digester) withSnapshotSlot(ctx context.Context, work func() error) error {
	select {
	case d.snapshotSlot <- struct{}{}:
		defer func() { <-d.snapshotSlot }()
		return work()
	case <-ctx.Done():
		return errStopping
	}
}

func (n *Node) takeDigest(order digestOrder) (digest, error) {
	d := n.machine.digester
	d.mu.Lock()
	defer d.mu.Unlock()
	if !n.ready.Load() {
		return digest{}, ErrLoading
	}
	if d.job == nil || d.job.order.ID != order.ID {
		d.start(n.lifetime, order)
	}
	if order.Cancel {
		d.job.cancel()
	}
	d.job.lease.Reset(digestLease)
	return d.job.result, d.job.err
}

func (d *digester) start(ctx context.Context, order digestOrder) {
	if d.job != nil {
		d.job.cancel()
	}
	ctx, cancel := context.WithCancel(ctx)
	job := &digestJob{order: order, cancel: cancel, lease: time.AfterFunc(digestLease, cancel), captured: make(chan *engine.Snapshot, 1)}
	d.job = job
	go func() {
		defer cancel()
		err := d.withSnapshotSlot(ctx, func() error { return d.run(ctx, job) })
		d.mu.Lock()
		defer d.mu.Unlock()
		job.err = err
	}()
}

func (d *digester) setStage(job *digestJob, stage digestStage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	job.result.Stage = stage
}

// capture is called between two entries, after the one that carries the marker.
func (d *digester) capture(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if job := d.job; job != nil && job.order.ID == id && job.result.Stage == awaitingMarker {
		job.result.Stage, job.result.Entries = hashing, d.engine.Entries()
		job.captured <- d.engine.Snapshot()
	}
}

func (d *digester) run(ctx context.Context, job *digestJob) error {
	d.setStage(job, awaitingMarker)
	select {
	case data := <-job.captured:
		defer data.Close()
		return d.hash(ctx, job, data)
	case <-ctx.Done():
	}
	d.setStage(job, awaitingSnapshot) // From here on capture leaves the job alone.
	select {
	case data := <-job.captured:
		data.Close()
	default:
	}
	return errors.New("the digest was given up")
}

func (d *digester) hash(ctx context.Context, job *digestJob, data *engine.Snapshot) (err error) {
	const maxNameBytes = 256
	result := digest{Stage: digestDone, Buckets: make([]uint64, digestBuckets)}
	result.State, err = data.Digest(func(db int, key []byte, hash uint64) {
		nameHash := xxh3.HashSeed(key, uint64(db))
		bucket := int(nameHash % digestBuckets)
		result.Buckets[bucket] += hash
		if db < engine.Databases {
			result.Keys++
		}
		if slices.Contains(job.order.Listed, bucket) {
			result.Listed = append(result.Listed, keyDigest{db, slices.Clone(key[:min(len(key), maxNameBytes)]), nameHash, hash})
		}
	}, ctx.Err)
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	result.Entries = job.result.Entries
	job.result = result
	return nil
}
