package skiplist

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// entry is an element of the model. Its id breaks ties, so that its handle is free to change.
type entry struct {
	score  float64
	id     int
	handle uint32
}

func compareEntries(a, b entry) int {
	return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.id, b.id))
}

// harness applies each operation both to the lists of one arena and to a sorted slice, which is the
// model.
type harness struct {
	arena       *Arena
	lists       []*List
	model       []entry
	blocks      map[uint32]BlockID
	ids         map[uint32]int
	nextHandle  uint32
	comparisons int
}

func newHarness(blockLen int) *harness {
	h := &harness{blocks: map[uint32]BlockID{}, ids: map[uint32]int{}}
	h.arena = NewArena(h, blockLen)
	h.lists = []*List{h.arena.NewList()}
	return h
}

func (h *harness) Placed(handles []uint32, block BlockID) {
	for _, handle := range handles {
		h.blocks[handle] = block
	}
}

func (h *harness) newEntry(score float64, id int) entry {
	h.nextHandle++
	h.ids[h.nextHandle] = id
	return entry{score, id, h.nextHandle}
}

func (h *harness) key(e entry) Key {
	return Key{e.score, func(handle uint32) bool {
		h.comparisons++
		return e.id > h.ids[handle]
	}}
}

func (h *harness) locate(e entry) Position { return h.arena.Locate(h.blocks[e.handle], e.handle) }

// start is the number of entries in the lists before list i.
func (h *harness) start(i int) int {
	total := 0
	for _, list := range h.lists[:i] {
		total += list.Len()
	}
	return total
}

func (h *harness) insert(e entry) {
	rank, _ := slices.BinarySearchFunc(h.model, e, compareEntries)
	i := 0
	for h.start(i+1) < rank {
		i++
	}
	h.lists[i].Insert(h.key(e), e.handle)
	h.model = slices.Insert(h.model, rank, e)
}

func (h *harness) check(t *rapid.T) {
	if err := h.arena.Check(func(handle uint32) BlockID { return h.blocks[handle] }); err != nil {
		t.Fatal(err)
	}
	if got := h.start(len(h.lists)); got != len(h.model) {
		t.Fatalf("%d entries, want %d", got, len(h.model))
	}
	for i, list := range h.lists {
		want := h.model[h.start(i):h.start(i+1)]
		distinct := 0
		for rank, e := range want {
			if rank == 0 || e.score != want[rank-1].score {
				distinct++
			}
			p := h.locate(e)
			owner, located := h.arena.Rank(p)
			_, sought := h.arena.Rank(list.Seek(h.key(e)))
			score, _ := h.arena.Entry(p)
			if owner != list || located != rank || sought != rank || list.Select(rank) != p ||
				score != e.score || h.arena.DenseRank(p) != distinct-1 {
				t.Fatalf("entry %v of rank %d: located at %d, sought at %d, score %v", e, rank, located, sought, score)
			}
		}
		if list.DistinctScores() != distinct {
			t.Fatalf("%d distinct scores, want %d", list.DistinctScores(), distinct)
		}
	}
}

func (h *harness) drawRange(t *rapid.T) (list *List, from, to, start int) {
	i := rapid.IntRange(0, len(h.lists)-1).Draw(t, "list")
	from = rapid.IntRange(0, h.lists[i].Len()).Draw(t, "from")
	return h.lists[i], from, rapid.IntRange(from, h.lists[i].Len()).Draw(t, "to"), h.start(i)
}

func handlesOf(entries []entry) (handles []uint32) {
	for _, e := range entries {
		handles = append(handles, e.handle)
	}
	return handles
}

func TestListsMatchASortedSlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHarness(rapid.SampledFrom([]int{4, 5, 8, MaxBlockLen}).Draw(t, "blockLen"))
		defer h.arena.Release()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		scores := rapid.SampledFrom([]int{1, 5, 1000}).Draw(t, "distinct scores")
		burst := rapid.IntRange(1, 150)
		t.Repeat(map[string]func(*rapid.T){
			"": h.check,
			"insert": func(t *rapid.T) {
				for range burst.Draw(t, "n") {
					h.insert(h.newEntry(float64(random.IntN(scores)), random.Int()))
				}
			},
			"append": func(t *rapid.T) {
				last := entry{}
				if len(h.model) > 0 {
					last = h.model[len(h.model)-1]
				}
				var values []float64
				for range burst.Draw(t, "n") {
					last = h.newEntry(last.score+float64(random.IntN(2)), last.id+1)
					h.model, values = append(h.model, last), append(values, last.score)
				}
				h.lists[len(h.lists)-1].Append(values, handlesOf(h.model[len(h.model)-len(values):]))
			},
			"remove": func(t *rapid.T) {
				for range min(burst.Draw(t, "n"), len(h.model)) {
					rank := random.IntN(len(h.model))
					h.arena.Remove(h.locate(h.model[rank]))
					h.model = slices.Delete(h.model, rank, rank+1)
				}
			},
			"rename": func(t *rapid.T) {
				for range min(burst.Draw(t, "n"), len(h.model)) {
					e := &h.model[random.IntN(len(h.model))]
					renamed := h.newEntry(e.score, e.id)
					h.arena.Rename(h.locate(*e), renamed.handle)
					h.blocks[renamed.handle], *e = h.blocks[e.handle], renamed
				}
			},
			"remove range": func(t *rapid.T) {
				list, from, to, start := h.drawRange(t)
				var got []uint32
				list.RemoveRange(from, to, func(handles []uint32) { got = append(got, handles...) })
				if want := handlesOf(h.model[start+from : start+to]); !slices.Equal(got, want) {
					t.Fatalf("removed %v, want %v", got, want)
				}
				h.model = slices.Delete(h.model, start+from, start+to)
			},
			"walk": func(t *rapid.T) {
				list, from, to, start := h.drawRange(t)
				var up, down []uint32
				for _, handles := range list.Runs(from, to, false) {
					up = append(up, handles...)
				}
				for _, handles := range list.Runs(from, to, true) {
					down = slices.Concat(handles, down)
				}
				if want := handlesOf(h.model[start+from : start+to]); !slices.Equal(up, want) || !slices.Equal(down, want) {
					t.Fatalf("walked %v up and %v down, want %v", up, down, want)
				}
			},
			"split": func(*rapid.T) {
				if i := random.IntN(len(h.lists)); h.lists[i].Len() >= 2 {
					h.lists = slices.Insert(h.lists, i+1, h.lists[i].Split())
				}
			},
			"join": func(*rapid.T) {
				if i := random.IntN(len(h.lists)); i > 0 {
					h.lists[i-1].Join(h.lists[i])
					h.lists = slices.Delete(h.lists, i, i+1)
				}
			},
		})
	})
}

func TestEqualScoresCostLogarithmicComparisons(t *testing.T) {
	const entries = 1 << 16
	h := newHarness(MaxBlockLen)
	defer h.arena.Release()
	random := rand.New(rand.NewPCG(1, 2))
	for range entries {
		e := h.newEntry(7, random.Int())
		h.comparisons = 0
		h.lists[0].Insert(h.key(e), e.handle)
		if h.comparisons > 20 {
			t.Fatalf("%d comparisons for one insert among %d ties", h.comparisons, h.lists[0].Len())
		}
	}
	if fill := float64(entries) / float64(h.arena.bottom.Len()*MaxBlockLen); fill < 0.75 {
		t.Errorf("blocks are %.2f full", fill)
	}
}

func TestBlocksFillWholeCacheLines(t *testing.T) {
	for _, kind := range []reflect.Type{reflect.TypeFor[block](), reflect.TypeFor[lane]()} {
		if kind.Size()%64 != 0 {
			t.Errorf("%v takes %d bytes", kind, kind.Size())
		}
	}
}

func TestCheckFindsAWrongCount(t *testing.T) {
	h := newHarness(4)
	defer h.arena.Release()
	for i := range 50 {
		h.insert(h.newEntry(float64(i), i))
	}
	h.arena.lane(h.lists[0].edgeBlock(1, false)).spans[0]++
	if h.arena.Check(func(handle uint32) BlockID { return h.blocks[handle] }) == nil {
		t.Fatal("the damage went unnoticed")
	}
}
