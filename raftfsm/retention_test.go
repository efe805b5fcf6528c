package raftfsm

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

func TestSnapshotKeepsLogInProportionToItsSize(t *testing.T) {
	const last, mebibyte = 1000, 1 << 20
	for _, c := range []struct {
		name                      string
		entryBytes, snapshotBytes int
		follower                  MemberStatus
		wantEntries               uint64
	}{
		{"small entries", 100, 0, MemberStatus{}, trailingEntries + 1},
		{"large entries", mebibyte, 0, MemberStatus{}, 32},
		{"large snapshot", mebibyte, 100 * mebibyte, MemberStatus{}, 100},
		{"huge entries", 40 * mebibyte, 0, MemberStatus{}, 1},
		{"down, and near", 100, 0, MemberStatus{MatchIndex: 1, LastError: "refused"}, last},
		{"down, and far", mebibyte, 0, MemberStatus{MatchIndex: 901, LastError: "refused"}, 32},
		{"down for long", 100, 0, MemberStatus{MatchIndex: 1, Silence: time.Hour}, trailingEntries + 1},
		{"catching up", mebibyte, 0, MemberStatus{MatchIndex: 901}, 100},
		{"installing", mebibyte, 100 * mebibyte, MemberStatus{Installing: 601, Silence: -1, LastError: "earlier"}, 400},
		{"installing too slowly", mebibyte, 100 * mebibyte, MemberStatus{Installing: 600}, 100},
	} {
		log, data := &logStore{LogStore: raft.NewInmemStore()}, make([]byte, c.entryBytes-entryOverheadBytes)
		for index := range uint64(last) {
			must(t, log.StoreLog(&raft.Log{Index: index + 1, Data: data}))
		}
		first := log.firstNeeded(raft.SnapshotMeta{Index: last, Size: int64(c.snapshotBytes)}, []MemberStatus{c.follower})
		if kept := last + 1 - first; kept != c.wantEntries {
			t.Errorf("%s: it keeps %d entries, want %d", c.name, kept, c.wantEntries)
		}
	}
}
