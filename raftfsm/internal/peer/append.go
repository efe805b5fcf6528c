package peer

import (
	"errors"

	"github.com/hashicorp/raft"
)

const (
	// An append has up to this size, unless a single entry is larger. A follower gets one
	// append in each round trip, so a round trip of 100 ms allows 80 MiB/s.
	maxAppendBytes = 8 << 20
	// entryOverheadBytes is about what an entry takes beside its data, in memory or on the wire.
	entryOverheadBytes = 128
)

var errTermEnded = errors.New("the term of this append is over")

// lastIndexOf returns the index up to which a follower's log matches the leader's after an append.
// It returns 0 for a heartbeat.
func lastIndexOf(request *raft.AppendEntriesRequest) uint64 {
	return request.PrevLogEntry + uint64(len(request.Entries))
}

// resizeAppend sizes an append by bytes, where Raft has sized it by count. It loads the data of
// entries that Raft has only the header of, and then cuts the append or extends it from the log.
// Raft updates the follower's progress from the entries that the append holds afterwards.
func (t *Transport) resizeAppend(request *raft.AppendEntriesRequest) error {
	if lastIndexOf(request) == 0 {
		return nil
	}
	given, last := request.Entries, lastIndexOf(request)
	if len(given) > 0 {
		last = max(last, t.raft.LastIndex())
	}
	request.Entries = make([]*raft.Log, 0, len(given))
	for sizeBytes := 0; lastIndexOf(request) < last && sizeBytes < maxAppendBytes; {
		i := len(request.Entries)
		var entry *raft.Log
		if i < len(given) && !t.options.IsHeaderOnly(given[i]) {
			entry = given[i]
		} else {
			entry = new(raft.Log)
			err := t.options.Log.GetLog(lastIndexOf(request)+1, entry)
			if err != nil && i == 0 {
				return err // A snapshot has truncated the entry, as Raft's next attempt will find.
			} else if err != nil {
				break
			}
		}
		sizeBytes += len(entry.Data) + len(entry.Extensions) + entryOverheadBytes
		if i > 0 && sizeBytes > maxAppendBytes {
			break
		}
		request.Entries = append(request.Entries, entry)
	}
	// Only another leader replaces entries, and Raft adopts that leader's term first. If the
	// term is unchanged after the reads, they have all seen the log that this leader made.
	if t.raft.CurrentTerm() != request.Term {
		return errTermEnded
	}
	// Without this limit the follower would commit up to the end of its own log, which may diverge past this append.
	request.LeaderCommitIndex = min(request.LeaderCommitIndex, lastIndexOf(request))
	return nil
}
