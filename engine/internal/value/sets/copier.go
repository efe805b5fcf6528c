package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// copier sends the members from the lowest on. The copy holds only entries up to the cursor, so a member that
// moves from one place beyond the cursor to another needs no attention.
type copier struct {
	cursor          board.Entry // the last entry that the walk has sent
	started, walked bool

	// removedRanges holds records, which go out before any member.
	removedRanges          [][]byte
	removedRangesBytes     int
	changed, changedHidden keyspace.NameSet
	isHeaderStale          bool
}

// membersPerRemoval bounds the work that one record of a removed range gives the target.
const membersPerRemoval = 2048

func (s *set) IsLarge() bool { return !s.IsPacked() }

func (s *sortedSet) IsLarge() bool { return !s.IsPacked() || !hiddenOf(s).IsPacked() }

func (s *set) NewCopier(isSent bool) keyspace.Copier { return &copier{walked: isSent} }

// mayHaveSent compares only the scores, because a change record lacks the former fields.
func (c *copier) mayHaveSent(score float64) bool {
	return c.walked || c.started && score <= c.cursor.Score
}

func (c *copier) Note(change *keyspace.Change, content keyspace.Content) bool {
	b := BoardOf(content)
	switch change.Op {
	case keyspace.ItemSet, keyspace.ItemRemoved:
		if change.Existed && c.mayHaveSent(change.PreviousScore) || change.Op == keyspace.ItemSet && c.mayHaveSent(change.Score) {
			c.changed.Add(change.Item)
		}
	case keyspace.RangeRemoved:
		return c.noteRange(b, change.From, change.To)
	case keyspace.HiddenItemChanged:
		c.changedHidden.Add(change.Item)
		// A header that holds only hidden rows is left out of a copy that has none.
		c.isHeaderStale = c.isHeaderStale || hiddenOf(content).Len() <= 1
	case keyspace.HeaderSet:
		c.isHeaderStale = true
		// An empty board may get other fields, and its copy must not mix those with rows that it has yet to lose.
		return b.Len() > 0
	default:
		return false
	}
	return true
}

func (c *copier) noteRange(b *board.Board, from, to int) bool {
	if to-from > b.Len()/2 {
		return false // Sending the rest again is less work.
	}
	for ; from < to && c.mayHaveSent(b.At(from).Score); from += membersPerRemoval {
		n := min(to-from, membersPerRemoval)
		record := AppendMember(wire.AppendInt([]byte{tagRemoveRange}, n), b.At(from))
		record = AppendMember(record, b.At(from+n-1))
		c.removedRanges = append(c.removedRanges, record)
		c.removedRangesBytes += sliceBytes + cap(record)
	}
	return true
}

const sliceBytes = 24

func (c *copier) Append(batch *keyspace.Batch, content keyspace.Content) (done bool) {
	if c.isHeaderStale {
		batch.Records = content.AppendHeader(append(batch.Records, tagHeader))
		c.isHeaderStale, c.changedHidden = false, keyspace.NameSet{}
	}
	b := BoardOf(content)
	sendHidden := func(member []byte) {
		batch.Records = appendState(append(batch.Records, tagHidden), hiddenOf(content), member)
	}
	sendMember := func(member []byte) {
		batch.Records = c.appendChanged(batch.Records, b, member)
	}
	return c.appendRemovedRanges(batch) && c.changedHidden.Drain(batch, sendHidden) && c.changed.Drain(batch, sendMember) && c.walk(batch, b)
}

func (c *copier) appendRemovedRanges(batch *keyspace.Batch) (done bool) {
	for ; len(c.removedRanges) > 0 && !batch.IsFull(); c.removedRanges = c.removedRanges[1:] {
		record := c.removedRanges[0]
		batch.Records = append(batch.Records, record...)
		batch.Cost += (&wire.Reader{Data: record[1:]}).Int()
		c.removedRangesBytes -= sliceBytes + cap(record)
	}
	return len(c.removedRanges) == 0
}

// appendChanged takes a member that is now beyond the cursor out of the copy, until the walk reaches it.
func (c *copier) appendChanged(records []byte, b *board.Board, member []byte) []byte {
	if ref := b.Find(member); ref.Found && (c.walked || board.Compare(ref.Entry, c.cursor) <= 0) {
		return AppendMember(records, ref.Entry)
	}
	return appendRemoval(records, member)
}

func appendState(records []byte, b *board.Board, member []byte) []byte {
	if ref := b.Find(member); ref.Found {
		return AppendMember(records, ref.Entry)
	}
	return appendRemoval(records, member)
}

func appendRemoval(records, member []byte) []byte {
	return wire.AppendValue(append(records, tagRemove), member)
}

func (c *copier) unsentFrom(b *board.Board) (rank int) {
	switch {
	case c.walked:
		return b.Len()
	case c.started:
		return b.CountBefore(c.cursor, true)
	}
	return 0
}

func (c *copier) walk(batch *keyspace.Batch, b *board.Board) (done bool) {
	rank := c.unsentFrom(b)
	if rank < b.Len() && !batch.IsFull() {
		run := startRun(batch.Records, b.HasDetails())
		for entry := range b.CodedRange(rank, b.Len()) {
			run.add(entry)
			rank++
			batch.Records = run.records
			batch.Cost++
			if batch.IsFull() {
				break
			}
		}
		batch.Records = run.finish()
		c.cursor, c.started = b.At(rank-1).Clone(), true
	}
	c.walked = rank == b.Len()
	return c.walked
}

func (c *copier) HeldBytes() int {
	const structBytes = 160
	return structBytes + c.removedRangesBytes + c.changed.SizeBytes() + c.changedHidden.SizeBytes()
}

func (c *copier) LeftBytes(content keyspace.Content) int {
	b := BoardOf(content)
	return c.HeldBytes() + (b.Len()-c.unsentFrom(b))*(b.SizeBytes()/max(b.Len(), 1))
}
