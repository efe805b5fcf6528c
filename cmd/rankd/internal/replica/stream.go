package replica

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"rankd/engine/resp"
)

// These limits are those of Redis's protocol.
const maxArgs, maxArgBytes = 1<<31 - 1, 512 << 20

var errMalformed = errors.New("the source's stream is malformed")

// commandReader reads the commands of the replication stream, and counts their bytes as the source does.
type commandReader struct {
	input  *bufio.Reader
	offset int64
}

func (r *commandReader) next() (args [][]byte, err error) {
	count, err := r.header('*', maxArgs)
	if err == nil && count == 0 {
		err = errMalformed
	}
	for err == nil && len(args) < count {
		var sizeBytes int
		sizeBytes, err = r.header('$', maxArgBytes)
		if err != nil {
			break
		}
		arg := make([]byte, sizeBytes+len("\r\n"))
		_, err = io.ReadFull(r.input, arg)
		args, r.offset = append(args, arg[:sizeBytes]), r.offset+int64(len(arg))
	}
	return args, err
}

func (r *commandReader) header(marker byte, limit int) (int, error) {
	line, err := r.input.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	if len(line) > len("*\r\n") && line[0] == marker {
		if n, ok := resp.ParseInt(line[1 : len(line)-len("\r\n")]); ok && n >= 0 && n <= limit {
			r.offset += int64(len(line))
			return n, nil
		}
	}
	return 0, fmt.Errorf("%w at offset %d", errMalformed, r.offset)
}
