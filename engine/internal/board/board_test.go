package board

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/skiplist"

	"pgregory.net/rapid"
)

func equal(a, b []Entry) bool {
	return slices.EqualFunc(a, b, func(x, y Entry) bool { return isSameEntry(x, y) })
}

func set(b *Board, member string, score float64) {
	ref := b.Find([]byte(member))
	b.Set(&ref, score)
}

// boardMachine applies each operation both to a board and to a sorted slice, which is the model.
type boardMachine struct {
	board                Board
	model                []Entry
	random               *rand.Rand
	scores, ties         int
	fields, payloadBytes int

	frozen       *Frozen
	frozenUnseen []Entry
}

func (m *boardMachine) member() []byte {
	switch n := m.random.IntN(600); {
	case n == 0:
		return []byte{}
	case n%200 == 1:
		return []byte(strings.Repeat("\xff", n))
	case n%6 == 0:
		return fmt.Appendf(nil, "%0*d", n%5, n/12) // both 007 and 7
	case n%6 == 1:
		return fmt.Appendf(nil, "p%d%0*d", n, n%23, 0) // up to more digits than fit in a number
	case n%6 == 2:
		return fmt.Appendf(nil, "p%dx", n)
	case n%12 == 3:
		return appendUUID(nil, n)
	case n%24 == 4:
		return bytes.ToUpper(appendUUID(nil, n-1))
	case n%24 == 16:
		return fmt.Appendf(nil, "p%09x", uint64(n)*0x9e3779b9>>5)
	default:
		return fmt.Appendf(nil, "p%d", n)
	}
}

// appendUUID appends a UUID that looks random and is different for each id.
func appendUUID(name []byte, id int) []byte {
	var random [16]byte
	binary.BigEndian.PutUint64(random[:], uint64(id)*0x9e3779b97f4a7c15)
	binary.BigEndian.PutUint64(random[8:], uint64(id)*0xbf58476d1ce4e5b9)
	for _, part := range [...][]byte{random[:4], random[4:6], random[6:8], random[8:10]} {
		name = append(hex.AppendEncode(name, part), '-')
	}
	return hex.AppendEncode(name, random[10:])
}

func appendNumbered(name []byte, id int) []byte {
	name = append(name, "user:000000000000"...)
	for at := len(name) - 1; id > 0; at, id = at-1, id/10 {
		name[at] += byte(id % 10)
	}
	return name
}

func (m *boardMachine) score() float64 {
	if m.scores > 1 && m.random.IntN(30) == 0 {
		return []float64{math.Inf(-1), 0.5, math.Inf(1)}[m.random.IntN(3)]
	}
	return float64(m.random.IntN(m.scores))
}

func (m *boardMachine) entry() Entry {
	entry := Entry{Member: m.member(), Score: m.score(), Tie: int64(m.random.IntN(m.ties) - m.ties/2)}
	fields := make([]int64, m.fields)
	for i := range fields { // The large values share a sort key, and the largest two share a score.
		fields[i] = []int64{0, 1, -300, math.MaxInt64, math.MaxInt64 - 1, math.MinInt64}[m.random.IntN(min(m.scores+1, 6))]
		entry.Score = float64(fields[0])
	}
	payload := bytes.Repeat([]byte{byte(m.random.Uint32())}, m.random.IntN(2)*m.random.IntN(m.payloadBytes+1))
	if len(fields)+len(payload) > 0 {
		entry.Detail = append(StartDetail(nil, fields), payload...)
	}
	return entry
}

func (m *boardMachine) drop(member []byte) {
	m.model = slices.DeleteFunc(m.model, func(e Entry) bool { return bytes.Equal(e.Member, member) })
}

