package raftfsm

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// startSkewed starts a cluster in this process, with a node for each error of the clock.
func startSkewed(t *testing.T, skews ...time.Duration) (nodes []*Node) {
	var listeners []net.Listener
	var addresses []string
	for range skews {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		listeners, addresses = append(listeners, listener), append(addresses, listener.Addr().String())
	}
	var starting sync.WaitGroup
	for i, skew := range skews {
		options := testOptions()
		options.clockSkew = skew
		options.Cluster = ClusterOptions{
			Self: Member{Name: fmt.Sprint("n", i), Address: addresses[i]}, Listener: listeners[i],
			Seeds: slices.Delete(slices.Clone(addresses), i, i+1), MayFound: true, ElectionTimeout: time.Second,
		}
		n, err := open(options, vfs.NewMem(), neverSave)
		must(t, err)
		t.Cleanup(func() { must(t, n.Close()) })
		nodes = append(nodes, n)
		starting.Go(func() {
			if err := n.Recover(t.Context(), nil); err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	return nodes
}

func TestExpiredKeyStaysGoneUnderALeaderWithASlowClock(t *testing.T) {
	nodes := startSkewed(t, 0, time.Hour, -time.Hour)
	right, fast, slow := nodes[0], nodes[1], nodes[2]
	lead := func(n *Node) {
		eventually(t, n.self.Name+" leads", func() bool { return n.Transfer(n.self.Name) == nil && n.isLeader() })
	}
	lead(right)
	deadline := strconv.Itoa(right.now() + int(30*time.Minute/time.Millisecond))
	expect(t, slow, "+OK", "set season 1 pxat "+deadline)
	expect(t, fast, ":1", "exists season") // A follower's own clock does not count.

	lead(fast)
	expect(t, slow, ":0", "exists season")
	lead(slow)
	for _, n := range nodes {
		expect(t, n, ":0", "exists season")
	}
	expect(t, right, "+OK :0", "set season 2 pxat "+deadline, "exists season")
}
