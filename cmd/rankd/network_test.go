package main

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

// network stands between nodes, as one proxy for each. What is cut is held up,
// as when packets are lost, and flows again once it is healed.
type network struct {
	t  testing.TB
	mu sync.Mutex
	// cuts holds the pairs of names, sender first, between which nothing flows.
	cuts map[[2]string]bool
	// allowance is how many bytes a connection to a node may bring it.
	allowance map[string]int
}

func newNetwork(t testing.TB) *network {
	return &network{t: t, cuts: map[[2]string]bool{}, allowance: map[string]int{}}
}

func (w *network) cut(from, to string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cuts[[2]string{from, to}] = true
}

func (w *network) stallAfter(to string, sizeBytes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.allowance[to] = sizeBytes
}

func (w *network) heal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.cuts)
	clear(w.allowance)
}

func (w *network) isCut(from, to string, sentBytes int, isCall bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	allowed, limited := w.allowance[to]
	return (w.cuts[[2]string{from, to}] || isCall && limited && sentBytes > allowed) && w.t.Context().Err() == nil
}

// front returns an address that leads to a node's.
func (w *network) front(name, address string) string {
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
	go func() { ended <- w.carry(from, to, true, io.MultiReader(&head, caller), node) != nil }()
	go func() { ended <- w.carry(to, from, false, node, caller) != nil }()
	<-ended
}

func (w *network) carry(from, to string, isCall bool, source io.Reader, sink io.Writer) error {
	buffer := make([]byte, 32<<10)
	for sentBytes := 0; ; {
		n, err := source.Read(buffer)
		for w.isCut(from, to, sentBytes, isCall) {
			time.Sleep(5 * time.Millisecond)
		}
		if sentBytes += n; err == nil {
			_, err = sink.Write(buffer[:n])
		}
		if err != nil {
			return err
		}
	}
}
