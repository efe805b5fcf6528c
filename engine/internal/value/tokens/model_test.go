package tokens

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

type modelToken struct {
	digest   Digest
	deadline int
	reply    []byte
}

// model holds the tokens in their order of arrival.
type model []modelToken

func (m model) newest(digest Digest) (modelToken, bool) {
	for _, t := range slices.Backward(m) {
		if t.digest == digest {
			return t, true
		}
	}
	return modelToken{}, false
}

func (m model) with(t modelToken) model {
	older, _ := m.newest(t.digest)
	t.deadline = max(t.deadline, older.deadline)
	return append(m, t)
}

func (m model) first() modelToken {
	return slices.MinFunc(m, func(a, b modelToken) int { return cmp.Compare(a.deadline, b.deadline) })
}

func (m model) withoutExpired(now, limit int) model {
	for ; limit > 0 && len(m) > 0 && m.first().deadline < now; limit-- {
		deadline := m.first().deadline
		i := slices.IndexFunc(m, func(t modelToken) bool { return t.deadline == deadline })
		m = slices.Delete(m, i, i+1)
	}
	return m
}

func (m model) count(now int) (count int) {
	for _, t := range m {
		if t.deadline >= now {
			count++
		}
	}
	return count
}

func (m model) records() (records []byte) {
	for _, t := range m {
		records = append(append(records, tagToken), t.digest[:]...)
		records = wire.AppendBytes(wire.AppendInt(records, t.deadline), t.reply)
	}
	return records
}

// machine applies the same changes to a model, a leader and a follower. Only the leader does dry
// runs and takes snapshots during changes, and only the follower is restored from snapshots.
type machine struct {
	model            model
	leader, follower *keyspace.Keyspace
	sizes            chunkSizes
	now, window      int
	serial           int // the number of tokens that have been drawn

	snapshot *keyspace.Snapshot
	steps    [][]byte
	frozen   model
}

func (m *machine) onBoth(change func(key *keyspace.Key)) {
	for _, space := range []*keyspace.Keyspace{m.leader, m.follower} {
		space.StartEntry(0)
		change(tokenKey(space))
	}
}

func (m *machine) drawTokens(t *rapid.T) (drawn []modelToken) {
	count := rapid.SampledFrom([]int{1, 2, 7, checkpointInterval + 1}).Draw(t, "count")
	replyBytes := rapid.SampledFrom([]int{0, 10, 40, 130}).Draw(t, "replyBytes")
	gap := rapid.SampledFrom([]int{0, 1, 70}).Draw(t, "gap")
	firstID := m.serial - rapid.SampledFrom([]int{0, 0, 1, 5, 200}).Draw(t, "repeats")
	for i := range count {
		m.serial++
		reply := binary.LittleEndian.AppendUint64(make([]byte, 0, 8+replyBytes), uint64(m.serial))[:replyBytes]
		drawn = append(drawn, modelToken{digestOf(firstID + i), m.now + m.window + i*gap, reply})
	}
	return drawn
}

func (m *machine) addTo(key *keyspace.Key, drawn []modelToken) {
	if !key.Exists() {
		key.Create(newStore(m.sizes))
	}
	for _, token := range drawn {
		Add(key, token.digest, token.deadline, token.reply)
	}
}

func (m *machine) add(t *rapid.T) {
	drawn := m.drawTokens(t)
	m.onBoth(func(key *keyspace.Key) { m.addTo(key, drawn) })
	for _, token := range drawn {
		m.model = m.model.with(token)
	}
}

func (m *machine) deleteExpired(t *rapid.T) {
	m.now += rapid.SampledFrom([]int{0, 1, 50, 3000}).Draw(t, "elapsed")
	limit := rapid.SampledFrom([]int{0, 1, 5, 100, 4096}).Draw(t, "limit")
	before := len(m.model)
	m.model = m.model.withoutExpired(m.now, limit)
	m.onBoth(func(key *keyspace.Key) {
		if got, want := DeleteExpired(key, m.now, limit), before-len(m.model); got != want {
			t.Fatalf("deleted %d tokens, want %d", got, want)
		}
	})
}

func (m *machine) rewind(t *rapid.T) {
	m.now = max(m.now-rapid.IntRange(0, 2000).Draw(t, "back"), 0)
	latest := m.now + m.window
	m.onBoth(func(key *keyspace.Key) { Shorten(key, latest) })
	for i := range m.model {
		m.model[i].deadline = min(m.model[i].deadline, latest)
	}
}

