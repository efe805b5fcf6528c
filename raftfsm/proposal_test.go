package raftfsm

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"rankd/engine"
)

func isClaimed(p *proposal) bool {
	select {
	case <-p.claimed:
		return true
	default:
		return false
	}
}

// addDecoys adds proposals that are never logged, so that no entry should claim them.
func addDecoys(n *Node, count int) (decoys []*proposal) {
	for range count {
		decoys = append(decoys, n.machine.proposals.add(nil, new(engine.Batch)))
	}
	return decoys
}

func TestProposalIsRecognisedByItsIDAndNotByItsData(t *testing.T) {
	n := start(t, vfs.NewMem(), neverSave)
	request := newRequest("zincrby board 1 x")
	request.done.arm()
	batch := &engine.Batch{Time: n.clock.Now(), Requests: []*engine.Request{&request.Request}}
	n.engine.Prepare(batch, func() {})
	entry := batch.Entry()
	p := n.machine.proposals.add([]*Request{request}, batch)
	commit := func(data, extensions []byte) {
		must(t, n.cluster.Group.Raft().ApplyLog(raft.Log{Data: data, Extensions: extensions}, 0).Error())
	}

	for name, extensions := range map[string][]byte{
		"no ID, as from the first release": nil,
		"the ID of another node":           newProposals().add(nil, nil).id,
		"a digest marker":                  []byte(rand.Text()),
		"a part of the ID":                 p.id[:proposalIDBytes-1],
	} {
		commit(entry, extensions)
		if isClaimed(p) {
			t.Fatalf("an entry with %s claimed the proposal", name)
		}
	}
	commit(bytes.Clone(entry), bytes.Clone(p.id))
	if got := repliesTo(request); !isClaimed(p) || got != "$1 5" {
		t.Errorf("a copy of the entry answered its request with %q", got)
	}
	expect(t, n, "$1 5", "zscore board x")
	must(t, n.Close())
}

func TestEntriesOfAnEarlierRunClaimNoProposal(t *testing.T) {
	const writes = 20
	disk := vfs.NewMem()
	n := start(t, disk, neverSave)
	for range writes {
		run(n, "zincrby board 1 x")
	}
	must(t, n.Close())

	n, err := open(testOptions(), disk, neverSave)
	must(t, err)
	decoys := addDecoys(n, 2*writes)
	must(t, n.Recover(t.Context(), nil))
	if slices.ContainsFunc(decoys, isClaimed) || scoreOf(n, "x") != writes {
		t.Errorf("the replay claimed a proposal, or gave the wrong score of %d", scoreOf(n, "x"))
	}
	must(t, n.Close())
}

func TestEntriesOfAnotherNodeClaimNoProposal(t *testing.T) {
	t.Parallel()
	const writes = 20
	leader, follower := startLeaderAndFollower(t)
	decoys := addDecoys(follower, 2*writes)
	for range writes {
		run(leader, "zincrby board 1 x")
	}
	if score := scoreOf(follower, "x"); score != writes || slices.ContainsFunc(decoys, isClaimed) {
		t.Errorf("the leader's entries claimed a proposal, or gave the wrong score of %d", score)
	}
}

func TestDigestMarkerIsTheWholeIDOfItsEntry(t *testing.T) {
	proposals, marker := newProposals(), rand.Text()
	ordinary := proposals.add([]*Request{{}}, nil)
	marked := proposals.add([]*Request{{}, {control: &controlEntry{digestMarker: marker}}}, nil)
	if string(marked.id) != marker || !isDigestMarker(marked.id) || isDigestMarker(ordinary.id) {
		t.Errorf("the marked entry has the ID %q, and the ordinary entry has %q", marked.id, ordinary.id)
	}
	first, second := proposals.claim([]byte(marker)), proposals.claim([]byte(marker))
	if first != marked || second != nil || isClaimed(ordinary) {
		t.Error("the marker did not claim exactly its own proposal, once")
	}
}
