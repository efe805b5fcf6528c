package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"
)

// network puts a proxy in front of each node. A cut link delays its bytes, as TCP does when packets are
// lost, and delivers them once the link is healed.
type network struct {
	t  testing.TB
	mu sync.Mutex
	// cuts holds the pairs of names, sender first, between which nothing flows.
	cuts map[[2]string]bool
	// byteLimits holds, by node, how many bytes one connection may send to the node before it stalls.
	byteLimits map[string]int
	// links holds the slow links by their pairs of names, sender first.
	links map[[2]string]*link
	holds holds
}

// link is one direction between two nodes. Its connections share its bandwidth.
type link struct {
	delay          time.Duration
	bytesPerSecond int // 0 for no limit
	freeAt         time.Time
}

const (
	packetBytes = 32 << 10
	// A connection can have up to 4 MiB in flight, as Linux allows by default.
	windowPackets = 128
)

type packet struct {
	data      []byte
	arrivesAt time.Time
	err       error
}

func newNetwork(t testing.TB) *network {
	return &network{t: t, cuts: map[[2]string]bool{}, byteLimits: map[string]int{}, links: map[[2]string]*link{}}
}

func (w *network) cut(from, to string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts[[2]string{from, to}] = true
}

func (w *network) stallAfter(to string, sizeBytes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byteLimits[to] = sizeBytes
}

// slow sets the round trip between two nodes, and the rate of each direction.
func (w *network) slow(a, b string, roundTrip time.Duration, bytesPerSecond int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, pair := range [][2]string{{a, b}, {b, a}} {
		w.links[pair] = &link{delay: roundTrip / 2, bytesPerSecond: bytesPerSecond}
	}
}

// schedule reserves the link for a packet, and returns when the packet will have left and when it will
// arrive.
func (w *network) schedule(from, to string, sizeBytes int) (leftAt, arrivesAt time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l, now := w.links[[2]string{from, to}], time.Now()
	if l == nil {
		return now, now
	}
	if l.freeAt.Before(now) {
		l.freeAt = now
	}
	if l.bytesPerSecond > 0 {
		l.freeAt = l.freeAt.Add(time.Duration(sizeBytes) * time.Second / time.Duration(l.bytesPerSecond))
	}
	return l.freeAt, l.freeAt.Add(l.delay)
}

func (w *network) heal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.cuts)
	clear(w.byteLimits)
	clear(w.links)
}

func (w *network) isCut(from, to string, sentBytes int, isCall bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	allowed, limited := w.byteLimits[to]
	return (w.cuts[[2]string{from, to}] || isCall && limited && sentBytes > allowed) && w.t.Context().Err() == nil
}

// startProxy starts a proxy for a node's address, and returns the proxy's address.
func (w *network) startProxy(name, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(w.t, err)
	w.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(caller, name, address)
		}
	}()
	return listener.Addr().String()
}

func (w *network) relay(caller net.Conn, to, address string) {
	defer func() { _ = caller.Close() }()
	var head bytes.Buffer
	request, err := http.ReadRequest(bufio.NewReader(io.TeeReader(caller, &head)))
	if err != nil {
		return
	}
	node, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = node.Close() }()
	from, ended := request.Header.Get("Rankd-From"), make(chan bool, 2)
	toNode, toCaller := w.holds.watch(from, to, node, caller)
	go func() { ended <- w.carry(from, to, true, io.MultiReader(&head, caller), toNode) != nil }()
	go func() { ended <- w.carry(to, from, false, node, toCaller) != nil }()
	<-ended
}

func (w *network) carry(from, to string, isCall bool, source io.Reader, sink io.Writer) error {
	packets, ended := make(chan packet, windowPackets), make(chan struct{})
	defer close(ended)
	go w.send(from, to, source, packets, ended)
	for sentBytes := 0; ; {
		p := <-packets
		time.Sleep(time.Until(p.arrivesAt))
		for w.isCut(from, to, sentBytes, isCall) {
			time.Sleep(5 * time.Millisecond)
		}
		if p.err != nil {
			return p.err
		}
		sentBytes += len(p.data)
		if _, err := sink.Write(p.data); err != nil {
			return err
		}
	}
}

func (w *network) send(from, to string, source io.Reader, packets chan<- packet, ended <-chan struct{}) {
	// The sender runs a little ahead of the link, to make up for sleeps that end late.
	const lead = 5 * time.Millisecond
	buffer := make([]byte, packetBytes)
	for {
		n, err := source.Read(buffer)
		leftAt, arrivesAt := w.schedule(from, to, n)
		select {
		case packets <- packet{bytes.Clone(buffer[:n]), arrivesAt, err}:
		case <-ended:
			return
		}
		if err != nil {
			return
		}
		time.Sleep(time.Until(leftAt) - lead)
	}
}
