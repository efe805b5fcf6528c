package peer

import (
	"errors"

	"github.com/hashicorp/raft"
)

const (
	// An append has up to this size, or one entry. A follower gets one append a round
	// trip, so this allows 80 MiB/s at 100 ms.
	maxAppendBytes = 8 << 20
	// entryOverheadBytes is about what an entry takes beside its data, in memory or on the wire.
	entryOverheadBytes = 128
)

var errDeposed = errors.New("the term of this append is over")

// reachOf returns the last entry that an append vouches for, and 0 for a heartbeat.
func reachOf(ask *raft.AppendEntriesRequest) uint64 {
	return ask.PrevLogEntry + uint64(len(ask.Entries))
}

// fill sizes an append by bytes where Raft has sized it by count: it loads stubs, and
// cuts the append or extends it from the log. Raft goes by the entries that are left in it.
func (t *Transport) fill(ask *raft.AppendEntriesRequest) error {
	if reachOf(ask) == 0 {
		return nil
	}
	given, last := ask.Entries, reachOf(ask)
	if len(given) > 0 {
		last = max(last, t.raft.LastIndex())
	}
	ask.Entries = make([]*raft.Log, 0, len(given))
	for sizeBytes := 0; reachOf(ask) < last && sizeBytes < maxAppendBytes; {
		i := len(ask.Entries)
		var entry *raft.Log
		if i < len(given) && !t.options.IsStub(given[i]) {
			entry = given[i]
		} else {
			entry = new(raft.Log)
			err := t.options.Log.GetLog(reachOf(ask)+1, entry)
			if err != nil && i == 0 {
				return err // A snapshot has truncated it, as Raft's next attempt will find.
			} else if err != nil {
				break
			}
		}
		sizeBytes += len(entry.Data) + len(entry.Extensions) + entryOverheadBytes
		if i > 0 && sizeBytes > maxAppendBytes {
			break
		}
		ask.Entries = append(ask.Entries, entry)
	}
	// Only another leader replaces entries, and Raft adopts its term before it does. So if
	// the term still stands after the reads, they all saw the log that this leader made.
	if t.raft.CurrentTerm() != ask.Term {
		return errDeposed
	}
	// The follower would commit up to the end of its own log, which may diverge past this append.
	ask.LeaderCommitIndex = min(ask.LeaderCommitIndex, reachOf(ask))
	return nil
}
