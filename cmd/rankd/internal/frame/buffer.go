package frame

import (
	"errors"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/engine/resp"
)

const (
	minBufferBytes = 4 << 10
	// The buffer of a busy pipeline grows to this size, so that more commands share a
	// sync. The buffer grows further only to hold a single longer command.
	pipelineBufferBytes = 512 << 10
	keptArgs            = pipelineBufferBytes / 8

	argBytes = 24
	// Up to this many arguments need no approval from the budget, so a small command is never refused.
	fewArgs = 2 << 10
	// memoryTimeout is how long a command waits for the memory that others hold.
	memoryTimeout = 5 * time.Second
)

// prepareBuffer makes space for a read. It fails with ErrBusy or ErrNoMemory if the buffer
// is full and the budget allows no larger one.
func (r *Reader) prepareBuffer() (err error) {
	if r.skipping {
		r.start += r.guard.discardScanned(r.Buffered())
	}
	rest, size := r.Buffered(), cap(r.buffer)
	switch {
	case rest == size:
		size, err = r.grownSize()
	case len(r.buffer) == size && size < pipelineBufferBytes:
		if larger := min(2*size, pipelineBufferBytes); r.Charge.GrowIfSpare(larger) {
			size = larger
		}
	case size > pipelineBufferBytes && rest < pipelineBufferBytes/2:
		size = pipelineBufferBytes
	case size > minBufferBytes && max(rest, r.readBytes) < size/8:
		size = max(size/2, minBufferBytes)
	}
	if !errors.Is(err, ErrBusy) {
		r.resize(size)
	}
	return err
}

// grownSize is the next size of a buffer that holds one unfinished command and nothing else.
func (r *Reader) grownSize() (int, error) {
	const maxGrowthFactor, trailingArgs = 8, 8
	g, size := &r.guard, cap(r.buffer)
	if size < 2*maxLineBytes { // A line cannot be skipped, so it has to fit.
		return max(2*size, minBufferBytes), nil
	}
	// Growing straight to the end of a long argument avoids a copy, and the unused space that doubling leaves.
	least, end := size+size/8, g.argEnd+minBufferBytes
	if end > maxGrowthFactor*size {
		least = 2 * size
	} else {
		least = max(least, end)
	}
	endIsKnown := g.count > 0 && g.count-g.seen <= trailingArgs && size >= pipelineBufferBytes
	if doubled := max(2*size, least); !endIsKnown && r.Charge.GrowIfSpare(doubled) {
		return doubled, nil
	}
	if err := r.require(least); err != nil {
		return size, err
	}
	return least, nil
}

// require raises the charge without waiting. It fails with ErrBusy if waiting could help and
// has not been tried, and otherwise with ErrNoMemory.
func (r *Reader) require(sizeBytes int) error {
	err := r.Charge.Require(sizeBytes)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, budget.ErrBusy) && !r.hasWaited:
		r.wantedBytes = sizeBytes
		return ErrBusy
	}
	return ErrNoMemory
}

// AwaitMemory must follow ErrBusy. It waits a limited time for other clients to free memory.
// It is the only method that waits for anything but the source.
func (r *Reader) AwaitMemory() {
	_ = r.Charge.Await(r.wantedBytes, time.Now().Add(memoryTimeout)) // The repeated call reports a failure.
	r.hasWaited = true
}

func (r *Reader) resize(size int) {
	rest := r.buffer[r.start:]
	if size != cap(r.buffer) {
		r.buffer, r.args = resp.Append(make([]byte, 0, size), rest), nil
	} else if r.start > 0 {
		r.buffer = r.buffer[:copy(r.buffer, rest)]
	}
	r.start, r.args, r.hasWaited = 0, r.args[:0], false
	if cap(r.args) > keptArgs {
		r.args = nil
	}
	r.Charge.Set(r.heldBytes())
}

func (r *Reader) heldBytes() int { return cap(r.buffer) + cap(r.args)*argBytes }

// SpareBytes is what Shrink would free.
func (r *Reader) SpareBytes() int {
	if r.Buffered() >= minBufferBytes {
		return 0
	}
	return r.heldBytes() - minBufferBytes
}

// Shrink frees the memory that is kept for speed. It invalidates the commands returned so far.
func (r *Reader) Shrink() {
	if r.SpareBytes() > 0 {
		r.args = nil
		r.resize(minBufferBytes)
	}
}

// reserveArgs returns an empty slice with a capacity of count, or ErrBusy or ErrNoMemory.
func (r *Reader) reserveArgs(count int) ([][]byte, error) {
	if cap(r.args)-len(r.args) < count {
		size := max(count, min(2*cap(r.args), keptArgs))
		var err error
		if !r.Charge.GrowIfSpare(cap(r.buffer) + size*argBytes) {
			size = count
			if count > fewArgs {
				err = r.require(cap(r.buffer) + size*argBytes)
			}
		}
		r.hasWaited = false
		if err != nil {
			return nil, err
		}
		r.args = make([][]byte, 0, size)
		r.Charge.Set(r.heldBytes())
	}
	from := len(r.args)
	r.args = r.args[:from+count]
	return r.args[from : from : from+count], nil
}
