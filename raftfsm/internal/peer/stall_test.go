package peer

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

// A transfer of this size takes 32 s on the wire, and half of that time passes after the last write.
const transferBytes = 4 << 20

// answerCalls stands in for Raft's main loop, with a restore that takes five minutes.
func (e *end) answerCalls(t *testing.T) {
	for {
		select {
		case call := <-e.Consumer():
			if call.Reader == nil {
				call.Respond(&raft.AppendEntriesResponse{Success: true}, nil)
				continue
			}
			_, err := io.Copy(io.Discard, call.Reader)
			if err == nil {
				time.Sleep(5 * time.Minute)
			}
			call.Respond(&raft.InstallSnapshotResponse{Success: err == nil}, err)
		case <-t.Context().Done():
			return
		}
	}
}

func sendEntry(_ *testing.T, leader, follower *end) error {
	return leader.append(follower, &raft.AppendEntriesRequest{Term: 1, Entries: []*raft.Log{{Index: 1, Data: make([]byte, transferBytes)}}})
}

func sendSnapshot(_ *testing.T, leader, follower *end) error {
	request := &raft.InstallSnapshotRequest{Term: 1, LastLogIndex: 1, Size: transferBytes}
	return leader.InstallSnapshot("follower", follower.LocalAddr(), request, &raft.InstallSnapshotResponse{}, bytes.NewReader(make([]byte, transferBytes)))
}

func sendQuestion(t *testing.T, leader, follower *end) error {
	follower.link.Handle("/take", func([]byte) ([]byte, error) { return nil, nil })
	_, err := leader.link.Call(t.Context(), follower.link.self, "/take", make([]byte, transferBytes))
	return err
}

func fetchAnswer(t *testing.T, leader, follower *end) error {
	follower.link.Handle("/give", func([]byte) ([]byte, error) { return make([]byte, transferBytes), nil })
	_, err := leader.link.Call(t.Context(), follower.link.self, "/give", nil)
	return err
}

var transfers = map[string]func(t *testing.T, leader, follower *end) error{
	"entry": sendEntry, "snapshot": sendSnapshot, "question": sendQuestion, "answer": fetchAnswer,
}

func TestSlowTransferGetsThrough(t *testing.T) {
	for name, transfer := range transfers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				leader, follower, _ := newPair(t)
				go follower.answerCalls(t)
				must(t, transfer(t, leader, follower))
			})
		})
	}
}

func TestStalledTransferIsGivenUp(t *testing.T) {
	for name, transfer := range transfers {
		// At the first limit the sender is still writing. At the second limit it is waiting for the answer.
		for _, allowedBytes := range []int64{wireBytesPerSecond, transferBytes - wireBytesPerSecond} {
			if name == "question" && allowedBytes > wireBytesPerSecond {
				continue // An answer may rightly take long, so the caller's context bounds the wait.
			}
			t.Run(name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					leader, follower, w := newPair(t)
					go follower.answerCalls(t)
					w.allowedBytes.Store(allowedBytes)
					stallsAt := time.Now().Add(time.Duration(allowedBytes/wireBytesPerSecond) * time.Second)
					err := transfer(t, leader, follower)
					if waited := time.Since(stallsAt); err == nil || IsRefusal(err) || waited > stallTimeout+2*time.Second {
						t.Errorf("%v after the stall it gave %v", waited, err)
					}
				})
			})
		}
	}
}

// oneStream is a raft.StreamLayer whose only stream is open already.
type oneStream struct {
	raft.StreamLayer
	conn net.Conn
}

func (s oneStream) Dial(raft.ServerAddress, time.Duration) (net.Conn, error) { return s.conn, nil }

type noKeepalives struct {
	net.Conn
	t *testing.T
}

func (c noKeepalives) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 && buffer[0] == keepaliveByte {
		c.t.Error("a keepalive came unasked")
	}
	return n, err
}

func TestSlowEntryGetsThroughWithoutKeepalives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, follower, _ := newPair(t)
		go follower.answerCalls(t)
		conn, err := leader.link.dial(t.Context(), "tcp", "follower:1")
		must(t, err)
		request, err := leader.link.newRequest(t.Context(), follower.link.self, streamPath, nil)
		must(t, err)
		must(t, request.Write(conn))
		handshakeReply := make([]byte, 1<<10)
		_, err = conn.Read(handshakeReply)
		must(t, err)

		// Neither end of this stream has agreed on keepalives, so none may come before the answer.
		old := raft.NewNetworkTransportWithLogger(oneStream{newEnd(t, "old").link.streams, &dialedStream{Conn: noKeepalives{conn, t}}}, 0, 0, leader.options.Logger)
		defer func() { must(t, old.Close()) }()
		appendRequest := &raft.AppendEntriesRequest{Term: 1, Entries: []*raft.Log{{Index: 1, Data: make([]byte, transferBytes)}}}
		must(t, old.AppendEntries("follower", follower.LocalAddr(), appendRequest, &raft.AppendEntriesResponse{}))
	})
}

func TestHeartbeatsAreAnsweredDuringAnInstall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader, follower, _ := newPair(t)
		go follower.answerCalls(t)
		installed := make(chan error, 1)
		go func() { installed <- sendSnapshot(t, leader, follower) }()
		for range 20 {
			time.Sleep(5 * time.Second)
			must(t, leader.append(follower, &raft.AppendEntriesRequest{Term: 1}))
		}
		if leader.append(follower, &raft.AppendEntriesRequest{Term: 2}) == nil {
			t.Error("a heartbeat of another term was answered without Raft")
		}
		must(t, <-installed)
	})
}

func TestBodyOfKnownSizeIsAllocatedOnce(t *testing.T) {
	source := bytes.NewReader(make([]byte, transferBytes))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := readBody(source, transferBytes)
	runtime.ReadMemStats(&after)
	must(t, err)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > transferBytes*5/4 {
		t.Errorf("%d bytes took %d", transferBytes, allocated)
	}
}
