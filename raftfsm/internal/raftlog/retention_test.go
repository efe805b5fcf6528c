package raftlog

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
		follower                  Member
		wantEntries               uint64
	}{
		{"small entries", 100, 0, Member{}, trailingEntries + 1},
		{"large entries", mebibyte, 0, Member{}, 32},
		{"large snapshot", mebibyte, 100 * mebibyte, Member{}, 100},
		{"huge entries", 40 * mebibyte, 0, Member{}, 1},
		{"down, and near", 100, 0, Member{MatchIndex: 1, Failing: true}, last},
		{"down, and far", mebibyte, 0, Member{MatchIndex: 901, Failing: true}, 32},
		{"down for long", 100, 0, Member{MatchIndex: 1, Silence: time.Hour}, trailingEntries + 1},
		{"catching up", mebibyte, 0, Member{MatchIndex: 901}, 100},
		{"installing", mebibyte, 100 * mebibyte, Member{Installing: 601, Silence: -1, Failing: true}, 400},
		{"installing too slowly", mebibyte, 100 * mebibyte, Member{Installing: 600}, 100},
	} {
		log, data := New(raft.NewInmemStore(), Options{}), make([]byte, c.entryBytes-EntryOverheadBytes)
		for index := range uint64(last) {
			must(t, log.StoreLog(&raft.Log{Index: index + 1, Data: data}))
		}
		first := log.firstNeeded(raft.SnapshotMeta{Index: last, Size: int64(c.snapshotBytes)}, []Member{c.follower})
		if kept := last + 1 - first; kept != c.wantEntries {
			t.Errorf("%s: it keeps %d entries, want %d", c.name, kept, c.wantEntries)
		}
	}
}
