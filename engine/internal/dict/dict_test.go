package dict

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/board"
)

// subject pairs a dict with the map that it should equal.
type subject struct {
	*Dict
	t      *rapid.T
	random *rand.Rand
	fields int // the number of different fields to choose from
	model  map[string]string
}

func drawSubject(t *rapid.T, packedLens ...int) *subject {
	s := &subject{
		Dict:   New(&board.Layout{PackedLen: rapid.SampledFrom(packedLens).Draw(t, "PackedLen"), SegmentBits: 1}),
		t:      t,
		random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)),
		fields: rapid.SampledFrom([]int{3, 30, 400}).Draw(t, "fields"),
		model:  map[string]string{},
	}
	t.Cleanup(s.Release)
	return s
}

// text returns a random string. A few of the strings have a length near the limits of the packed
// encoding and of a record.
func (s *subject) text(choices int) string {
	if s.random.IntN(150) == 0 {
		return strings.Repeat("x", 254+s.random.IntN(3))
	}
	if n := s.random.IntN(choices); n > 0 {
		return strings.Repeat("-", n%7) + strconv.Itoa(n)
	}
	return ""
}

// change either mostly adds or mostly deletes, so that the table grows and shrinks.
func (s *subject) change(times int) {
	deletes := 1 + 8*s.random.IntN(2)
	for range times {
		field, value := s.text(s.fields), s.text(1000)
		old, existed := s.model[field]
		if got, found := s.Get([]byte(field)); found != existed || string(got) != old {
			s.t.Fatalf("%q is %q, %t; want %q, %t", field, got, found, old, existed)
		}
		if s.random.IntN(10) < deletes {
			s.Delete([]byte(field))
			delete(s.model, field)
			continue
		}
		wasPacked, outgrows := s.IsPacked(), s.Outgrows([]byte(field), []byte(value))
		if s.Set([]byte(field), []byte(value)) == existed || outgrows != (wasPacked && !s.IsPacked()) {
			s.t.Fatalf("setting %q: existed %t, outgrows %t", field, existed, outgrows)
		}
		s.model[field] = value
	}
}

// collect returns a visitor that fails the test if it sees a field twice.
func (s *subject) collect(into map[string]string) func(field, value []byte) {
	return func(field, value []byte) {
		if _, seen := into[string(field)]; seen {
			s.t.Fatalf("%q came up twice", field)
		}
		into[string(field)] = string(value)
	}
}

// check compares d with the model, and returns the fields in the order of All.
func (s *subject) check(d *Dict) (order []string) {
	got := map[string]string{}
	for field, value := range d.All() {
		if f, v := d.At(len(order)); string(f) != string(field) || string(v) != string(value) {
			s.t.Fatalf("At(%d) is %q, want %q", len(order), f, field)
		}
		s.collect(got)(field, value)
		order = append(order, string(field))
	}
	if d.Len() != len(s.model) || !maps.Equal(got, s.model) {
		s.t.Fatalf("got %d fields %q, want %q", d.Len(), got, s.model)
	}
	return order
}

func TestDictAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSubject(t, 4, 0, 20, 255)
		for range 8 {
			s.change(s.random.IntN(2 * s.fields))
			s.check(s.Dict)
		}
		clone := s.Clone()
		defer clone.Release()
		s.Release()
		s.check(clone)
	})
}

func TestSmallDictKeepsTheOrderOfInsertionUpToItsLimit(t *testing.T) {
	d := New(&board.Layout{PackedLen: 255, SegmentBits: 1})
	defer d.Release()
	for _, value := range []string{"first", "", "much longer"} {
		for i := range 255 {
			d.Set([]byte(strconv.Itoa(i)), []byte(value))
		}
	}
	for i := range 255 {
		if field, _ := d.At(i); string(field) != strconv.Itoa(i) || !d.IsPacked() {
			t.Fatalf("field %d is %q", i, field)
		}
	}
	d.Set([]byte("more"), nil)
	if d.IsPacked() || d.Len() != 256 {
		t.Errorf("one more left %d fields, packed %t", d.Len(), d.IsPacked())
	}
}

func TestCheckpointRestoresOrderAndSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSubject(t, 20, 255)
		s.change(s.random.IntN(20))
		if !s.IsPacked() {
			return
		}
		model, order, sizeBytes, restore := maps.Clone(s.model), s.check(s.Dict), s.SizeBytes(), s.Checkpoint()
		s.change(s.random.IntN(60))
		restore()
		s.model = model
		if !slices.Equal(s.check(s.Dict), order) || s.SizeBytes() != sizeBytes {
			t.Fatalf("got %q in %d bytes, want %q in %d", s.check(s.Dict), s.SizeBytes(), order, sizeBytes)
		}
		s.change(20)
		s.check(s.Dict)
	})
}

func TestFrozenWalkSeesTheDictAtItsStart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSubject(t, 0)
		for range 3 {
			s.Set(nil, nil)
			s.model[""] = ""
			s.change(s.fields)
			want, got, frozen := maps.Clone(s.model), map[string]string{}, s.Freeze()
			for changesLeft := 3 * s.fields; !frozen.Step(s.collect(got)); {
				n := min(changesLeft, s.random.IntN(s.fields/4+2))
				changesLeft -= n
				s.change(n)
				if s.random.IntN(100) == 0 {
					s.Release()
					clear(s.model)
				}
			}
			if !maps.Equal(got, want) {
				t.Fatalf("the walk saw %q, want %q", got, want)
			}
			s.check(s.Dict)
		}
	})
}

func TestScanVisitsWhatStaysExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, got := drawSubject(t, 4, 0, 255), map[string]string{}
		for i := range 30 {
			s.Set([]byte("stay"+strconv.Itoa(i)), []byte("v"))
		}
		s.change(s.fields)
		visit := s.collect(got)
		for cursor := s.Scan(0, visit); cursor != 0; cursor = s.Scan(cursor, visit) {
			s.change(s.random.IntN(30))
		}
		for i := range 30 {
			if got["stay"+strconv.Itoa(i)] != "v" {
				t.Fatalf("stay%d was missed", i)
			}
		}
	})
}
