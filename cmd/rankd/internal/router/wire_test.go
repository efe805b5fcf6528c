package router

import (
	"bytes"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
)

func TestReplyBytesFindsTheEndOfEachKindOfReply(t *testing.T) {
	for _, reply := range []string{
		"+OK\r\n", "-ERR no\r\n", ":-5\r\n", "$-1\r\n", "*-1\r\n", "_\r\n", ",1.5\r\n", "#t\r\n", "(123\r\n", "$0\r\n\r\n", "$4\r\n\r\n*1\r\n",
		"=7\r\ntxt:a\r\n\r\n", "*0\r\n", "*2\r\n*1\r\n:1\r\n$1\r\n\n\r\n", "%2\r\n+a\r\n~1\r\n:1\r\n+b\r\n_\r\n",
	} {
		if got := replyBytes([]byte(reply + "+next\r\n")); got != len(reply) {
			t.Errorf("%q has %d bytes, not %d", reply, len(reply), got)
		}
		for n := range len(reply) {
			if got := replyBytes([]byte(reply[:n])); got != 0 {
				t.Errorf("%q counts as a reply of %d bytes", reply[:n], got)
			}
		}
	}
}

func TestLargeMessagesHoldUpNoOthers(t *testing.T) {
	near, far := net.Pipe()
	s, sent := newSender(), map[uint64][]byte{}
	random := rand.NewChaCha8([32]byte{})
	for i, sizeBytes := range []int{1 << 20, maxFrameBytes + 1, maxFrameBytes, 1, 0} {
		id := uint64(i + 1)
		sent[id] = make([]byte, sizeBytes)
		_, _ = random.Read(sent[id]) // It cannot fail.
		s.add(id, sent[id], nil)
	}
	s.flush()
	ended := make(chan error)
	go func() { ended <- s.run(near) }()

	r, arrivals, buffers := newReceiver(far), make([]assembly, len(sent)+1), make([][]byte, len(sent)+1)
	var order strings.Builder
	for order.Len() < len(sent) {
		f, err := r.next()
		if err != nil {
			t.Fatal(err)
		}
		if arrivals[f.id].add(f, &buffers[f.id], new(quota)) {
			order.WriteByte('0' + byte(f.id))
			if !bytes.Equal(buffers[f.id], sent[f.id]) {
				t.Errorf("message %d has changed", f.id)
			}
		}
	}
	if order.String() != "34521" {
		t.Errorf("the messages arrived in the order %s", order.String())
	}
	s.add(6, []byte("never flushed"), nil)
	if takenID, err := s.stop(), <-ended; takenID != 5 || err != nil {
		t.Errorf("the sender stopped after message %d with %v", takenID, err)
	}
}
