package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"rankd/raftfsm/internal/peer"
)

const (
	statusMethod peer.Method[peer.Empty, Status] = peer.StatusPath

	probeTimeout = time.Second
)

// prober asks other nodes for their status. They answer even if they are not in this node's cluster.
type prober struct {
	selfID string
	link   *peer.Link
}

// probeResult is what some other nodes say of themselves.
type probeResult struct {
	answers []Status // without this node's own answer
	failure error    // why one of the nodes did not answer, or nil if all did
}

// probe asks all of the addresses at the same time.
func (p prober) probe(ctx context.Context, addresses ...string) (result probeResult) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, address := range addresses {
		asking.Go(func() {
			answer, err := statusMethod.Ask(ctx, p.link, Member{Address: address}, peer.Empty{})
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				result.failure = fmt.Errorf("%s does not answer: %w", address, err)
			} else if answer.Self.ID != p.selfID {
				result.answers = append(result.answers, answer)
			}
		})
	}
	asking.Wait()
	return result
}
