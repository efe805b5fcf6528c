// Package board implements a sorted set. Its members are unique, and are ordered by score, then by
// the fields of their Detail, then by tie, then by their bytes. A tie is a number that breaks ties
// between equal scores, and is 0 on most boards. The lowest member has rank 0.
//
// A small board is packed into one byte slice. When it outgrows that encoding, it becomes a set of
// skiplist shards with a member index. No result depends on the encoding. The member slices that a
// board returns are valid until the board changes.
package board

import (
	"bytes"
	"cmp"
	"iter"
	"sort"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/names"
	"rankd/skiplist"
)

// MaxLen is the most members that a board holds.
const MaxLen = names.MaxLen

// Layout sets the sizes of the parts of a board. Tests use tiny sizes.
type Layout struct {
	PackedLen   int   // the most members of a packed board, at most 255
	BlockLen    int   // the number of entries in a skiplist block
	ShardLen    int   // A shard splits when it has more members than this.
	SegmentBits uint8 // An index segment has 1<<SegmentBits buckets.
	RecentKeys  int   // The keyspace compacts small values when more keys than this have changed.
}

// DefaultLayout returns the layout that the server uses.
func DefaultLayout() *Layout {
	// A segment takes 16 KiB and holds about 2,700 members, so rehashing one takes 0.1 ms.
	return &Layout{PackedLen: 128, BlockLen: skiplist.MaxBlockLen, ShardLen: 1 << 20, SegmentBits: 8, RecentKeys: 1024}
}

// Entry is a member with its score.
type Entry struct {
	Member []byte
	Score  float64
	Tie    int64
	Detail Detail
}

// SameScore reports whether two entries have equal scores, in all of their fields.
func SameScore(a, b *Entry) bool { return a.Score == b.Score && compareFields(a.Detail, b.Detail) == 0 }

// Clone returns an entry that stays valid when its board changes.
func (e Entry) Clone() Entry {
	return Entry{chunked.Clone(e.Member), e.Score, e.Tie, bytes.Clone(e.Detail)}
}

// Compare orders entries as a board does.
func Compare(a, b Entry) int {
	if a.Score != b.Score {
		return cmp.Compare(a.Score, b.Score)
	}
	if a.Detail.HasFields() {
		if order := compareFields(a.Detail, b.Detail); order != 0 {
			return order
		}
	}
	if a.Tie != b.Tie {
		return cmp.Compare(a.Tie, b.Tie)
	}
	return bytes.Compare(a.Member, b.Member)
}

// Board is a sorted set. Release must be called to return its memory.
type Board struct {
	layout  *Layout
	packed  packed
	sharded *sharded // nil while the board is packed
}

// New makes an empty board.
func New(layout *Layout) Board { return Board{layout: layout} }

// Layout is the layout that the board was made with.
func (b *Board) Layout() *Layout { return b.layout }

// Ref is the result of looking a member up. It is valid until the board changes.
type Ref struct {
	Entry
	Found bool

	offset, rank int // in a packed board
	hash         uint64
	handle       uint32
	position     skiplist.Position
}

// Len is the number of members.
func (b *Board) Len() int {
	if b.sharded != nil {
		return b.sharded.len()
	}
	return b.packed.len()
}

// Find looks a member up.
func (b *Board) Find(member []byte) Ref {
	if b.sharded != nil {
		return b.sharded.find(member)
	}
	return b.packed.find(member)
}

// Rank returns the rank of a member that was found.
func (b *Board) Rank(ref *Ref) int {
	if b.sharded != nil {
		return b.sharded.rank(ref.position)
	}
	return ref.rank
}

// RankOf returns the rank of a member. Unlike Find followed by Rank, it does not read the score,
// which saves one cache miss.
func (b *Board) RankOf(member []byte) (rank int, found bool) {
	s := b.sharded
	if s == nil {
		ref := b.packed.find(member)
		return ref.rank, ref.Found
	}
	handle, found := s.members.Find(member, s.members.Hash(member))
	if !found {
		return 0, false
	}
	return s.rank(s.locate(handle)), true
}

// DistinctBelow counts the distinct scores that are lower than the score at a rank.
func (b *Board) DistinctBelow(rank int) (n int) {
	if b.sharded != nil {
		return b.sharded.distinctBelow(rank)
	}
	var last Entry
	for entry := range b.Range(0, rank+1, false) {
		if n == 0 || !SameScore(&entry, &last) {
			n, last = n+1, entry
		}
	}
	return n - 1
}

// Set sets the score of the member that ref refers to. It adds the member if it was not found.
func (b *Board) Set(ref *Ref, score float64) {
	b.Replace(ref, &Entry{Member: ref.Member, Score: score})
}

// Put adds an entry, or replaces that of its member.
func (b *Board) Put(entry Entry) {
	ref := b.Find(entry.Member)
	b.Replace(&ref, &entry)
}