func (m *machine) dryRun(t *rapid.T) {
	log := m.leader.StartUndoLog(0)
	defer log.End()
	changed := slices.Clone(m.model)
	for range rapid.IntRange(1, 3).Draw(t, "changes") {
		key := tokenKey(m.leader)
		if rapid.IntRange(0, 4).Draw(t, "change") == 4 {
			key.Delete()
			changed = nil
			continue
		}
		drawn := m.drawTokens(t)
		m.addTo(key, drawn)
		for _, token := range drawn {
			changed = changed.with(token)
		}
	}
	m.compare(t, m.leader, changed)
}

func (m *machine) stepSnapshot(t *rapid.T) {
	if m.snapshot == nil {
		m.snapshot, m.steps, m.frozen = m.leader.StartSnapshot(2), nil, slices.Clone(m.model)
		return
	}
	m.step(t, rapid.SampledFrom([]int{1, 100, 2000}).Draw(t, "stepBytes"))
}

func (m *machine) step(t *rapid.T, stepBytes int) {
	records, done, err := m.snapshot.Step(stepBytes, nil)
	if err != nil {
		t.Fatal(err)
	}
	m.steps = append(m.steps, records)
	if done {
		m.snapshot = nil
		restored := restore(t, m.steps)
		defer restored.Close()
		m.compare(t, restored, m.frozen)
	}
}

func (m *machine) finishSnapshot(t *rapid.T) {
	for m.snapshot != nil {
		m.step(t, 1000)
	}
}

func (m *machine) restoreFollower(t *rapid.T) {
	restored := restore(t, save(t, m.follower, 500))
	m.follower.Close()
	m.follower = restored
}

func (m *machine) compare(t *rapid.T, space *keyspace.Keyspace, want model) {
	key := tokenKey(space)
	first, found := FirstDeadline(key)
	if Len(key) != len(want) || key.Exists() != (len(want) > 0) || found != key.Exists() {
		t.Fatalf("the store has %d tokens and exists: %t, want %d tokens", Len(key), key.Exists(), len(want))
	}
	times, digests := []int{m.now}, []Digest{digestOf(m.serial), digestOf(m.serial - 1)}
	if found {
		if first != want.first().deadline {
			t.Fatalf("the first deadline is %d, want %d", first, want.first().deadline)
		}
		if !bytes.Equal(key.Content().AppendItems(nil), want.records()) {
			t.Fatal("the store holds other tokens than the model")
		}
		for i := m.serial % 7; i < len(want); i += 1 + len(want)/8 {
			digests = append(digests, want[i].digest)
		}
		deadline := want[m.serial%len(want)].deadline
		times = append(times, 0, deadline, deadline+1)
	}
	for _, now := range times {
		if got := Count(key, now); got != want.count(now) {
			t.Fatalf("Count(%d) is %d, want %d", now, got, want.count(now))
		}
	}
	for _, digest := range digests {
		token, exists := want.newest(digest)
		if reply, found := Find(key, digest, token.deadline); found != exists || !bytes.Equal(reply, token.reply) {
			t.Fatalf("Find(%x) gives %x, %t; want %x, %t", digest, reply, found, token.reply, exists)
		}
		if _, found := Find(key, digest, token.deadline+1); found {
			t.Fatalf("%x is found after its deadline", digest)
		}
	}
}

func TestTheStoreMatchesAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{leader: newSpace(), follower: newSpace(), sizes: defaultChunkSizes(), now: 5000, window: 100}
		defer func() {
			m.leader.Close()
			m.follower.Close()
		}()
		m.sizes.minBytes = rapid.SampledFrom([]int{1, 200, 16 << 10}).Draw(t, "minChunkBytes")
		t.Repeat(map[string]func(*rapid.T){
			"add":           m.add,
			"deleteExpired": m.deleteExpired,
			"rewind":        m.rewind,
			"dryRun":        m.dryRun,
			"stepSnapshot":  m.stepSnapshot,
			"restore":       m.restoreFollower,
			"setWindow":     func(t *rapid.T) { m.window = rapid.SampledFrom([]int{1, 100, 10_000}).Draw(t, "window") },
			"": func(t *rapid.T) {
				m.compare(t, m.leader, m.model)
				m.compare(t, m.follower, m.model)
			},
		})
		m.finishSnapshot(t)
		if a, b := hashOf(t, save(t, m.leader, 100)), hashOf(t, save(t, m.follower, 1<<20)); a != b {
			t.Fatalf("the leader's digest is %x, and the follower's %x", a, b)
		}
	})
}