func (m *boardMachine) set(t *rapid.T) {
	for range rapid.IntRange(1, 120).Draw(t, "n") {
		entry := m.entry()
		var prefetcher Prefetcher
		prefetcher.Add(&m.board, Hint{Intent: Intent(1 + m.random.IntN(int(Increment))), Entry: entry.Clone()})
		prefetcher.Prefetch()
		ref := m.board.Find(entry.Member)
		if m.fields == 0 && m.random.IntN(3) == 0 { // The member keeps its own detail, which points into the board.
			entry.Detail = bytes.Clone(ref.Detail)
			m.board.Replace(&ref, &Entry{entry.Member, entry.Score, entry.Tie, ref.Detail})
		} else {
			m.board.Replace(&ref, &entry)
		}
		m.drop(entry.Member)
		rank, _ := slices.BinarySearchFunc(m.model, entry, Compare)
		m.model = slices.Insert(m.model, rank, entry)
		m.checkPages(t)
	}
}

func (m *boardMachine) remove(t *rapid.T) {
	for range rapid.IntRange(1, 200).Draw(t, "n") {
		member := m.member()
		if ref := m.board.Find(member); ref.Found {
			m.board.Remove(&ref)
		}
		m.drop(member)
	}
}

func (m *boardMachine) drawRange(t *rapid.T) (from, to int) {
	from = rapid.IntRange(0, len(m.model)).Draw(t, "from")
	return from, rapid.IntRange(from, len(m.model)).Draw(t, "to")
}

func (m *boardMachine) removeRange(t *rapid.T) {
	from, to := m.drawRange(t)
	m.board.RemoveRange(from, to)
	m.model = slices.Delete(m.model, from, to)
}

func (m *boardMachine) query(t *rapid.T) {
	from, to := m.drawRange(t)
	down := slices.Collect(m.board.Range(from, to, true))
	slices.Reverse(down)
	if !equal(down, m.model[from:to]) || !equal(slices.Collect(m.board.Range(from, to, false)), down) {
		t.Fatalf("wrong entries in [%d, %d)", from, to)
	}
	probe, orEqual := Entry{Member: m.member(), Score: m.score()}, rapid.Bool().Draw(t, "orEqual")
	var belowScore, belowMember int
	for _, e := range m.model {
		if e.Score < probe.Score || orEqual && e.Score == probe.Score {
			belowScore++
		}
		if order := bytes.Compare(e.Member, probe.Member); order < 0 || orEqual && order == 0 {
			belowMember++
		}
	}
	if got := m.board.CountBelow(probe.Score, orEqual); got != belowScore {
		t.Fatalf("%d members below score %v, want %d", got, probe.Score, belowScore)
	}
	if got := m.board.CountBelowMember(probe.Member, orEqual); m.scores == 1 && m.ties == 1 && m.fields == 0 && got != belowMember {
		t.Fatalf("%d members below %q, want %d", got, probe.Member, belowMember)
	}
}

// rebuild releases the board and builds it again. This also tests that a Frozen view outlives its
// board.
func (m *boardMachine) rebuild(*rapid.T) {
	m.board.Release()
	if m.random.IntN(2) == 0 {
		m.board.Append(m.model)
		return
	}
	shuffled := slices.Clone(m.model)
	m.random.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	m.board = BuildUnsorted(m.board.layout, slices.Values(shuffled))
}

func (m *boardMachine) stepFrozen(t *rapid.T) {
	if m.frozen == nil {
		if !m.board.IsPacked() {
			m.frozen, m.frozenUnseen = m.board.Freeze(), slices.Clone(m.model)
		}
		return
	}
	done := m.frozen.Step(rapid.IntRange(1, 150).Draw(t, "limit"), func(coded *CodedEntry) bool {
		e := coded.Decode(nil)
		if len(m.frozenUnseen) == 0 || !isSameEntry(e, m.frozenUnseen[0]) {
			t.Fatalf("the view gave %q %v out of turn", e.Member, e.Score)
		}
		m.frozenUnseen = m.frozenUnseen[1:]
		return m.random.IntN(100) > 0
	})
	if done {
		m.frozen = nil
		if len(m.frozenUnseen) > 0 {
			t.Fatalf("the view missed %d entries", len(m.frozenUnseen))
		}
	}
}

