package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/redcon"
	"golang.org/x/sys/unix"
)

// A generator sends a workload as redis-benchmark does, but can draw names of any kind. It is one event loop
// over plain sockets, because a goroutine for each connection would take more of the cores from the server.
type generator struct {
	poller  *poller
	clients []generatorClient
	// latencies holds the time from sending each pipeline to its last reply.
	latencies []time.Duration
}

type generatorClient struct {
	socket   int
	pipeline *pipelineTemplate
	sentAt   time.Time
	replies  replyScanner
}

// A route is a port, and the boards that the connections to it draw from. All their names have the same length.
type route struct {
	port   string
	boards []string
}

const maxUnaccepted = 100

// generate measures one run of a workload. It fails if the server sends an error reply. If the workload has
// routes, they share its connections evenly, and port is not used.
func generate(ctx context.Context, port string, w workload, requests int, seed uint64) (sample, error) {
	var g generator
	var err error
	g.poller, err = newPoller()
	if err != nil {
		return sample{}, err
	}
	defer g.close()
	routes := w.routes
	if routes == nil {
		routes = []route{{port: port}}
	}
	for i, r := range routes {
		pipeline, first := newPipelineTemplate(w, r.boards, seed+uint64(i)<<32), len(g.clients)
		if err := g.connectAll(r.port, w.connections/len(routes)); err != nil {
			return sample{}, err
		}
		for c := first; c < len(g.clients); c++ {
			g.clients[c].pipeline = &pipeline
		}
	}
	start := time.Now()
	if err := g.run(ctx, requests/w.pipeline); err != nil {
		return sample{}, err
	}
	rate := float64(len(g.latencies)*w.pipeline) / time.Since(start).Seconds()
	slices.Sort(g.latencies)
	return sample{requestsPerSecond: rate, p99Millis: g.latencies[len(g.latencies)*99/100].Seconds() * 1000}, nil
}

func (g *generator) connectAll(port string, connections int) error {
	for range connections {
		err := g.connect(port)
		// A full accept queue would delay the next connection by a second.
		if err == nil && len(g.clients)%maxUnaccepted == 0 {
			err = g.awaitAccept()
		}
		if err != nil {
			return fmt.Errorf("connect: %w", err)
		}
	}
	return nil
}

func (g *generator) connect(port string) error {
	address, err := netip.ParseAddrPort(loopback + ":" + port)
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	g.clients = append(g.clients, generatorClient{socket: socket})
	return errors.Join(
		unix.Connect(socket, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}),
		unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		g.poller.add(socket, len(g.clients)-1))
}

// awaitAccept waits for a reply on the newest connection, which shows that the server has accepted all of them.
func (g *generator) awaitAccept() error {
	socket := g.clients[len(g.clients)-1].socket
	if _, err := unix.Write(socket, appendCommand(nil, "PING")); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < replyTimeout; {
		if ready, _ := g.poller.wait(pollInterval); len(ready) > 0 {
			_, err := unix.Read(socket, make([]byte, 256))
			return err
		}
	}
	return errors.New("the server does not answer")
}

func (g *generator) close() {
	for _, c := range g.clients {
		_ = unix.Close(c.socket)
	}
	g.poller.close()
}

