package engine

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/value/tokens"
)

// mirror follows a keyspace through its change records. It reads a key only where a record says that it must.
type mirror struct {
	t       failer
	space   *keyspace.Keyspace
	keys    map[watchedKey]*mirroredKey
	seenOps map[keyspace.Op]bool
}

type mirroredKey struct {
	kind              keyspace.Kind
	deadline, version int
	header            []byte
	members           map[string]board.Entry
	fields            map[string]string
	text              []byte

	needsHeader, needsItems bool
}

func (m *mirror) swap(a, b, entry int) {
	swapped := map[watchedKey]*mirroredKey{}
	for name, key := range m.keys {
		if name.db == a || name.db == b {
			name.db, key.version = a+b-name.db, entry
		}
		swapped[name] = key
	}
	m.keys = swapped
}

func (m *mirror) Changed(change keyspace.Change) {
	m.seenOps[change.Op] = true
	if change.Op == keyspace.Flushed {
		maps.DeleteFunc(m.keys, func(name watchedKey, _ *mirroredKey) bool { return change.From <= name.db && name.db < change.To })
		return
	}
	if change.Op == keyspace.Swapped {
		m.swap(change.From, change.To, change.Entry)
		return
	}
	name := watchedKey{change.DB, string(change.Key)}
	createsKey := change.Op == keyspace.Created || change.Op == keyspace.Stored || change.Op == keyspace.MovedIn
	if createsKey {
		if m.keys[name] != nil {
			m.t.Fatalf("%+v creates a key that exists", change)
		}
		m.keys[name] = &mirroredKey{
			kind: change.Kind, deadline: change.Deadline, needsHeader: true,
			members: map[string]board.Entry{}, fields: map[string]string{},
		}
	}
	key := m.keys[name]
	if key == nil || key.kind != change.Kind || key.version > change.Entry {
		m.t.Fatalf("%+v does not fit the key %+v", change, key)
	}
	key.version = change.Entry
	key.needsItems = key.needsItems || change.NeedsRescan()
	switch change.Op {
	case keyspace.Deleted, keyspace.Expired, keyspace.MovedOut, keyspace.Overwritten:
		delete(m.keys, name)
	case keyspace.DeadlineSet:
		key.deadline = change.Deadline
	case keyspace.HeaderSet, keyspace.HiddenItemChanged:
		key.needsHeader = true
	default:
		if !key.needsItems && !createsKey {
			m.changeItems(key, &change)
		}
	}
}

func (m *mirror) changeItems(key *mirroredKey, change *keyspace.Change) {
	item := string(change.Item)
	switch {
	case key.kind == tokens.Kind: // Tokens cannot be listed, so their own package checks their records.
	case change.Op == keyspace.DataSet:
		key.text = bytes.Clone(change.Data)
	case change.Op == keyspace.DataWritten:
		key.text = append(key.text, make([]byte, max(0, change.From+len(change.Data)-len(key.text)))...)
		copy(key.text[change.From:], change.Data)
	case change.Op == keyspace.RangeRemoved:
		for _, entry := range key.sortedMembers()[change.From:change.To] {
			delete(key.members, string(entry.Member))
		}
	case key.kind == hashes.Hash && change.Op == keyspace.ItemSet:
		key.fields[item] = string(change.Data)
	case key.kind == hashes.Hash:
		delete(key.fields, item)
	default:
		previous, existed := key.members[item]
		if change.Existed != existed || change.PreviousScore != previous.Score || change.PreviousTie != previous.Tie {
			m.t.Fatalf("%+v does not start from %+v", change, previous)
		}
		delete(key.members, item)
		if change.Op == keyspace.ItemSet {
			key.members[item] = board.Entry{Member: []byte(item), Score: change.Score, Tie: change.Tie, Detail: bytes.Clone(change.Data)}
		}
	}
}

func (k *mirroredKey) sortedMembers() []board.Entry {
	return slices.SortedFunc(maps.Values(k.members), board.Compare)
}

