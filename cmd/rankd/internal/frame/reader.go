// Package frame cuts a client's byte stream into commands.
//
// It guards redcon's parser, which panics or spins on hostile lengths and
// starts over on every partial command: redcon sees only whole, valid frames.
package frame

import (
	"errors"
	"io"

	"github.com/tidwall/redcon"

	"rankd/cmd/rankd/internal/budget"
)

// ErrNoMemory says that the budget has no room for some input.
var ErrNoMemory = errors.New("there is no memory for the input")

// Reader buffers one connection's input. Its memory follows the bytes that have
// arrived, never a length that was announced.
type Reader struct {
	Limits Limits
	Charge budget.Charge

	buffer    []byte
	start     int // where the next command begins
	guard     guard
	args      [][]byte // backs the commands returned since the last Fill
	readBytes int      // what the last Fill brought

	skipping   bool // the command under way is dropped as it arrives
	unreported bool // Next has yet to say so
}

// Buffered is the number of bytes that belong to no returned command.
func (r *Reader) Buffered() int { return len(r.buffer) - r.start }

// Fill reads from source at most once. It invalidates the commands returned so far.
// It fails with ErrNoMemory only if input piles up because Next is not called.
func (r *Reader) Fill(source io.Reader) (n int, err error) {
	if !r.makeRoom() {
		if r.guard.count == 0 {
			return 0, ErrNoMemory
		}
		r.skipping, r.unreported = true, true
		return 0, nil
	}
	n, err = source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer, r.readBytes = r.buffer[:len(r.buffer)+n], n
	return n, err
}

// Next returns the next whole command, or nil if it has not all arrived. ErrNoMemory takes
// the place of one command, whose bytes are skipped. Any other error is a reply to send
// before closing the connection.
func (r *Reader) Next() (args [][]byte, err error) {
	if r.unreported {
		r.unreported = false
		return nil, ErrNoMemory
	}
	for len(args) == 0 && r.start < len(r.buffer) {
		data := r.buffer[r.start:]
		size, count, err := r.guard.scan(data, r.Limits)
		if size == 0 {
			if err == nil && !r.skipping && !r.Charge.CouldHold(r.guard.leastBytes()) {
				r.skipping, err = true, ErrNoMemory
			}
			return nil, err
		}
		r.start += size
		switch {
		case r.skipping:
			r.skipping = false
		case data[0] != '*':
			args, err = splitInline(data[:size])
			if err == nil && len(args) > r.Limits.Args {
				err = r.Limits.errArgs()
			}
		case count > 0:
			if args = r.reserveArgs(count); args == nil {
				return nil, ErrNoMemory
			}
			_, args, _, _, err = redcon.ReadNextCommand(data[:size], args)
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}