// Replace is Put for a member that has been looked up. The entry's detail may be that of ref, but
// no other part of the board. Replace may overwrite the entry with an equal one.
func (b *Board) Replace(ref *Ref, entry *Entry) {
	entry.Score = withoutNegativeZero(entry.Score)
	if b.sharded != nil {
		b.sharded.set(ref, entry)
		return
	}
	if ref.Found {
		entry.Detail = ref.detachDetail(entry.Detail)
		b.packed.remove(ref.offset, 1)
	}
	if b.fitsPacked(entry) {
		b.packed.insert(entry)
		return
	}
	b.unpack()
	absent := b.sharded.find(entry.Member)
	b.sharded.set(&absent, entry)
}

// detachDetail returns a detail that stays valid when the member of ref is removed.
func (r *Ref) detachDetail(detail Detail) Detail {
	if len(detail) > 0 && len(r.Detail) > 0 && &detail[0] == &r.Detail[0] {
		return bytes.Clone(detail)
	}
	return detail
}

// HasDetails reports whether any entry has a detail.
func (b *Board) HasDetails() bool {
	if b.sharded != nil {
		return b.sharded.members.HasDetails()
	}
	return b.packed.hasDetails()
}

// Remove removes a member that was found.
func (b *Board) Remove(ref *Ref) {
	if b.sharded != nil {
		b.sharded.remove(ref)
	} else {
		b.packed.remove(ref.offset, 1)
	}
}

// RemoveRange removes the members of ranks [from, to).
func (b *Board) RemoveRange(from, to int) {
	if b.sharded != nil {
		b.sharded.removeRange(from, to)
	} else if from < to {
		b.packed.remove(b.packed.offsetOf(from), to-from)
	}
}

// Range yields the entries of ranks [from, to). If reverse is set, it starts with the highest.
func (b *Board) Range(from, to int, reverse bool) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if b.sharded != nil {
			b.sharded.walk(from, to, reverse, func(_ uint32, e Entry) bool { return yield(e) })
		} else {
			b.packed.walk(from, to, reverse, yield)
		}
	}
}

// TransientRange is like Range, but each member is valid only until the next entry. That saves
// allocating room for all the names.
func (b *Board) TransientRange(from, to int, reverse bool) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if b.sharded != nil {
			shared := make([]byte, names.MaxNumberedBytes)
			b.sharded.walkDecodingInto(shared, from, to, reverse, func(_ uint32, e Entry) bool { return yield(e) })
		} else {
			b.packed.walk(from, to, reverse, yield)
		}
	}
}

// All yields every entry, lowest first.
func (b *Board) All() iter.Seq[Entry] { return b.Range(0, b.Len(), false) }

// At returns the entry of a rank.
func (b *Board) At(rank int) Entry {
	if b.sharded != nil {
		return b.sharded.at(rank)
	}
	entry, _ := b.packed.entryAt(b.packed.offsetOf(rank), nil)
	return entry
}

// CountBelow counts the members whose score is lower than score. If orEqual is set, it also counts
// those with an equal score.
func (b *Board) CountBelow(score float64, orEqual bool) int {
	if b.sharded != nil && b.sharded.hasFields() { // Its sort keys are not its scores.
		return sort.Search(b.Len(), func(rank int) bool {
			other := b.At(rank).Score
			return other > score || other == score && !orEqual
		})
	}
	return b.countBefore(&Entry{Score: score}, func(Entry) bool { return orEqual })
}

// CountBelowScore is like CountBelow, but also compares the fields of the entry's score.
func (b *Board) CountBelowScore(entry Entry, orEqual bool) int {
	return b.countBefore(&entry, func(other Entry) bool {
		order := compareFields(other.Detail, entry.Detail)
		return order < 0 || orEqual && order == 0
	})
}

// CountBefore counts the entries that sort before an entry. If orEqual is set, it also counts that entry.
func (b *Board) CountBefore(entry Entry, orEqual bool) int {
	return b.countBefore(&entry, func(other Entry) bool {
		order := Compare(other, entry)
		return order < 0 || orEqual && order == 0
	})
}

// CountBelowMember counts the members whose bytes sort before member. If orEqual is set, it also
// counts member itself. The count is meaningful only if the order of ranks is also the order of
// bytes. Otherwise it is arbitrary, but equal boards still give the same result.
func (b *Board) CountBelowMember(member []byte, orEqual bool) int {
	below := func(other Entry) bool {
		order := bytes.Compare(other.Member, member)
		return order < 0 || orEqual && order == 0
	}
	n := b.Len()
	if n > 0 && b.At(0).Score == b.At(n-1).Score {
		return b.countBefore(new(b.At(0)), below)
	}
	return sort.Search(n, func(rank int) bool { return !below(b.At(rank)) })
}

