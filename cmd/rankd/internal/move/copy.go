package move

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
)

const (
	// hookTimeout bounds the wait for Hooks.BeforeFreeze.
	hookTimeout = time.Minute
	// idleInterval is the pause of a copy that has nothing to send and may not freeze yet.
	idleInterval = 20 * time.Millisecond
)

// slotCopy is the reading side of one attempt.
type slotCopy struct {
	id       handover.MoveID
	attempt  int
	export   *engine.Export
	progress engine.ExportProgress // as of the latest read
	ahead    chan chunkRead        // nil unless the next chunk is being read

	// prepare starts Hooks.BeforeFreeze, once. prepared is closed when that has ended, and prepareErr is then set.
	prepare       func()
	prepared      chan struct{}
	prepareErr    error
	stopPreparing context.CancelFunc
	workers       sync.WaitGroup
}

type chunkRead struct {
	chunk []byte
	err   error
}

func (m *Mover) startCopy(move *handover.Move) (*slotCopy, error) {
	export, err := m.engine.StartExport(move.Slots)
	if err != nil {
		return nil, err
	}
	c := &slotCopy{id: move.MoveID, attempt: move.Attempt, export: export, prepared: make(chan struct{})}
	ctx, stop := context.WithCancel(context.Background())
	c.stopPreparing = stop
	c.prepare = sync.OnceFunc(func() {
		c.workers.Go(func() {
			c.prepareErr = m.prepareFreeze(ctx, move)
			close(c.prepared)
		})
	})
	return c, nil
}

func (m *Mover) prepareFreeze(ctx context.Context, move *handover.Move) error {
	if m.Hooks.BeforeFreeze == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	for {
		err := m.Hooks.BeforeFreeze(ctx, move)
		if err == nil {
			return nil
		}
		if !groups.Sleep(ctx, idleInterval) {
			return fmt.Errorf("the slots could not be frozen within %v: %w", hookTimeout, err)
		}
	}
}

func (c *slotCopy) isFor(move *handover.Move) bool {
	return move != nil && move.MoveID == c.id && move.Attempt == c.attempt && move.Phase != handover.Released
}

func (c *slotCopy) read(ctx context.Context, move *handover.Move) handover.Result {
	chunk, err := c.next()
	if err != nil {
		return handover.Result{Err: err}
	}
	c.progress = c.export.Progress()
	result := handover.Result{Chunk: chunk, LeftBytes: c.progress.LeftBytes}
	if chunk == nil && move.Phase == handover.Freezing {
		result.Checksum = binary.BigEndian.AppendUint64(nil, c.export.Checksum())
	}
	if chunk != nil && (!c.progress.Walked || c.progress.LeftBytes > engine.MaxChunkBytes) {
		c.readAhead()
	}
	if !c.progress.Walked {
		return result
	}
	c.prepare()
	if chunk == nil {
		select {
		case <-c.prepared:
		case <-time.After(idleInterval):
		case <-ctx.Done():
		}
	}
	select {
	case <-c.prepared:
		result.Walked, result.Err = true, c.prepareErr
	default:
	}
	return result
}

// readAhead reads the next chunk while the target logs the last.
func (c *slotCopy) readAhead() {
	ahead := make(chan chunkRead, 1)
	c.ahead = ahead
	c.workers.Go(func() {
		chunk, err := c.export.Next()
		ahead <- chunkRead{chunk, err}
	})
}

// next returns nil only from a read that starts now, because one from before the freeze would miss the last writes.
func (c *slotCopy) next() ([]byte, error) {
	if c.ahead != nil {
		read := <-c.ahead
		c.ahead = nil
		if read.chunk != nil || read.err != nil {
			return read.chunk, read.err
		}
	}
	return c.export.Next()
}

func (c *slotCopy) close() {
	c.stopPreparing()
	c.export.Close()
	c.workers.Wait()
}
