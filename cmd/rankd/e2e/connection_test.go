package e2e

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/redcon"
)

// reply is a RESP2 or RESP3 value.
type reply struct {
	kind  byte
	text  string
	items []reply
}

// String shows a bulk string as it is, a null as nil, an array in brackets, and any other value after its
// RESP type marker.
func (r reply) String() string {
	switch {
	case r.kind == '=':
		return strings.TrimPrefix(r.text, "txt:")
	case r.kind == '$' && r.items == nil:
		return r.text
	case r.text == "-1" && r.kind != ':' && r.kind != ',', r.kind == '_':
		return "nil"
	case r.items == nil:
		return string(r.kind) + r.text
	}
	parts := make([]string, len(r.items))
	for i, item := range r.items {
		parts[i] = item.String()
	}
	return strings.TrimPrefix(string(r.kind), "*") + "[" + strings.Join(parts, " ") + "]"
}

func readReply(source *bufio.Reader) (r reply, err error) {
	line, err := source.ReadString('\n')
	if err != nil {
		return r, err
	}
	r = reply{kind: line[0], text: strings.TrimSuffix(line[1:], "\r\n")}
	n, _ := strconv.Atoi(r.text)
	switch r.kind {
	case '$', '=':
		if n < 0 {
			r.items = []reply{} // This distinguishes a null from the string "-1".
			return r, nil
		}
		data := make([]byte, n+2)
		_, err = io.ReadFull(source, data)
		r.text = string(data[:n])
	case '%':
		n *= 2
		fallthrough
	case '*', '~', '>':
		r.items = make([]reply, max(n, 0))
		for i := 0; i < n && err == nil; i++ {
			r.items[i], err = readReply(source)
		}
	}
	return r, err
}

// connection is a plain client, which hides nothing that the server sends.
type connection struct {
	net.Conn
	t      testing.TB
	reader *bufio.Reader
}

func (p *process) connect() *connection {
	p.t.Helper()
	socket, err := net.Dial("tcp", p.address())
	must(p.t, err)
	return newConnection(p.t, socket)
}

func newConnection(t testing.TB, socket net.Conn) *connection {
	t.Cleanup(func() { _ = socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(5*waitTimeout)))
	return &connection{Conn: socket, t: t, reader: bufio.NewReader(socket)}
}

func encode(args ...string) string {
	encoded := redcon.AppendArray(nil, len(args))
	for _, arg := range args {
		encoded = redcon.AppendBulkString(encoded, arg)
	}
	return string(encoded)
}

func (c *connection) send(raw string) {
	c.t.Helper()
	_, err := io.WriteString(c, raw)
	must(c.t, err)
}

func (c *connection) receive() reply {
	c.t.Helper()
	r, err := readReply(c.reader)
	must(c.t, err)
	return r
}

// do sends an inline command and returns its reply.
func (c *connection) do(line string) reply {
	c.t.Helper()
	c.send(line + "\r\n")
	return c.receive()
}

func (c *connection) expect(line, want string) {
	c.t.Helper()
	if got := c.do(line).String(); got != want {
		c.t.Fatalf("%s gave %.300q, want %q", line, got, want)
	}
}

// expectNext checks that the next replies start with these prefixes.
func (c *connection) expectNext(prefixes ...string) {
	c.t.Helper()
	for _, want := range prefixes {
		if got := c.receive().String(); !strings.HasPrefix(got, want) {
			c.t.Fatalf("got %.300q, want %q", got, want)
		}
	}
}

func (c *connection) expectClosed() {
	c.t.Helper()
	if r, err := readReply(c.reader); !errors.Is(err, io.EOF) {
		c.t.Fatalf("got %.300q and %v, want the end of the connection", r, err)
	}
}

// info returns one field of INFO.
func (c *connection) info(field string) string {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.do("INFO everything").text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// fill gives a board the members 0 to n-1, each scored with its number.
func (c *connection) fill(key string, n int) {
	c.t.Helper()
	args := []string{"ZADD", key}
	for i := range n {
		args = append(args, strconv.Itoa(i), strconv.Itoa(i))
	}
	c.send(encode(args...))
	c.expectNext(":" + strconv.Itoa(n))
}