func (g *generator) run(ctx context.Context, pipelines int) error {
	g.latencies = make([]time.Duration, 0, pipelines)
	sent := min(pipelines, len(g.clients))
	for i := range sent {
		if err := g.send(&g.clients[i]); err != nil {
			return err
		}
	}
	buffer := make([]byte, 256<<10)
	for len(g.latencies) < pipelines && ctx.Err() == nil {
		ready, err := g.poller.wait(pollInterval)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		for _, i := range ready {
			answered, err := g.receive(&g.clients[i], buffer)
			if err == nil && answered && sent < pipelines {
				sent++
				err = g.send(&g.clients[i])
			}
			if err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// send does not block, because the server has read all that came before and a pipeline fits a socket's buffer.
func (g *generator) send(c *generatorClient) error {
	commands := c.pipeline.draw()
	c.sentAt, c.replies.valuesLeft = time.Now(), c.pipeline.depth
	n, err := unix.Write(c.socket, commands)
	if err == nil && n < len(commands) {
		return io.ErrShortWrite
	}
	return err
}

func (g *generator) receive(c *generatorClient, buffer []byte) (answered bool, err error) {
	data, err := c.read(buffer)
	if err != nil {
		return false, err
	}
	answered, err = c.replies.scan(data)
	if answered {
		g.latencies = append(g.latencies, time.Since(c.sentAt))
	}
	return answered, err
}

func (c *generatorClient) read(buffer []byte) ([]byte, error) {
	n, err := unix.Read(c.socket, buffer)
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, errors.New("the server closed a connection")
	}
	return buffer[:n], nil
}

// A pipelineTemplate is an encoded pipeline whose random arguments are overwritten in place.
type pipelineTemplate struct {
	commands []byte
	fields   []randomField
	depth    int
	random   *rand.Rand
	// If stream is set, each pipeline is encoded anew from it, because its requests differ in length.
	stream *requestStream
}

// A randomField is an argument that is made from a random number below bound.
type randomField struct {
	offset, bound int
	appendValue   func(text []byte, n int) []byte
}

func newPipelineTemplate(w workload, boards []string, seed uint64) pipelineTemplate {
	t := pipelineTemplate{depth: w.pipeline, random: rand.New(rand.NewPCG(seed, 0)), stream: w.stream}
	placeholders := map[string]randomField{
		randomInt:    {bound: w.keyspace, appendValue: paddedInt},
		randomMember: {bound: w.keyspace, appendValue: w.names.appendName},
		randomBoard:  {bound: len(boards), appendValue: func(text []byte, n int) []byte { return append(text, boards[n]...) }},
	}
	for range w.pipeline {
		t.commands = redcon.AppendArray(t.commands, len(w.command))
		for _, arg := range w.command {
			field, isRandom := placeholders[arg]
			if isRandom {
				arg = string(field.appendValue(nil, 0))
			}
			t.commands = redcon.AppendBulkString(t.commands, arg)
			if isRandom {
				field.offset = len(t.commands) - len(arg) - len("\r\n")
				t.fields = append(t.fields, field)
			}
		}
	}
	return t
}

// draw returns the pipeline with new random arguments. It is valid until the next call.
func (t *pipelineTemplate) draw() []byte {
	if t.stream != nil {
		t.commands = t.commands[:0]
		for range t.depth {
			t.commands = appendCommand(t.commands, t.stream.next()...)
		}
	}
	for _, field := range t.fields {
		field.appendValue(t.commands[:field.offset], t.random.IntN(field.bound))
	}
	return t.commands
}

// A replyScanner finds the end of some RESP2 replies, which may arrive in any pieces.
type replyScanner struct {
	valuesLeft  int // counts the elements of arrays too
	bytesToSkip int // the rest of a bulk string
	arrays      int // counts the arrays that have begun
	partialLine []byte
}

// scan reports whether the last reply has ended. It returns an error reply as an error.
func (s *replyScanner) scan(data []byte) (done bool, err error) {
	for {
		skipped := min(s.bytesToSkip, len(data))
		s.bytesToSkip, data = s.bytesToSkip-skipped, data[skipped:]
		end := bytes.IndexByte(data, '\n')
		if end < 0 {
			s.partialLine = append(s.partialLine, data...)
			return s.valuesLeft == 0 && s.bytesToSkip == 0, nil
		}
		line := data[:end]
		if len(s.partialLine) > 0 {
			line, s.partialLine = append(s.partialLine, line...), s.partialLine[:0]
		}
		data = data[end+1:]
		if len(line) < len("+\r") {
			return false, errors.New("the server sent an empty line")
		}
		text := line[1 : len(line)-1]
		s.valuesLeft--
		switch line[0] {
		case '-':
			return false, fmt.Errorf("the server replied %s", text)
		case '*':
			n, _ := strconv.Atoi(string(text))
			s.valuesLeft += max(n, 0)
			s.arrays++
		case '$':
			if n, _ := strconv.Atoi(string(text)); n >= 0 {
				s.bytesToSkip = n + len("\r\n")
			}
		}
	}
}