func (k *mirroredKey) equals(other *mirroredKey) bool {
	sameEntry := func(a, b board.Entry) bool {
		return a.Score == b.Score && a.Tie == b.Tie && bytes.Equal(a.Detail, b.Detail)
	}
	return k.kind == other.kind && k.deadline == other.deadline && bytes.Equal(k.header, other.header) &&
		maps.EqualFunc(k.members, other.members, sameEntry) && maps.Equal(k.fields, other.fields) && bytes.Equal(k.text, other.text)
}

func (k *mirroredKey) String() string {
	return fmt.Sprintf("kind %d until %d, header %x: %v %q %q", k.kind, k.deadline, k.header, k.sortedMembers(), k.fields, k.text)
}

func readKey(key *keyspace.Key) *mirroredKey {
	read := &mirroredKey{
		kind: key.Kind(), deadline: key.Deadline(), header: key.Content().AppendHeader(nil),
		members: map[string]board.Entry{}, fields: map[string]string{}, text: bytes.Clone(texts.Get(key)),
	}
	for entry := range sets.Board(key).All() {
		read.members[string(entry.Member)] = entry.Clone()
	}
	for field, value := range hashes.Dict(key).All() {
		read.fields[string(field)] = string(value)
	}
	return read
}

// check does the rescans that the records have asked for, and compares the mirror with the keyspace.
func (m *mirror) check(after []argv) {
	m.t.Helper()
	for db := range keyspace.InternalDB + 1 {
		for name := range m.space.All(db) {
			if m.keys[watchedKey{db, string(name)}] == nil {
				m.t.Fatalf("after %q, no record has created %q", after, name)
			}
		}
	}
	for name, mirrored := range m.keys {
		key := m.space.Find(name.db, []byte(name.name))
		if !key.Exists() {
			isExpired := mirrored.deadline != 0 && mirrored.deadline < m.space.Time()
			if !isExpired {
				m.t.Fatalf("after %q, no record has removed %q", after, name.name)
			}
			continue
		}
		actual := readKey(&key)
		if mirrored.needsHeader {
			mirrored.header = actual.header
		}
		if mirrored.needsItems {
			mirrored.members, mirrored.fields, mirrored.text = actual.members, actual.fields, actual.text
		}
		mirrored.needsHeader, mirrored.needsItems = false, false
		if !mirrored.equals(actual) {
			m.t.Fatalf("after %q, the key %q is\n%s\nbut its records give\n%s", after, name.name, actual, mirrored)
		}
		changedSince := func(entry int) bool { return key.ChangedSince(keyspace.Watch{Entry: entry, Existed: true}) }
		if !changedSince(mirrored.version-1) || changedSince(mirrored.version) {
			m.t.Fatalf("after %q, WATCH does not date the last change of %q to entry %d", after, name.name, mirrored.version)
		}
	}
}

// leaderboardWrite makes up a write that the model does not know.
func leaderboardWrite(m *model) argv {
	key := func() string { return oneOf(m, "a", "b", "ladder", "ladder", "ladder:season:1") }
	switch m.random.IntN(12) {
	case 0, 1:
		return argv{
			"LB.CREATE", key(), "ORDER", oneOf(m, "asc", "desc"), "TIES", oneOf(m, "member", "first", "last"),
			"CAP", oneOf(m, "3", "30"), "ARCHIVE", oneOf(m, "0", "2"), "RESET", "* * * * * *",
		}
	case 2:
		return argv{"LB.ROTATE", key()}
	case 3:
		return argv{"LB.LOAD", key(), key(), "REPLACE"}[:oneOf(m, 3, 4)]
	case 4:
		return oneOf(m, argv{"LB.TOKENS", "WINDOW", "1"}, argv{"MOVE", key(), "1"}, argv{"PEXPIRE", key(), "700"})
	}
	return argv{"LB.SUBMIT", key(), m.member(), oneOf(m, "-0", "1", "2", "3"), "ID", strconv.Itoa(m.random.IntN(3))}
}

