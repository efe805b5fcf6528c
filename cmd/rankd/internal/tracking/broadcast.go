package tracking

import (
	"bytes"
	"slices"

	"rankd/engine"
)

// changeGroup holds the keys that one request has changed so far, so it is about as large as that request at most.
type changeGroup struct {
	names [][]byte
	by    engine.Caller
}

func (t *Table) addToGroup(name []byte, by engine.Caller) {
	if by != t.group.by {
		t.broadcastGroup()
	}
	t.group = changeGroup{append(t.group.names, bytes.Clone(name)), by}
	t.hasGroup.Store(true)
}

// EndChanges sends the keys that have changed since its last call, in one message for each prefix of each client.
func (t *Table) EndChanges() {
	if !t.hasGroup.Load() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.broadcastGroup()
}

func (t *Table) broadcastGroup() {
	names, by := t.group.names, t.group.by
	if len(names) == 0 {
		return
	}
	t.group = changeGroup{}
	t.hasGroup.Store(false)
	slices.SortFunc(names, bytes.Compare)
	names = slices.CompactFunc(names, bytes.Equal)
	for k := range t.broadcasters {
		if k.hearsOf(by) {
			k.broadcast(names)
		}
	}
}

func (k *tracker) broadcast(sorted [][]byte) {
	for _, prefix := range k.Prefixes {
		if matches := withPrefix(sorted, prefix); len(matches) > 0 {
			k.Invalidate(matches)
		}
	}
}

func withPrefix(sorted [][]byte, prefix []byte) [][]byte {
	from, _ := slices.BinarySearchFunc(sorted, prefix, bytes.Compare)
	to := from
	for to < len(sorted) && bytes.HasPrefix(sorted[to], prefix) {
		to++
	}
	return sorted[from:to]
}
