package frame

import (
	"bytes"
	"errors"
	"fmt"
)

// maxLineBytes bounds an inline command and the line that gives a length, as in Redis.
const maxLineBytes = 64 << 10

// Limits bound one command.
type Limits struct {
	CommandBytes int // the size of the command as it is sent
	Args         int
}

func protocolError(format string, args ...any) error {
	return errors.New("ERR Protocol error: " + fmt.Sprintf(format, args...))
}

func (l Limits) errArgs() error {
	return protocolError("invalid multibulk length: a command may have at most %d arguments", l.Args)
}

func (l Limits) errBytes() error {
	return protocolError("invalid bulk length: a command may have at most %d bytes", l.CommandBytes)
}

// guard checks one command as it arrives, and looks at each byte only once.
type guard struct {
	progress
	// args holds where each argument lies, if the command has no more arguments than this.
	args [8]struct{ start, end int }
}

type progress struct {
	checked        int // the length of the valid part, which ends on a whole line or argument
	searched       int // how far the search for the end of a line has come
	count          int // arguments announced, or 0 before the first line
	seen           int
	argEnd         int // where the argument under way ends, or 0 before its length
	discardedBytes int // bytes of the command that came before data
}

// scan returns the size of the command at the front of data, or 0 if it is
// incomplete or invalid. data must start with the bytes of the command that the last call saw.
func (g *guard) scan(data []byte, limits Limits) (size, count int, err error) {
	if g.count == 0 && data[0] != '*' {
		size, err = g.lineEnd(data, "inline request")
		if size > limits.CommandBytes {
			return 0, 0, limits.errBytes()
		}
	} else {
		size, err = g.scanArray(data, limits)
	}
	count = g.count
	if size > 0 {
		g.progress = progress{}
	}
	return size, count, err
}

// minMemoryBytes is the least memory that the command under way will need, by what it has announced.
func (g *guard) minMemoryBytes() int {
	const emptyArgBytes = len("$0\r\n\r\n")
	return max(g.checked, g.argEnd) + (g.count-g.seen)*emptyArgBytes + g.count*argBytes
}

// discardScanned returns the number of leading bytes that scan does not need to see again.
// The next scan must be given the data that follows those bytes.
func (g *guard) discardScanned(seenBytes int) int {
	n := g.checked
	if g.argEnd > 0 {
		n = min(seenBytes, g.argEnd-len("\r\n"))
		g.argEnd -= n
	}
	g.checked, g.searched, g.discardedBytes = g.checked-n, g.searched-n, g.discardedBytes+n
	return n
}

func (g *guard) scanArray(data []byte, limits Limits) (size int, err error) {
	if g.count == 0 {
		count, end, err := g.length(data, "mbulk count string")
		switch {
		case end == 0:
			return 0, err
		case count == invalidLength || count > maxRedisArgs:
			return 0, protocolError("invalid multibulk length")
		case count > limits.Args:
			return 0, limits.errArgs()
		case count <= 0:
			return end, nil
		}
		g.count, g.checked = count, end
	}
	for ; g.seen < g.count; g.seen++ {
		if g.argEnd == 0 {
			err := g.scanArgLength(data, limits)
			if g.argEnd == 0 {
				return 0, err
			}
		}
		if len(data) < g.argEnd {
			return 0, nil
		}
		if data[g.argEnd-2] != '\r' || data[g.argEnd-1] != '\n' {
			return 0, protocolError("invalid bulk length")
		}
		g.checked, g.argEnd = g.argEnd, 0
	}
	return g.checked, nil
}

func (g *guard) scanArgLength(data []byte, limits Limits) error {
	length, end, err := g.length(data, "bulk count string")
	switch {
	case end == 0:
		return err
	case data[g.checked] != '$':
		return protocolError("expected '$', got '%s'", data[g.checked:][:1])
	case length < 0 || length > maxRedisArgBytes:
		return protocolError("invalid bulk length")
	case g.discardedBytes+end+length+2 > limits.CommandBytes:
		return limits.errBytes()
	}
	arg := &g.args[uint(g.seen)%uint(len(g.args))]
	arg.start, arg.end = end, end+length
	g.argEnd = arg.end + len("\r\n")
	return nil
}

// length reads the line at g.checked: a marker, a number and CRLF. end is 0 if
// the line is incomplete.
func (g *guard) length(data []byte, what string) (n, end int, err error) {
	// Nearly every length has one or two digits, which needs no search.
	if line := data[g.checked:]; len(line) >= 5 && line[0] != '\n' && line[1]-'1' < 9 {
		n = int(line[1] - '0')
		if line[2] == '\r' && line[3] == '\n' {
			return n, g.checked + 4, nil
		}
		if line[2]-'0' < 10 && line[3] == '\r' && line[4] == '\n' {
			return 10*n + int(line[2]-'0'), g.checked + 5, nil
		}
	}
	end, err = g.lineEnd(data, what)
	if end == 0 {
		return 0, 0, err
	}
	return parseLength(data[g.checked+1 : end]), end, nil
}

func (g *guard) lineEnd(data []byte, what string) (end int, err error) {
	from, to := max(g.searched, g.checked), min(len(data), g.checked+maxLineBytes+1)
	if i := bytes.IndexByte(data[from:to], '\n'); i >= 0 {
		return from + i + 1, nil
	}
	g.searched = to
	if to-g.checked > maxLineBytes {
		return 0, protocolError("too big %s", what)
	}
	return 0, nil
}