// checkPages caches a page from each end of the board, and compares it with the model for as long
// as it stays cached.
func (m *boardMachine) checkPages(t *rapid.T) {
	for _, page := range []Page{{Skip: 2, Len: 3, FromTop: true}, {Skip: 1, Len: 2}} {
		from := page.Skip
		if page.FromTop {
			from = len(m.model) - page.Skip - page.Len
		}
		var digest []byte
		if len(m.model) >= page.Skip+page.Len {
			digest = binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(fmt.Append(nil, m.model[from:][:page.Len])))
		}
		if cached := m.board.CachedPage(page); cached == nil && digest != nil {
			m.board.CachePage(page, digest)
		} else if !bytes.Equal(cached, digest) {
			t.Fatalf("the page %+v is stale", page)
		}
	}
}

func (m *boardMachine) check(t *rapid.T) {
	m.checkPages(t)
	if err := m.board.Check(); err != nil {
		t.Fatal(err)
	}
	if !equal(slices.Collect(m.board.All()), m.model) {
		t.Fatal("the board differs from the model")
	}
}

func TestBoardMatchesASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &boardMachine{
			board: New(&Layout{
				PackedLen:   rapid.SampledFrom([]int{0, 10, 255}).Draw(t, "packedLen"),
				BlockLen:    rapid.IntRange(4, 9).Draw(t, "blockLen"),
				ShardLen:    rapid.SampledFrom([]int{4, 30, 200}).Draw(t, "shardLen"),
				SegmentBits: 1,
			}),
			random:       rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
			scores:       rapid.SampledFrom([]int{1, 4, 10_000}).Draw(t, "distinct scores"),
			ties:         rapid.SampledFrom([]int{1, 1, 5}).Draw(t, "distinct ties"),
			fields:       rapid.SampledFrom([]int{0, 0, 0, 1, 3}).Draw(t, "fields"),
			payloadBytes: rapid.SampledFrom([]int{0, 12, 2000}).Draw(t, "payloadBytes"),
		}
		defer m.board.Release()
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "set": m.set, "set more": m.set, "remove": m.remove, "remove range": m.removeRange,
			"query": m.query, "rebuild": m.rebuild, "step": m.stepFrozen, "step more": m.stepFrozen,
		})
	})
}

func TestShardsSplitAndMergeWithSize(t *testing.T) {
	b := New(&Layout{BlockLen: 8, ShardLen: 100, SegmentBits: 2})
	defer b.Release()
	for i := range 10_000 {
		set(&b, fmt.Sprint(i), 1)
	}
	if shards := len(b.sharded.shards.shards); shards < 100 {
		t.Fatalf("%d shards hold 10,000 ties", shards)
	}
	full := b.SizeBytes()
	b.RemoveRange(0, 9_990)
	if shards := len(b.sharded.shards.shards); shards != 1 || b.SizeBytes() > full/100 {
		t.Fatalf("%d shards and %d of %d bytes hold ten members", shards, b.SizeBytes(), full)
	}
}

func TestSkewedUseKeepsBlocksFullAndShardsEven(t *testing.T) {
	const members, shardLen = 20_000, 1500 // Larger buffers are rounded up to huge pages.
	name := func(i int) string { return fmt.Sprintf("user:%012d", i*7919%members) }
	build := func(passes ...func(i int) int) (sizeBytes, shards int) {
		b := New(&Layout{BlockLen: skiplist.MaxBlockLen, ShardLen: shardLen, SegmentBits: 4})
		defer b.Release()
		for _, score := range passes {
			for i := range members {
				set(&b, name(i), float64(score(i)))
			}
		}
		if err := b.Check(); err != nil {
			t.Fatal(err)
		}
		return b.SizeBytes(), len(b.Shards())
	}
	scattered, same, rising := func(i int) int { return i * i % 100_003 }, func(int) int { return 1 << 30 }, func(i int) int { return i }
	usualBytes, _ := build(scattered)
	for shape, passes := range map[string][]func(int) int{"one score": {same}, "rising": {rising}, "all jump to the top": {scattered, same}} {
		if sizeBytes, shards := build(passes...); sizeBytes > usualBytes*5/4 || shards < members/shardLen || shards > 3*members/shardLen {
			t.Errorf("%s: %d shards take %d bytes, and a usual board %d", shape, shards, sizeBytes, usualBytes)
		}
	}
}

