package replica

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rdbload"
	"rankd/cmd/rankd/internal/rights"
)

var errForeignPosition = fmt.Errorf("the key %s was changed or deleted, perhaps by another import", PositionKey)

// target applies transactions to rankd exactly once. Each one stores a new position, and applies only if the stored
// position is still the previous one. After a lost reply, the stored position tells whether to send it again.
type target struct {
	nodes  []*redis.Options
	homeDB int
	log    *slog.Logger
	// outOfTime ends the retries.
	outOfTime <-chan struct{}

	node       int
	client     *redis.Client
	connection *redis.Conn

	writer   string
	position position
	stored   string // position as JSON, or empty if rankd has none
	// isWatching says that the connection has watched the key, and has then read stored from it.
	isWatching bool

	isSharded   bool
	lanes       []*target // have only their connections
	slotCommits int64
}

func newTarget(nodes []*redis.Options, homeDB int, log *slog.Logger, outOfTime <-chan struct{}) *target {
	return &target{nodes: nodes, homeDB: homeDB, log: log, outOfTime: outOfTime, writer: rand.Text()}
}

func (t *target) close() {
	for _, lane := range t.lanes {
		lane.close()
	}
	if t.client != nil {
		_ = t.connection.Close() // No reply is awaited any more.
		_ = t.client.Close()
	}
	t.client, t.isWatching = nil, false
}

// isTransient reports whether another attempt may succeed.
func isTransient(err error) bool {
	if isPartlyApplied(err) || errors.Is(err, errForeignPosition) {
		return false
	}
	reply, isReply := errors.AsType[redis.Error](err)
	hasPrefix := func(prefix string) bool { return redis.HasErrorPrefix(reply, prefix) }
	return !isReply || errors.Is(err, redis.Nil) || slices.ContainsFunc([]string{"TRYAGAIN", "UNKNOWN", "LOADING", "MASTERDOWN", "CLUSTERDOWN", "NOTDONE", "max number of clients"}, hasPrefix)
}

// retry calls attempt until it has no transient error, each time with a connection to the next node.
func (t *target) retry(attempt func(context.Context) error) error {
	for pause := leastPause; ; pause = min(2*pause, mostPause) {
		if t.client == nil {
			options := *t.nodes[t.node]
			options.DB = t.homeDB
			t.client = rights.NewClient(&options)
			t.connection = t.client.Conn()
		}
		// A signal must not cancel the attempt, because the import goes on to drain.
		err := attempt(context.Background())
		if err == nil || !isTransient(err) {
			return err
		}
		address := t.nodes[t.node].Addr
		t.close()
		t.node = (t.node + 1) % len(t.nodes)
		t.log.Warn("rankd failed, and the import will try again", "address", address, "error", err)
		select {
		case <-t.outOfTime:
			return fmt.Errorf("rankd at %s: %w", address, err)
		case <-time.After(pause):
		}
	}
}

// queueWatch adds a watch and a read of a key to a pipeline. The result returns the value once that has run.
func queueWatch(ctx context.Context, pipeline redis.Pipeliner, key string) func() (string, error) {
	watch, get := pipeline.Do(ctx, "WATCH", key), pipeline.Get(ctx, key)
	return func() (string, error) {
		if watch.Err() == nil && !errors.Is(get.Err(), redis.Nil) {
			return get.Result()
		}
		return "", watch.Err()
	}
}

func (t *target) watch(ctx context.Context, key string) (stored string, err error) {
	pipeline := t.connection.Pipeline()
	pipeline.Do(ctx, "UNWATCH")
	result := queueWatch(ctx, pipeline, key)
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	return result()
}

// checkRights tries the commands that the import needs only later, as when it drains and gives the keys their deadlines.
func (t *target) checkRights(unusedKey string) error {
	return t.retry(func(ctx context.Context) error {
		return rights.Require(ctx, t.connection, []string{"UNWATCH"}, []string{"SELECT", strconv.Itoa(t.homeDB)}, []string{"TIME"},
			[]string{"SCAN", "0", "COUNT", "1"}, []string{"PEXPIRETIME", unusedKey}, []string{"PEXPIREAT", unusedKey, "1"}, []string{"UNLINK", unusedKey})
	})
}

// open reads the stored position. It writes nothing, so an import that is then refused leaves a running one alone.
func (t *target) open() error {
	err := t.retry(func(ctx context.Context) (err error) {
		t.stored, err = t.watch(ctx, PositionKey)
		return err
	})
	t.position, t.isWatching = position{}, false
	if err != nil || t.stored == "" {
		return err
	}
	if err := json.Unmarshal([]byte(t.stored), &t.position); err != nil {
		return fmt.Errorf("the key %s holds no position; delete it: %w", PositionKey, err)
	}
	return nil
}

// commit applies writes and stores the next position.
func (t *target) commit(writes []rdbload.Write, next position) error {
	if !t.isSharded || len(writes) == 0 {
		return t.commitTogether(writes, next)
	}
	// Another import may have taken over, and the first deadline must be on record before any key can expire.
	before := t.position
	before.FirstDeadline = next.FirstDeadline
	if err := t.commitTogether(nil, before); err != nil {
		return err
	}
	err := t.commitBySlot(writes, next)
	switch {
	case isPartlyApplied(err) && next.Phase == following:
		return t.startOver(err, next)
	case err != nil || next.Offset == before.Offset:
		return err
	}
	return t.commitTogether(nil, next)
}

// startOver is for keys that no longer match the offset.
func (t *target) startOver(cause error, next position) error {
	next.Phase = loading
	return errors.Join(fmt.Errorf("%w; the next start takes a new snapshot", cause), t.commitTogether(nil, next))
}

// commitTogether needs one transaction.
func (t *target) commitTogether(writes []rdbload.Write, next position) error {
	next.Writer, next.Transaction = t.writer, t.position.Transaction+1
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	key := []byte(PositionKey)
	writes = append(slices.Clip(writes), rdbload.Write{DB: t.homeDB, Key: key, Args: rdbload.Command("SET", key, encoded)})
	err = t.retry(func(ctx context.Context) error { return t.attempt(ctx, writes, string(encoded)) })
	if err == nil || isPartlyApplied(err) {
		t.position, t.stored = next, string(encoded)
	}
	if isPartlyApplied(err) && next.Phase == following {
		return t.startOver(err, next)
	}
	return err
}

func (t *target) attempt(ctx context.Context, writes []rdbload.Write, next string) error {
	if !t.isWatching {
		switch stored, err := t.watch(ctx, PositionKey); {
		case err != nil:
			return err
		case stored == next:
			t.log.Warn("the transaction whose reply was lost has applied; only --verify can show whether rankd refused one of its writes")
			return nil
		case stored != t.stored:
			return errForeignPosition
		}
	}
	// The watch for the next transaction goes in the same round trip.
	pipeline := t.connection.Pipeline()
	transaction := rdbload.Queue(ctx, pipeline, t.homeDB, writes)
	result := queueWatch(ctx, pipeline, PositionKey)
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	stored, err := result()
	t.isWatching = err == nil && stored == next
	return transaction.Err()
}
