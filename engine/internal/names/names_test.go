package names

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// nameOf covers the empty name, every size class and names kept out of line.
func nameOf(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + strings.Repeat("x", n*n%300)
}

// wordMap keeps a number in the word of each name.
type wordMap struct{ *Table }

func (m wordMap) Get(name []byte) int {
	if handle, found := m.Find(name, m.Hash(name)); found {
		return int(m.Word(handle))
	}
	return 0
}

func (m wordMap) Put(name []byte, value int) {
	handle, found := m.Find(name, m.Hash(name))
	if !found {
		handle = m.Add(name, m.Hash(name))
	}
	m.SetWord(handle, uint32(value))
}

func (m wordMap) Delete(name []byte) {
	if handle, found := m.Find(name, m.Hash(name)); found {
		m.Remove(handle)
	}
}

func TestTableMatchesABuiltInMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := wordMap{NewTable(rapid.Uint8Range(0, 3).Draw(t, "segmentBits"))}
		defer m.Release()
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		model := map[string]int{}

		// One scan is always in progress. It must visit every name that was present when it began
		// and has not been deleted since.
		var cursor uint64
		unvisited, visited := map[string]int{}, map[string]bool{}
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				for range rapid.IntRange(1, 400).Draw(t, "n") {
					name, value := nameOf(random.IntN(1000)), 1+random.IntN(99)
					m.Put([]byte(name), value)
					model[name] = value
				}
			},
			"delete": func(t *rapid.T) {
				for _, n := range random.Perm(1000)[:rapid.IntRange(1, 1000).Draw(t, "n")] {
					m.Delete([]byte(nameOf(n)))
					delete(model, nameOf(n))
					delete(unvisited, nameOf(n))
				}
			},
			"scan": func(t *rapid.T) {
				for range rapid.IntRange(1, 40).Draw(t, "calls") {
					cursor = m.Scan(cursor, func(handle uint32) {
						name, value := m.Name(handle), int(m.Word(handle))
						if visited[string(name)] || model[string(name)] != value {
							t.Fatalf("wrong visit to %q", name)
						}
						visited[string(name)] = true
						delete(unvisited, string(name))
					})
					if cursor == 0 {
						if len(unvisited) > 0 {
							t.Fatalf("the scan missed %d names", len(unvisited))
						}
						unvisited, visited = maps.Clone(model), map[string]bool{}
					}
				}
			},
			"": func(t *rapid.T) {
				all := map[string]int{}
				for handle := range m.Handles() {
					all[string(m.Name(handle))] = int(m.Word(handle))
				}
				if m.Len() != len(model) || !maps.Equal(all, model) {
					t.Fatalf("%d names, want %d, or their values differ", m.Len(), len(model))
				}
				for range 200 {
					if name := nameOf(random.IntN(1000)); m.Get([]byte(name)) != model[name] {
						t.Fatalf("wrong value for %q", name)
					}
				}
			},
		})
	})
}

func TestMemoryComesBackAcrossPages(t *testing.T) {
	const total = pageLen + 1000
	m := wordMap{NewTable(8)}
	defer m.Release()
	name := func(i int) []byte { return strconv.AppendInt(nil, int64(10_000_000+i), 10) }
	for i := range total {
		m.Put(name(i), i)
	}
	full := m.SizeBytes()
	for i := range total {
		if i%1000 != 0 {
			m.Delete(name(i))
		}
	}
	for i := 0; i < total; i += 1000 {
		if got := m.Get(name(i)); got != i {
			t.Fatalf("name %d has value %d", i, got)
		}
	}
	if left := m.SizeBytes(); left > full/100 {
		t.Errorf("%d of %d bytes are left for a thousandth of the names", left, full)
	}
}
