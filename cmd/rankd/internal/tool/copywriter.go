package tool

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// maxCommandBytes is rankd's limit for one command, less some room for the protocol's framing.
const maxCommandBytes = 128<<20 - 64<<10

// A copyWriter sends writes in pipelines of a bounded size. After an error it sends nothing more.
type copyWriter struct {
	target    *openDatabase
	pipeline  redis.Pipeliner
	keys      []string // the key that each queued write helps to copy
	sizeBytes int
	err       error
}

func newCopyWriter(target *openDatabase) *copyWriter {
	return &copyWriter{target: target, pipeline: target.Pipeline()}
}

// write queues a command for the staging key of a transfer.
func (w *copyWriter) write(ctx context.Context, t *transfer, command ...string) {
	sizeBytes := totalBytes(command)
	if w.err == nil && sizeBytes > maxCommandBytes && w.target.isRankd() {
		w.err = fmt.Errorf("%q: it has an item of %d MiB, which is more than rankd takes in one command", t.key, sizeBytes>>20)
	}
	if w.err != nil {
		return
	}
	w.pipeline.Do(ctx, arguments(command)...)
	w.keys, w.sizeBytes = append(w.keys, t.key), w.sizeBytes+sizeBytes
	if w.sizeBytes >= roundBytes || len(w.keys) >= itemsPerRound {
		_ = w.flush(ctx) // The writer keeps the error.
	}
}

// writeItems adds a piece to a staging key, in as many commands as its size needs.
func (w *copyWriter) writeItems(ctx context.Context, t *transfer, items []keyItem) {
	name := commandsByType[t.typeName].add
	if t.typeName == "string" && t.filled {
		name = "APPEND"
	}
	for len(items) > 0 {
		command, sizeBytes, n := []string{name, t.staging}, 0, 0
		for ; n < len(items) && n < itemsPerRound && (n == 0 || sizeBytes+items[n].sizeBytes() <= pieceBytes); n++ {
			switch item := items[n]; t.typeName {
			case "zset":
				command = append(command, item.value[0], item.name)
			case "hash", "set":
				command = append(append(command, item.name), item.value...)
			default:
				command = append(command, item.value...)
			}
			sizeBytes += items[n].sizeBytes()
		}
		w.write(ctx, t, command...)
		items, t.filled = items[n:], true
	}
}

// keepAlive renews the lifetime of a staging key.
func (w *copyWriter) keepAlive(ctx context.Context, t *transfer) {
	w.write(ctx, t, "EXPIRE", t.staging, fmt.Sprint(stagingLifetime.Seconds()))
}

// flush sends the queued writes, and returns the first error that any write has met.
func (w *copyWriter) flush(ctx context.Context) error {
	if w.err != nil {
		return w.err
	}
	replies, _ := w.pipeline.Exec(ctx) // Each reply carries its own error.
	for i, reply := range replies {
		if err := reply.Err(); err != nil {
			w.err = fmt.Errorf("%q: %w", w.keys[i], err)
			break
		}
	}
	w.keys, w.sizeBytes = w.keys[:0], 0
	return w.err
}
