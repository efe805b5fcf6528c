package replica

// A sharded installation takes a transaction for one slot only. So each slot has a mark of its own, which
// does for that slot's writes what the position does for all. The position is stored once every slot has its writes.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rdbload"
	"rankd/engine/slot"
)

// lanes is the number of connections. A connection can watch only one slot at a time, and transactions that
// arrive together share a sync.
const lanes = 32

// mark says which writes a slot has. After a restart, the batches end at other offsets than before.
type mark struct {
	Load        string `json:"load"`
	Offset      int64  `json:"offset"`
	Writer      string `json:"writer"`
	Transaction int64  `json:"transaction"`
}

func markKey(n int) string { return PositionKey + ":{" + slot.ShortTag(n) + "}" }

// commitBySlot returns the first error of a slot, after all slots have been tried.
func (t *target) commitBySlot(writes []rdbload.Write, next position) error {
	bySlot := rdbload.BySlot(writes)
	t.slotCommits++
	slots := make(chan int, len(bySlot))
	for n := range bySlot {
		slots <- n
	}
	close(slots)
	for len(t.lanes) < min(lanes, len(bySlot)) {
		t.lanes = append(t.lanes, newTarget(t.nodes, t.homeDB, t.log, t.outOfTime))
	}
	failures := make([]error, len(t.lanes))
	var judging sync.Mutex // The judges of the writes share their counts.
	var running sync.WaitGroup
	for i, lane := range t.lanes {
		running.Go(func() {
			for n := range slots {
				own := mark{Load: next.Load, Writer: t.writer, Transaction: t.slotCommits}
				err := lane.retry(func(ctx context.Context) error { return lane.attemptSlot(ctx, markKey(n), own, bySlot[n], &judging) })
				if err != nil {
					failures[i] = err
					return
				}
			}
		})
	}
	running.Wait()
	if i := slices.IndexFunc(failures, isPartlyApplied); i >= 0 { // This one calls for a new snapshot.
		return failures[i]
	}
	return cmp.Or(failures...)
}

func isPartlyApplied(err error) bool {
	refused, isRefused := errors.AsType[*rdbload.WriteError](err)
	return isRefused && refused.OthersApplied
}

// attemptSlot applies those of a slot's writes that its mark does not cover. The watch stops an earlier
// attempt that is still on its way, or else that attempt stops this one.
func (t *target) attemptSlot(ctx context.Context, key string, next mark, writes []rdbload.Write, judging *sync.Mutex) error {
	text, err := t.watch(ctx, key)
	if err != nil {
		return err
	}
	var stored mark
	if text != "" && json.Unmarshal([]byte(text), &stored) != nil {
		return fmt.Errorf("%w, or the key %s", errForeignPosition, key)
	}
	if stored.Writer == next.Writer && stored.Transaction == next.Transaction {
		t.log.Warn("the transaction whose reply was lost has applied; only --verify can show whether rankd refused one of its writes")
		return nil
	}
	if stored.Load == next.Load {
		next.Offset = stored.Offset
	}
	writes = slices.DeleteFunc(slices.Clone(writes), func(w rdbload.Write) bool { return w.Offset != 0 && w.Offset <= next.Offset })
	if len(writes) == 0 {
		return nil
	}
	next.Offset = max(next.Offset, writes[len(writes)-1].Offset)
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	writes = append(writes, rdbload.Write{Key: []byte(key), Args: rdbload.Command("SET", []byte(key), encoded)})
	pipeline := t.connection.Pipeline()
	transaction := rdbload.Queue(ctx, pipeline, 0, writes)
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	judging.Lock()
	defer judging.Unlock()
	return rdbload.ExplainSpread(ctx, t.connection, writes, transaction.Err())
}

// removeMarks is for an import whose position is at or past every mark.
func (t *target) removeMarks() error {
	keys := make([]string, slot.Count)
	for n := range keys {
		keys[n] = markKey(n)
	}
	return t.retry(func(ctx context.Context) error {
		_, err := t.connection.Pipelined(ctx, func(pipeline redis.Pipeliner) error {
			for some := range slices.Chunk(keys, 1024) {
				pipeline.Unlink(ctx, some...)
			}
			return nil
		})
		return err
	})
}

const reasonCrossSlot = "its keys are in different slots of the sharded installation, so they need a hash tag in common"

func spansSlots(keys [][]byte) bool {
	return slices.ContainsFunc(keys[1:], func(key []byte) bool { return slot.Of(key) != slot.Of(keys[0]) })
}

// splitBySlot handles a command whose keys are all taken. It works only if no key's new value depends on another key.
func (t *translator) splitBySlot(name string, args, keys [][]byte) error {
	switch name {
	case "del", "unlink", "mset", "msetnx", "msetex":
		return t.split(name, args, keys)
	case "smove":
		return cmp.Or(t.add(keys[0], rdbload.Command("SREM", keys[0], args[3])), t.add(keys[1], rdbload.Command("SADD", keys[1], args[3])))
	}
	return t.stop(args, keys[0], reasonCrossSlot)
}