func TestNumberedNamesTakeLittleMemory(t *testing.T) {
	const members = 300_000
	size := func(format string) int {
		b := New(DefaultLayout())
		defer b.Release()
		for i := range members {
			set(&b, fmt.Sprintf(format, i), 1)
		}
		return b.sharded.members.SizeBytes()
	}
	plainBytes := size("%012d:user")
	for _, format := range []string{"user:%012d", "%d"} {
		if saved := (plainBytes - size(format)) / members; saved < 10 {
			t.Errorf("%s saves %d bytes a member", format, saved)
		}
	}
}

func TestMovingAMemberDoesNotAllocate(t *testing.T) {
	b := New(DefaultLayout())
	defer b.Release()
	for i := range 1000 {
		set(&b, fmt.Sprint(i), float64(i))
	}
	member := []byte("500")
	allocations := testing.AllocsPerRun(100, func() {
		ref := b.Find(member)
		b.Set(&ref, 1000-ref.Score+1)
	})
	if allocations > 0 {
		t.Fatalf("%v allocations a move", allocations)
	}
}

func BenchmarkHugeBoard(b *testing.B) {
	const members = 10_000_000
	for _, scores := range []int{members, 3000} {
		b.Run(fmt.Sprint("numbered/scores=", scores), func(b *testing.B) { benchmarkBoard(b, members, scores, appendNumbered) })
		b.Run(fmt.Sprint("uuid/scores=", scores), func(b *testing.B) { benchmarkBoard(b, members, scores, appendUUID) })
	}
}

func benchmarkBoard(b *testing.B, members, scores int, appendName func(name []byte, id int) []byte) {
	const batchLen = 32
	random := rand.New(rand.NewPCG(1, 2))
	huge := New(DefaultLayout())
	defer huge.Release()
	for i := range members {
		set(&huge, string(appendName(nil, i)), float64(random.IntN(scores)))
	}
	batch := make([]Entry, batchLen)
	run := func(name string, intent Intent, operate func(*Ref, Entry)) {
		b.Run(name, func(b *testing.B) {
			var prefetcher Prefetcher
			var ref Ref
			for range b.N / batchLen {
				for i := range batch {
					batch[i] = Entry{Member: appendName(batch[i].Member[:0], random.IntN(members)), Score: float64(random.IntN(scores))}
					prefetcher.Add(&huge, Hint{Intent: intent, Entry: batch[i]})
				}
				prefetcher.Prefetch()
				for _, entry := range batch {
					ref = huge.Find(entry.Member)
					operate(&ref, entry)
				}
			}
			b.ReportMetric(float64(huge.SizeBytes())/float64(members), "bytes/member")
		})
	}
	run("rank", Lookup, func(ref *Ref, _ Entry) { huge.Rank(ref) })
	run("move", Assign, func(ref *Ref, entry Entry) { huge.Set(ref, entry.Score) })
	b.Run("page", func(b *testing.B) {
		for reply := []byte(nil); b.Loop(); reply = reply[:0] {
			for entry := range huge.TransientRange(members/2, members/2+20, true) {
				reply = append(reply, entry.Member...)
			}
		}
	})
}

// BenchmarkRankOverHashShards shows what it would cost to shard a board by hash: each rank would
// need a search in every shard.
func BenchmarkRankOverHashShards(b *testing.B) {
	const members = 10_000_000
	for _, parts := range []int{1, 4, 16} {
		random, boards := rand.New(rand.NewPCG(1, 2)), make([]Board, parts)
		for i := range boards {
			boards[i] = New(DefaultLayout())
		}
		for i := range members {
			set(&boards[i%parts], strconv.Itoa(i), float64(i*7919%members))
		}
		b.Run(fmt.Sprint("parts=", parts), func(b *testing.B) {
			for member := []byte(nil); b.Loop(); {
				id := random.IntN(members)
				member = strconv.AppendInt(member[:0], int64(id), 10)
				ref := boards[id%parts].Find(member)
				boards[id%parts].Rank(&ref)
				for other := 1; other < parts; other++ {
					boards[(id+other)%parts].CountBelow(ref.Score, false)
				}
			}
		})
		for i := range boards {
			boards[i].Release()
		}
	}
}
