// Package frame cuts a client's byte stream into commands.
//
// It guards redcon's parser, which panics or spins on hostile lengths and starts over on
// every partial command. The guard therefore passes only whole, valid frames to redcon.
package frame

import (
	"errors"
	"io"

	"github.com/tidwall/redcon"

	"rankd/cmd/rankd/internal/budget"
)

var (
	// ErrNoMemory says that the budget has no room for some input.
	ErrNoMemory = errors.New("there is no memory for the input")
	// ErrBusy says that other clients hold the memory that some input needs. No input is
	// lost: the caller must call AwaitMemory, and then repeat the call that failed.
	ErrBusy = errors.New("the input has to wait for memory")
)

// Reader buffers one connection's input. Its memory follows the bytes that have
// arrived, never a length that was announced.
type Reader struct {
	Limits Limits
	Charge budget.Charge

	buffer    []byte
	start     int // where the next command begins
	guard     guard
	args      [][]byte // backs the commands returned since the last Fill
	readBytes int      // how much the last Fill read

	skipping   bool // the command under way is dropped as it arrives
	unreported bool // Next has yet to report that the command is dropped

	wantedBytes int  // the charge that failed with ErrBusy
	hasWaited   bool // AwaitMemory has run, so the next refusal is final
}

// Buffered is the number of bytes that belong to no returned command.
func (r *Reader) Buffered() int { return len(r.buffer) - r.start }

// Fill reads from source at most once. It invalidates the commands returned so far.
// It may fail with ErrBusy. It fails with ErrNoMemory only if input piles up because Next is not called.
func (r *Reader) Fill(source io.Reader) (n int, err error) {
	if err := r.prepareBuffer(); err != nil {
		if r.guard.count == 0 || errors.Is(err, ErrBusy) {
			return 0, err
		}
		r.skipping, r.unreported = true, true
		return 0, nil
	}
	n, err = source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer, r.readBytes = r.buffer[:len(r.buffer)+n], n
	return n, err
}

// Next returns the next whole command, or nil if it has not all arrived. ErrNoMemory takes
// the place of one command, whose bytes are skipped. Any other error except ErrBusy is a
// reply to send before closing the connection.
func (r *Reader) Next() (args [][]byte, err error) {
	if r.unreported {
		r.unreported = false
		return nil, ErrNoMemory
	}
	for len(args) == 0 && r.start < len(r.buffer) {
		data := r.buffer[r.start:]
		size, count, err := r.guard.scan(data, r.Limits)
		if size == 0 {
			if err == nil && !r.skipping && !r.Charge.CouldHold(r.guard.minMemoryBytes()) {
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
			args, err = r.reserveArgs(count)
			if err == nil {
				args, err = r.split(data[:size], args)
			} else if errors.Is(err, ErrBusy) {
				r.start -= size // The next call scans the command again.
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

// split fills args to its capacity with the arguments of the command that the guard has just passed.
// Most commands are so short that the guard has noted them all, which saves parsing them again.
func (r *Reader) split(command []byte, args [][]byte) (_ [][]byte, err error) {
	if cap(args) > len(r.guard.args) {
		_, args, _, _, err = redcon.ReadNextCommand(command, args)
		return args, err
	}
	for _, arg := range r.guard.args[:cap(args)] {
		args = append(args, command[arg.start:arg.end])
	}
	return args, nil
}
