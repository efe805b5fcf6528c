package frame

import (
	"time"

	"rankd/engine/resp"
)

const (
	minBufferBytes = 4 << 10
	// A busy pipeline's buffer grows to this, and with it the run of commands
	// that share a sync. Only a single longer command takes it further.
	pipelineBufferBytes = 512 << 10
	keptArgs            = pipelineBufferBytes / 8

	argBytes = 24
	// The budget is not asked for this many arguments, so a small command is never refused.
	fewArgs = 2 << 10
	// memoryPatience is how long a command waits for the memory that others hold.
	memoryPatience = 5 * time.Second
)

// makeRoom reports false if the buffer is full and the budget allows no larger one.
func (r *Reader) makeRoom() bool {
	if r.skipping {
		r.start += r.guard.forget(r.Buffered())
	}
	rest, size := r.Buffered(), cap(r.buffer)
	switch {
	case rest == size:
		size = r.grownSize()
	case len(r.buffer) == size && size < pipelineBufferBytes:
		if larger := min(2*size, pipelineBufferBytes); r.Charge.Prefer(larger) {
			size = larger
		}
	case size > pipelineBufferBytes && rest < pipelineBufferBytes/2:
		size = pipelineBufferBytes
	case size > minBufferBytes && max(rest, r.readBytes) < size/8:
		size = max(size/2, minBufferBytes)
	}
	r.resize(size)
	return size > rest
}

// grownSize is the next size of a buffer that holds one unfinished command and nothing else.
func (r *Reader) grownSize() int {
	const trustFactor, trailingArgs = 8, 8
	g, size := &r.guard, cap(r.buffer)
	if size < 2*maxLineBytes { // A line cannot be skipped, so it has to fit.
		return max(2*size, minBufferBytes)
	}
	// Going straight to the end of a long argument spares a copy, and the slack that doubling leaves.
	least, end := size+size/8, g.argEnd+minBufferBytes
	if end > trustFactor*size {
		least = 2 * size
	} else {
		least = max(least, end)
	}
	endIsKnown := g.count > 0 && g.count-g.seen <= trailingArgs && size >= pipelineBufferBytes
	if doubled := max(2*size, least); !endIsKnown && r.Charge.Prefer(doubled) {
		return doubled
	}
	if r.Charge.Await(least, time.Now().Add(memoryPatience)) != nil {
		return size
	}
	return least
}

func (r *Reader) resize(size int) {
	if rest := r.buffer[r.start:]; size != cap(r.buffer) {
		r.buffer, r.args = resp.Append(make([]byte, 0, size), rest), nil
	} else if r.start > 0 {
		r.buffer = r.buffer[:copy(r.buffer, rest)]
	}
	r.start, r.args = 0, r.args[:0]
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

// reserveArgs returns nil if the budget has no room.
func (r *Reader) reserveArgs(count int) [][]byte {
	if cap(r.args)-len(r.args) < count {
		size := max(count, min(2*cap(r.args), keptArgs))
		if !r.Charge.Prefer(cap(r.buffer) + size*argBytes) {
			size = count
			if count > fewArgs && r.Charge.Await(cap(r.buffer)+size*argBytes, time.Now().Add(memoryPatience)) != nil {
				return nil
			}
		}
		r.args = make([][]byte, 0, size)
		r.Charge.Set(r.heldBytes())
	}
	from := len(r.args)
	r.args = r.args[:from+count]
	return r.args[from : from : from+count]
}
