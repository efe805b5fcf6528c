package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/redcon"
	"golang.org/x/sys/unix"
)

// A dialogue does operations in batches. Unlike a generator's pipeline, a batch may use several servers, and may
// need one round's replies to make the next round's commands.
type dialogue interface {
	// begin adds the first commands of a batch to the links.
	begin(links []*link)
	// resume gets the links with all replies to a round. The batch is done unless it adds more commands.
	resume(links []*link) error
}

// A caller has a connection to each of some ports, and does one batch at a time.
type caller struct {
	dialogue
	ports   []string
	links   []*link
	beganAt time.Time
	waiting int // counts the links whose replies have not all come
}

// A link is one connection of a caller.
type link struct {
	caller   *caller
	socket   int
	commands []byte
	unsent   int // counts the commands
	scanner  replyScanner
	replies  replyReader
	received []byte
}

// command starts a command. The caller must add that many arguments after its name and key.
func (l *link) command(name, key string, arguments int) *link {
	l.unsent++
	l.commands = redcon.AppendArray(l.commands, 2+arguments)
	return l.text(name).text(key)
}

func (l *link) text(arg string) *link {
	l.commands = redcon.AppendBulkString(l.commands, arg)
	return l
}

func (l *link) bytes(arg []byte) *link {
	l.commands = redcon.AppendBulk(l.commands, arg)
	return l
}

func (l *link) number(n int) *link {
	var space [20]byte
	return l.bytes(integerName(space[:0], n))
}

// converse lets the callers do a number of batches between them, in one event loop. It returns the time that
// each batch took, sorted, and the time for all. It fails if a server sends an error reply.
func converse(ctx context.Context, callers []*caller, batches int) (latencies []time.Duration, took time.Duration, err error) {
	var g generator
	g.poller, err = newPoller()
	if err != nil {
		return nil, 0, err
	}
	defer g.close()
	var links []*link
	for _, c := range callers {
		for _, port := range c.ports {
			if err := g.connect(port); err != nil {
				return nil, 0, err
			}
			l := &link{caller: c, socket: g.clients[len(links)].socket}
			links, c.links = append(links, l), append(c.links, l)
		}
	}
	started, begun := time.Now(), min(batches, len(callers))
	for _, c := range callers[:begun] {
		if err := c.beginBatch(); err != nil {
			return nil, 0, err
		}
	}
	for len(latencies) < batches && ctx.Err() == nil {
		ready, err := g.poller.wait(pollInterval)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return nil, 0, err
		}
		for _, i := range ready {
			c := links[i].caller
			isDone, err := c.receive(links[i])
			if isDone {
				latencies = append(latencies, time.Since(c.beganAt))
			}
			if isDone && begun < batches {
				begun++
				err = c.beginBatch()
			}
			if err != nil {
				return nil, 0, err
			}
		}
	}
	took = time.Since(started)
	slices.Sort(latencies)
	return latencies, took, ctx.Err()
}

func (c *caller) beginBatch() error {
	c.beganAt = time.Now()
	c.begin(c.links)
	return c.send()
}

func (c *caller) send() error {
	for _, l := range c.links {
		l.received = l.received[:0]
		if l.unsent == 0 {
			continue
		}
		n, err := unix.Write(l.socket, l.commands)
		if err != nil {
			return err
		}
		if n < len(l.commands) {
			return io.ErrShortWrite
		}
		l.scanner.valuesLeft, l.unsent, l.commands = l.unsent, 0, l.commands[:0]
		c.waiting++
	}
	return nil
}

// receive reads once from a link, and reports whether that has ended the batch.
func (c *caller) receive(l *link) (isDone bool, err error) {
	const readBytes = 64 << 10
	l.received = slices.Grow(l.received, readBytes)
	client := generatorClient{socket: l.socket}
	data, err := client.read(l.received[len(l.received):cap(l.received)])
	if err != nil {
		return false, err
	}
	l.received = l.received[:len(l.received)+len(data)]
	if isAnswered, err := l.scanner.scan(data); !isAnswered {
		return false, err
	}
	c.waiting--
	if c.waiting > 0 {
		return false, nil
	}
	for _, l := range c.links {
		l.replies = replyReader{data: l.received}
	}
	if err := c.resume(c.links); err != nil {
		return false, err
	}
	err = c.send()
	return err == nil && c.waiting == 0, err
}

// A replyReader takes apart whole RESP2 replies without copying them.
type replyReader struct {
	data []byte
	err  error // is set by the first value that is not as expected
}

// next returns a string, the digits of an integer, or the digits of an array's length. A null gives nil.
func (r *replyReader) next() []byte {
	line, rest, found := bytes.Cut(r.data, []byte("\r\n"))
	if !found {
		r.err = io.ErrUnexpectedEOF
		return nil
	}
	r.data = rest
	if line[0] != '$' {
		return line[1:]
	}
	n, _ := strconv.Atoi(string(line[1:]))
	if n < 0 {
		return nil
	}
	r.data = rest[n+len("\r\n"):]
	return rest[:n]
}

func (r *replyReader) number() int {
	n, err := strconv.Atoi(string(r.next()))
	if r.err == nil {
		r.err = err
	}
	return n
}

// skip passes over a reply that is a single value, or an array as takeArray needs it.
func (r *replyReader) skip() {
	if r.data[0] == '*' {
		r.takeArray()
	} else {
		r.next()
	}
}

// takeArray returns a reader of the next reply. All the replies must be flat arrays of names and numbers. None of
// those holds a star, so it need not parse them to find the end.
func (r *replyReader) takeArray() replyReader {
	end := 1 + bytes.IndexByte(r.data[1:], '*')
	if end == 0 {
		end = len(r.data)
	}
	array := replyReader{data: r.data[:end]}
	r.data = r.data[end:]
	return array
}
