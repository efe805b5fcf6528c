package tokens

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
	"rankd/skiplist/slab"
)

func TestASnapshotOutlivesMappedChunks(t *testing.T) {
	const count, replyBytes, stepBytes = 250, 64 << 10, 256 << 10
	for name, change := range map[string]func(*keyspace.Key){
		"most tokens expire": func(key *keyspace.Key) { DeleteExpired(key, count-1, count) },
		"the key is deleted": func(key *keyspace.Key) { key.Delete() },
	} {
		t.Run(name, func(t *testing.T) {
			mappedBefore := slab.MappedBytes()
			space := newSpace()
			fill(tokenKey(space), 0, count, 0, replyBytes)
			space.UpdateSize()
			want := hashOf(t, save(t, space, stepBytes))

			snapshot := space.StartSnapshot(2)
			change(tokenKey(space))
			if got := space.RetainedBytes(); got < count*replyBytes-maxChunkBytes {
				t.Errorf("the snapshot is said to retain only %d bytes", got)
			}
			steps := finish(t, snapshot, stepBytes)
			if got := hashOf(t, steps); got != want {
				t.Errorf("the digest is %x, want %x", got, want)
			}
			for _, records := range steps {
				if len(records) > 10*stepBytes+2*replyBytes {
					t.Errorf("a step has %d bytes", len(records))
				}
			}
			space.Close()
			if leaked := slab.MappedBytes() - mappedBefore; leaked != 0 {
				t.Errorf("%d bytes are still mapped", leaked)
			}
		})
	}
}

func TestAnAbandonedSnapshotFreesItsChunks(t *testing.T) {
	mappedBefore := slab.MappedBytes()
	space := newSpace()
	fill(tokenKey(space), 0, 200, 0, 64<<10)
	space.StartSnapshot(2)
	DeleteExpired(tokenKey(space), 199, 200)
	space.Close()
	if leaked := slab.MappedBytes() - mappedBefore; leaked != 0 {
		t.Errorf("%d bytes are still mapped", leaked)
	}
}

// snapshotWith returns a snapshot of one store, with other records in place of its tokens.
func snapshotWith(t *testing.T, items []byte) []byte {
	space := newSpace()
	defer space.Close()
	fill(tokenKey(space), 0, 1, 0, 0)
	whole := slices.Concat(save(t, space, 1<<20)...)
	return bytes.Replace(whole, tokenKey(space).Content().AppendItems(nil), items, 1)
}

func TestMalformedRecordsAreRefused(t *testing.T) {
	valid := model{{digestOf(1), 1000, []byte("a reply")}}.records()
	cases := [][]byte{
		model{{digestOf(1), -1, nil}}.records(),
		model{{digestOf(1), 2, nil}, {digestOf(1), 1, nil}}.records(),
		wire.AppendInt(slices.Clone(valid[:1+DigestBytes+2]), 1<<62),
	}
	// The tag that ends the snapshot would complete a record that lacks only one byte.
	for length := range len(valid) - 1 {
		cases = append(cases, valid[:length])
	}
	load := func(items []byte) error {
		space := newSpace()
		defer space.Close()
		_, err := keyspace.NewLoader(space).Load(snapshotWith(t, items))
		return err
	}
	if err := load(valid); err != nil {
		t.Fatal(err)
	}
	for _, items := range cases {
		if err := load(items); !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("loading %x returned %v", items, err)
		}
	}
}

func TestTheDigestCoversEveryPartOfATokenAndTheOrder(t *testing.T) {
	a, b := modelToken{digestOf(1), 5, []byte("x")}, modelToken{digestOf(2), 5, []byte("x")}
	seen := map[uint64]bool{}
	for _, m := range []model{{a}, {b}, {a, b}, {b, a}, {{a.digest, 6, a.reply}}, {{a.digest, 5, []byte("y")}}} {
		hash := hashOf(t, [][]byte{snapshotWith(t, m.records())})
		if seen[hash] {
			t.Errorf("%v has the digest of other tokens", m)
		}
		seen[hash] = true
	}
}

func TestACopyIsIndependent(t *testing.T) {
	space := newSpace()
	defer space.Close()
	key, target := tokenKey(space), new(space.Find(keyspace.InternalDB, []byte("copy")))
	fill(key, 0, 300, 0, 10)
	Shorten(key, 200)
	want := key.Content().AppendItems(nil)
	key.CopyTo(target)
	DeleteExpired(key, 100, 100)
	if !bytes.Equal(target.Content().AppendItems(nil), want) {
		t.Error("the copy holds other tokens")
	}
}
