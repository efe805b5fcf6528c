package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
)

const (
	// maxWatchBytes bounds the keys that one client watches.
	maxWatchBytes      = 128 << 20
	watchOverheadBytes = 64
)

// Watches is the keys that a client watches. The zero value watches none.
type Watches struct {
	keys      map[watchedKey]watch
	sizeBytes int
}

// watch is the state of a watched key. Entries are numbered by each group, so the state means
// something only while the key's slot keeps its epoch. The epoch is 0 without sharding.
type watch struct {
	keyspace.Watch
	epoch int
}

type watchedKey struct {
	db   int
	name string
}

// Len is the number of keys.
func (w *Watches) Len() int { return len(w.keys) }

func (w *Watches) add(db int, name []byte, state watch) {
	if w.keys == nil {
		w.keys = map[watchedKey]watch{}
	}
	key := watchedKey{db, string(name)}
	if _, watched := w.keys[key]; !watched {
		w.keys[key] = state
		w.sizeBytes += len(name) + watchOverheadBytes
	}
}

// addNow watches keys of the selected database from their present state on.
func (w *Watches) addNow(ctx *command.Context, names [][]byte) error {
	sizeBytes := w.sizeBytes
	for _, name := range names {
		ctx.Lookup(ctx.DB, name) // This finds out whether the log is behind.
		sizeBytes += len(name) + watchOverheadBytes
	}
	if sizeBytes > maxWatchBytes {
		return command.Errorf("ERR the watched keys would take more than %d bytes", maxWatchBytes)
	}
	if ctx.LogIsBehind { // The call runs again after the next entry.
		return nil
	}
	for _, name := range names {
		key := ctx.Space.Find(ctx.DB, name)
		w.add(ctx.DB, name, watch{key.Watch(), epochOf(ctx.Space, name)})
	}
	return nil
}

func (w *Watches) anyChanged(ctx *command.Context) bool {
	for key, state := range w.keys {
		name := []byte(key.name)
		if ctx.Lookup(key.db, name).ChangedSince(state.Watch) || epochOf(ctx.Space, name) != state.epoch {
			return true
		}
	}
	return false
}
