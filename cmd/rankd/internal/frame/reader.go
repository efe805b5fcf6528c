// Package frame cuts a client's byte stream into commands.
//
// It guards redcon's parser, which panics or spins on hostile lengths and
// starts over on every partial command: redcon sees only whole, valid frames.
package frame

import (
	"io"

	"github.com/tidwall/redcon"
)

const (
	minBufferBytes = 4 << 10
	// A busy pipeline's buffer grows to this, and with it the run of commands
	// that share a sync. Only a single longer command takes it further.
	pipelineBufferBytes = 512 << 10
	keptArgs            = pipelineBufferBytes / 8
)

// Reader buffers one connection's input. Its memory follows the bytes that have
// arrived, never a length that was announced.
type Reader struct {
	Limits Limits

	buffer    []byte
	start     int // where the next command begins
	guard     guard
	args      [][]byte // backs the commands returned since the last Fill
	readBytes int      // what the last Fill brought
}

// Buffered is the number of bytes that belong to no returned command.
func (r *Reader) Buffered() int { return len(r.buffer) - r.start }

// Fill reads from source once. It invalidates the commands returned so far.
func (r *Reader) Fill(source io.Reader) (n int, err error) {
	r.makeRoom()
	n, err = source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer, r.readBytes = r.buffer[:len(r.buffer)+n], n
	return n, err
}

func (r *Reader) makeRoom() {
	rest, size := r.buffer[r.start:], cap(r.buffer)
	switch {
	case len(rest) == size, len(r.buffer) == size && size < pipelineBufferBytes:
		size = max(2*size, minBufferBytes)
	case size > pipelineBufferBytes && len(rest) < pipelineBufferBytes/2:
		size = pipelineBufferBytes
	case size > minBufferBytes && max(len(rest), r.readBytes) < size/8:
		size /= 2
	}
	if size != cap(r.buffer) {
		r.buffer, r.args = append(make([]byte, 0, size), rest...), nil
	} else if r.start > 0 {
		r.buffer = r.buffer[:copy(r.buffer, rest)]
	}
	if r.start, r.args = 0, r.args[:0]; cap(r.args) > keptArgs {
		r.args = nil
	}
}

// Next returns the next whole command, or nil if it has not all arrived. An
// error is a reply to send before closing the connection.
func (r *Reader) Next() (args [][]byte, err error) {
	for len(args) == 0 && r.start < len(r.buffer) {
		data := r.buffer[r.start:]
		size, count, err := r.guard.scan(data, r.Limits)
		if size == 0 {
			return nil, err
		}
		r.start += size
		if data[0] != '*' {
			args, err = splitInline(data[:size])
			if err == nil && len(args) > r.Limits.Args {
				err = r.Limits.errArgs()
			}
		} else if count > 0 {
			_, args, _, _, err = redcon.ReadNextCommand(data[:size], r.reserveArgs(count))
		}
		if err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (r *Reader) reserveArgs(count int) [][]byte {
	if cap(r.args)-len(r.args) < count {
		r.args = make([][]byte, 0, max(count, min(2*cap(r.args), keptArgs)))
	}
	from := len(r.args)
	r.args = r.args[:from+count]
	return r.args[from : from : from+count]
}
