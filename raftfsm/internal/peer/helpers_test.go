package peer

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wire is a slow network in memory, with 2 MiB of buffers, for tests on synctest's clock.
type wire struct {
	t        *testing.T
	accepted chan net.Conn
	closed   chan struct{}
	close    func()
	// allowedBytes is how much more the wire carries before it stalls.
	allowedBytes atomic.Int64
}

const (
	wireBytesPerSecond = 128 << 10
	wirePacketBytes    = 16 << 10
)

func (w *wire) Addr() net.Addr { return memberAddress("wire") }

func (w *wire) Close() error {
	w.close()
	return nil
}

func (w *wire) Accept() (net.Conn, error) {
	select {
	case conn := <-w.accepted:
		return conn, nil
	case <-w.closed:
		return nil, net.ErrClosed
	}
}

func (w *wire) connect(context.Context, string, string) (net.Conn, error) {
	caller, near := net.Pipe()
	far, callee := net.Pipe()
	context.AfterFunc(w.t.Context(), func() { _, _ = near.Close(), far.Close() })
	go w.carry(near, far)
	go w.carry(far, near)
	w.accepted <- callee
	return caller, nil
}

func (w *wire) carry(source, sink net.Conn) {
	packets := make(chan []byte, 2<<20/wirePacketBytes)
	go func() {
		defer close(packets)
		for buffer := make([]byte, wirePacketBytes); ; {
			n, err := source.Read(buffer)
			if err != nil {
				return
			}
			packets <- bytes.Clone(buffer[:n])
		}
	}()
	for packet := range packets {
		if w.allowedBytes.Add(-int64(len(packet))) < 0 {
			<-w.t.Context().Done()
		}
		select {
		case <-time.After(time.Duration(len(packet)) * time.Second / wireBytesPerSecond):
			_, _ = sink.Write(packet)
		case <-w.t.Context().Done():
		}
	}
	if w.allowedBytes.Load() >= 0 {
		_ = sink.Close()
	}
}

type fakeRaft struct {
	term, last, commit, applied atomic.Uint64
	pendingBatches              int
}

func (r *fakeRaft) CurrentTerm() uint64  { return r.term.Load() }
func (r *fakeRaft) LastIndex() uint64    { return r.last.Load() }
func (r *fakeRaft) CommitIndex() uint64  { return r.commit.Load() }
func (r *fakeRaft) AppliedIndex() uint64 { return r.applied.Load() }
func (r *fakeRaft) Stats() map[string]string {
	return map[string]string{"fsm_pending": strconv.Itoa(r.pendingBatches)}
}

// end is the transport of a node in term 1, with no Raft behind it to take its calls.
type end struct {
	*Transport
	link  *Link
	state *fakeRaft
	log   *raft.InmemStore
}

func newEnd(t *testing.T, name string) *end {
	e := &end{state: &fakeRaft{}, log: raft.NewInmemStore()}
	e.state.term.Store(1)
	e.link = NewLink(Member{ID: name, Name: name, Address: name + ":1"}, nil, slog.New(slog.DiscardHandler))
	e.link.SetCluster("test")
	e.Transport = e.link.NewTransport(TransportOptions{
		SnapshotEnd: noSnapshot,
		Logger:      hclog.NewNullLogger(), Log: e.log, BatchEntries: 16,
		IsHeaderOnly: func(entry *raft.Log) bool { return entry.Data == nil },
		Leads:        func(uint64, raft.ServerAddress) bool { return false },
	})
	e.Start(e.state)
	t.Cleanup(func() {
		must(t, e.Close())
		e.link.Close()
	})
	return e
}

func newPair(t *testing.T) (leader, follower *end, w *wire) {
	t.Cleanup(func() { time.Sleep(time.Hour) }) // The last timeouts must pass before the clock stops.
	w = &wire{t: t, accepted: make(chan net.Conn), closed: make(chan struct{})}
	w.close = sync.OnceFunc(func() { close(w.closed) })
	w.allowedBytes.Store(1 << 40)
	leader, follower = newEnd(t, "leader"), newEnd(t, "follower")
	leader.link.connect = w.connect
	follower.link.Serve(w)
	return leader, follower, w
}

func (e *end) append(to *end, request *raft.AppendEntriesRequest) error {
	request.Addr = []byte(e.LocalAddr())
	return e.AppendEntries(to.link.self.RaftID(), to.LocalAddr(), request, &raft.AppendEntriesResponse{})
}