// countBefore counts the entries whose score is lower than that of bound. It asks tieBelow about
// those whose score may be equal.
func (b *Board) countBefore(bound *Entry, tieBelow func(Entry) bool) int {
	if b.sharded != nil {
		return b.sharded.countBefore(bound.sortKey(), tieBelow)
	}
	return b.packed.countBefore(bound.Score, tieBelow)
}

// Scan visits some entries and returns the cursor for the next call. A scan starts with cursor 0
// and is complete when 0 is returned. It visits a member at least once if that member is present
// for the whole scan.
func (b *Board) Scan(cursor uint64, visit func(Entry)) (next uint64) {
	if s := b.sharded; s != nil {
		return s.members.Scan(cursor, func(handle uint32) { visit(s.entry(s.locate(handle))) })
	}
	for entry := range b.All() {
		visit(entry)
	}
	return 0
}

// ScanOrder differs between boards whose cursors do not fit each other. A packed board takes any cursor.
func (b *Board) ScanOrder() uint64 {
	if b.sharded == nil {
		return 0
	}
	return b.sharded.members.ScanOrder()
}

// IsPacked reports whether the board still uses the packed encoding.
func (b *Board) IsPacked() bool { return b.sharded == nil }

// AppendPacked appends the bytes of a packed board, for FromPacked. It reports false if the board is
// not packed or is longer than maxBytes.
func (b *Board) AppendPacked(data []byte, maxBytes int) (extended []byte, ok bool) {
	if b.sharded != nil || len(b.packed) > maxBytes {
		return nil, false
	}
	return append(data, b.packed...), true
}

// FromPacked makes a board from a copy of what AppendPacked appended.
func FromPacked(layout *Layout, data []byte) Board {
	return Board{layout: layout, packed: append(packed(nil), data...)}
}

// Shard describes one contiguous range of a board.
type Shard struct {
	Len                 int
	LowScore, HighScore float64
}

// Shards lists the board's shards, lowest first. A packed board counts as one shard, and an empty
// board has none.
func (b *Board) Shards() (shards []Shard) {
	switch n := b.Len(); {
	case n == 0:
		return nil
	case b.sharded == nil:
		return []Shard{{n, b.At(0).Score, b.At(n - 1).Score}}
	}
	for _, list := range b.sharded.shards.shards {
		first := b.sharded.shards.start(list)
		shards = append(shards, Shard{list.Len(), b.At(first).Score, b.At(first + list.Len() - 1).Score})
	}
	return shards
}

// SizeBytes is the memory that the board holds.
func (b *Board) SizeBytes() int {
	if s := b.sharded; s != nil {
		const structBytes = 864 // the structs of the board, its arena, its first shard and its index
		return structBytes + s.arena.SizeBytes() + s.members.SizeBytes()
	}
	return cap(b.packed)
}

const shortMemberBytes = 64

// LookupCost measures the work of looking up every member. Its unit is the lookup of one short
// member. Unlike SizeBytes it is the same for equal boards, so the result of a command may depend
// on it.
func (b *Board) LookupCost() int {
	return b.Len() + b.MembersBytes()/shortMemberBytes
}

// Release empties the board. Its views stay valid.
func (b *Board) Release() {
	if b.sharded != nil {
		b.FinishAppending()
		b.sharded.isDropped.Store(true)
		b.sharded.release()
	}
	b.packed, b.sharded = nil, nil
}

func (b *Board) fitsPacked(entry *Entry) bool {
	return b.packed.len() < b.layout.PackedLen && len(entry.Member) <= MaxPackedMemberBytes &&
		(len(entry.Detail) == 0 || len(b.packed)+len(entry.Detail) <= maxPackedWithDetailsBytes)
}

func (b *Board) unpack() {
	b.sharded = newSharded(b.layout)
	var entries []Entry
	b.packed.walk(0, b.packed.len(), false, func(e Entry) bool {
		entries = append(entries, e)
		return true
	})
	b.packed = nil
	b.Append(entries)
}

// ReservePacked allocates space for n new entries at once, so that a packed board does not grow for
// each of them. It does nothing if the board would not stay packed.
func (b *Board) ReservePacked(n int, entryAt func(i int) Entry) {
	if n == 0 || b.sharded != nil || b.packed.len()+n > b.layout.PackedLen {
		return
	}
	extraBytes := 0
	for i := range n {
		entry := entryAt(i)
		if !b.fitsPacked(&entry) {
			return
		}
		if i == 0 {
			b.packed.adoptPattern(entry.Member)
		}
		extraBytes += b.packed.sizeOf(&entry)
	}
	if len(b.packed)+extraBytes <= maxPackedWithDetailsBytes {
		b.packed.grow(extraBytes)
	}
}

// withoutNegativeZero turns -0 into 0, so that equal scores also have equal bits.
func withoutNegativeZero(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}