// level2Write is like leaderboardWrite, for what came with feature level 2.
func level2Write(m *model) argv {
	key := oneOf(m, "a", "b", "ladder", "ladder")
	return oneOf(m,
		argv{oneOf(m, "LB.BAN", "LB.BAN", "LB.UNBAN", "LB.ERASE"), m.member()},
		argv{"LB.MSUBMIT", "2", key, m.member(), "1", "ladder", m.member(), "2", "DATA", oneOf(m, "", "x")},
		argv{"LB.ALTER", key, "ORDER", oneOf(m, "asc", "desc"), "KEEP", "SUM", "CAP", "NONE", "WINDOW", oneOf(m, "none", "2")},
		argv{"LB.TEMPLATE", "SET", "l*", "TIES", "FIRST", "RESET", "* * * * * *"},
		argv{"SWAPDB", "0", oneOf(m, "0", "1")},
	)
}

func TestChangeRecordsAccountForEveryChange(t *testing.T) {
	seenOps := map[keyspace.Op]bool{}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c, m := newClient(t, tinyLayout()), newModel(seed, 12)
			follower := &mirror{t: t, space: c.engine.space, keys: map[watchedKey]*mirroredKey{}, seenOps: seenOps}
			c.engine.space.Listener = follower
			if seed%2 == 0 {
				c.upgrade()
			}
			for range 50 {
				m.passTime(oneOf(m, 0, 0, 50, 400))
				commands, _ := m.pipeline()
				commands = append(commands, leaderboardWrite(m), leaderboardWrite(m), level2Write(m), argv{"SPOP", m.keyFor("set")})
				c.time = m.time
				if m.oneIn(4) {
					// The script's dry run must emit nothing, and its effects must emit each change once.
					c.pipeline(asScript(commands))
					follower.check(commands)
					continue
				}
				for _, args := range commands {
					c.pipeline(args)
					follower.check([]argv{args})
				}
			}
		})
	}
	for op := keyspace.Created; op <= keyspace.HeaderSet; op++ {
		if !seenOps[op] {
			t.Errorf("no command led to op %d", op)
		}
	}
}

// scoreRecorder lists the records of members that were set.
type scoreRecorder struct{ lines []string }

func (r *scoreRecorder) Changed(c keyspace.Change) {
	if c.Op == keyspace.ItemSet {
		r.lines = append(r.lines, fmt.Sprintf("%s %s %t %g>%g", c.Key, c.Item, c.Existed, c.PreviousScore, c.Score))
	}
}

func TestAScoreChangeIsOneRecordWithAbsoluteScores(t *testing.T) {
	c, recorder := newClient(t, tinyLayout()), new(scoreRecorder)
	c.engine.space.Listener = recorder
	c.runAll("ZADD k 5 ada -0 bob; ZINCRBY k 2 ada; ZADD k 7 ada; ZADD k GT 1 ada")
	if got, want := strings.Join(recorder.lines, ", "), "k ada false 0>5, k bob false 0>0, k ada true 5>7"; got != want {
		t.Errorf("the records are %q, want %q", got, want)
	}
}

func TestRecordingAChangeAllocatesNothing(t *testing.T) {
	c := newClient(t, board.DefaultLayout())
	c.fill("k", 1000)
	c.runAll("SET counter 1000")
	request := c.request(parseLines("ZADD k 5.5 m1; ZINCRBY k 1 m1; LB.SUBMIT k m1 7; INCR counter")...)
	batch := &Batch{Requests: []*Request{request}}
	allocations := testing.AllocsPerRun(100, func() {
		request.Out.Rewind(0)
		c.engine.Apply(batch)
	})
	if allocations != 0 {
		t.Errorf("the batch made %g allocations", allocations)
	}
	c.expect("GET counter", `"1101"`)
}
