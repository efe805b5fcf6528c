package verify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
)

// A digest sums the hashes of the keys in this many buckets, so that its size does not depend
// on the size of the data. To name the keys that differ, a second digest lists the keys of the
// buckets that differed in the first.
const digestBuckets = 4096

// digestLease is how long a node goes on with a digest after the leader has last asked about it.
const digestLease = 10 * time.Second

// digestRequest starts a digest when a node first gets it. When repeated, it asks for the digest's progress.
type digestRequest struct {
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
	Entries int // how many log entries the data reflects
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

// Digester takes this node's digests, one at a time. It is safe for concurrent use.
type Digester struct {
	engine *engine.Engine
	// snapshotSlot is a semaphore. Its holder has the engine's one snapshot, or is about to take it.
	snapshotSlot chan struct{}

	mu  sync.Mutex
	job *digestJob // the latest job, or nil
}

type digestJob struct {
	request  digestRequest
	cancel   context.CancelFunc
	lease    *time.Timer
	captured chan *engine.Snapshot

	// The Digester's lock guards result and err.
	result digest
	err    error
}

// NewDigester returns an idle Digester.
func NewDigester(e *engine.Engine) *Digester {
	return &Digester{engine: e, snapshotSlot: make(chan struct{}, 1)}
}

// WithSnapshotSlot runs work while no digest or other such work uses the engine's one snapshot.
func (d *Digester) WithSnapshotSlot(ctx context.Context, work func() error) error {
	select {
	case d.snapshotSlot <- struct{}{}:
		defer func() { <-d.snapshotSlot }()
		return work()
	case <-ctx.Done():
		return await.ErrStopping
	}
}

// poll starts the digest of a request if the request is new, renews its lease, and returns its progress.
func (d *Digester) poll(ctx context.Context, request digestRequest) (digest, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.job == nil || d.job.request.ID != request.ID {
		d.start(ctx, request)
	}
	if request.Cancel {
		d.job.cancel()
	}
	d.job.lease.Reset(digestLease)
	return d.job.result, d.job.err
}

func (d *Digester) start(ctx context.Context, request digestRequest) {
	if d.job != nil {
		d.job.cancel()
	}
	ctx, cancel := context.WithCancel(ctx)
	job := &digestJob{request: request, cancel: cancel, lease: time.AfterFunc(digestLease, cancel), captured: make(chan *engine.Snapshot, 1)}
	d.job = job
	go func() {
		defer cancel()
		err := d.WithSnapshotSlot(ctx, func() error { return d.run(ctx, job) })
		d.mu.Lock()
		defer d.mu.Unlock()
		job.err = err
	}()
}

func (d *Digester) setStage(job *digestJob, stage digestStage) {
	d.mu.Lock()
	defer d.mu.Unlock()
	job.result.Stage = stage
}

// Capture takes the snapshot for the digest that a marker names. The state machine calls it
// right after the entry that carries the marker, and before the next entry.
func (d *Digester) Capture(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if job := d.job; job != nil && job.request.ID == id && job.result.Stage == awaitingMarker {
		job.result.Stage = hashing
		job.result.Entries = d.engine.Entries()
		job.captured <- d.engine.Snapshot()
	}
}

func (d *Digester) run(ctx context.Context, job *digestJob) error {
	d.setStage(job, awaitingMarker)
	select {
	case data := <-job.captured:
		defer data.Close()
		return d.hash(ctx, job, data)
	case <-ctx.Done():
	}
	d.setStage(job, awaitingSnapshot) // From here on Capture leaves the job alone.
	select {
	case data := <-job.captured:
		data.Close()
	default:
	}
	return errors.New("the digest was given up")
}

func (d *Digester) hash(ctx context.Context, job *digestJob, data *engine.Snapshot) (err error) {
	const maxNameBytes = 256
	result := digest{Stage: digestDone, Buckets: make([]uint64, digestBuckets)}
	result.State, err = data.Digest(func(db int, key []byte, hash uint64) {
		nameHash := xxh3.HashSeed(key, uint64(db))
		bucket := int(nameHash % digestBuckets)
		result.Buckets[bucket] += hash
		if db < engine.Databases {
			result.Keys++
		}
		if slices.Contains(job.request.Listed, bucket) {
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
