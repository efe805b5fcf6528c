package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strconv"
)

// eventsPerPage is what a sink asks for. The server's limit on the size of a reply comes first.
const eventsPerPage = "5000"

// An event holds the entries that the benchmark checks. Its slices are reused for the next event.
type event struct {
	kind, key, member []byte
	version           int64
	score, previous   float64
}

func (e *event) reset() { *e = event{kind: e.kind[:0], key: e.key[:0], member: e.member[:0]} }

func (e *event) set(name, value []byte) (err error) {
	switch string(name) {
	case "type":
		e.kind = append(e.kind, value...)
	case "key":
		e.key = append(e.key, value...)
	case "member":
		e.member = append(e.member, value...)
	case "version":
		e.version, err = strconv.ParseInt(string(value), 10, 64)
	case "score":
		e.score, err = strconv.ParseFloat(string(value), 64)
	case "previous":
		e.previous, err = strconv.ParseFloat(string(value), 64)
	}
	return err
}

// A pageReader makes one call of LB.CHANGES, and visits its events.
type pageReader func(cursor string, visit func(*event) error) (next string, err error)

// A newPageReader returns a reader that works until ctx ends.
type newPageReader func(ctx context.Context, s *server) (pageReader, error)

// readPagesWithLibrary pays for a value on the heap for each entry, as most programs do.
func readPagesWithLibrary(ctx context.Context, s *server) (pageReader, error) {
	var e event
	var text []byte
	return func(cursor string, visit func(*event) error) (next string, err error) {
		reply, err := s.call(ctx, "LB.CHANGES", cursor, "COUNT", eventsPerPage).Slice()
		if err != nil || len(reply) != 2 {
			return "", cmp.Or(err, fmt.Errorf("LB.CHANGES gave %v", reply))
		}
		next, _ = reply[0].(string)
		events, _ := reply[1].([]any)
		for _, item := range events {
			e.reset()
			entries, _ := item.([]any)
			for i := 0; i+1 < len(entries) && err == nil; i += 2 {
				name, _ := entries[i].(string)
				text = appendScalar(text[:0], entries[i+1])
				err = e.set([]byte(name), text)
			}
			if err := cmp.Or(err, visit(&e)); err != nil {
				return "", err
			}
		}
		return next, nil
	}, nil
}

func appendScalar(text []byte, value any) []byte {
	if number, isNumber := value.(int64); isNumber {
		return strconv.AppendInt(text, number, 10)
	}
	bulk, _ := value.(string)
	return append(text, bulk...)
}

// readPagesDirectly parses the replies in the connection's buffer.
func readPagesDirectly(ctx context.Context, s *server) (pageReader, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, err
	}
	return func(cursor string, visit func(*event) error) (next string, err error) {
		if _, err := conn.Write(appendCommand(nil, "LB.CHANGES", cursor, "COUNT", eventsPerPage)); err != nil {
			return "", err
		}
		return parsePage(conn.replies, visit)
	}, nil
}

func parsePage(replies *bufio.Reader, visit func(*event) error) (next string, err error) {
	p := replyParser{replies: replies}
	p.arrayLength()
	next = string(p.scalar())
	var e event
	var name []byte
	for events := p.arrayLength(); events > 0 && p.err == nil; events-- {
		e.reset()
		for entries := p.arrayLength() / 2; entries > 0 && p.err == nil; entries-- {
			name = append(name[:0], p.scalar()...)
			p.fail(e.set(name, p.scalar()))
		}
		if p.err == nil {
			p.fail(visit(&e))
		}
	}
	return next, p.err
}

// A replyParser reads RESP2 values that fit its buffer. After an error it gives only zero values.
type replyParser struct {
	replies *bufio.Reader
	err     error
}

func (p *replyParser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *replyParser) line() (kind byte, text []byte) {
	if p.err != nil {
		return 0, nil
	}
	line, err := p.replies.ReadSlice('\n')
	if err != nil || len(line) < len("+\r\n") {
		p.fail(cmp.Or(err, fmt.Errorf("the server sent the line %q", line)))
		return 0, nil
	}
	return line[0], line[1 : len(line)-len("\r\n")]
}

func (p *replyParser) length(want, kind byte, text []byte) int {
	n, err := strconv.Atoi(string(text))
	if err != nil || kind != want || n < 0 {
		p.fail(fmt.Errorf("the server replied %c%s, want %c and a length", kind, text, want))
		return 0
	}
	return n
}

func (p *replyParser) arrayLength() int {
	kind, text := p.line()
	return p.length('*', kind, text)
}

// scalar returns the text of an integer or a bulk string. It is valid until the next call.
func (p *replyParser) scalar() []byte {
	kind, text := p.line()
	if kind == ':' {
		return text
	}
	n := p.length('$', kind, text)
	if p.err != nil {
		return nil
	}
	bulk, err := p.replies.Peek(n + len("\r\n"))
	if err != nil {
		p.fail(err)
		return nil
	}
	_, _ = p.replies.Discard(len(bulk)) // The bytes are in the buffer, so this cannot fail.
	return bulk[:n]
}
