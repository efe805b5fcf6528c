package leaderboard

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// backlogSwapsKey exists in keyspace.InternalDB from a swap of databases that finds a backlog, until the backlog is empty.
var backlogSwapsKey = []byte("backlog-swaps")

// backlogSwaps lets the backlog follow its keys without being rewritten.
type backlogSwaps struct {
	labels keyspace.Labels // The backlog names each database by its label.
	// serial is that of the latest swap. A scan that began earlier may have missed keys.
	serial int
}

func readBacklogSwaps(space *keyspace.Keyspace) backlogSwaps {
	swaps, key := backlogSwaps{labels: keyspace.NewLabels()}, space.Find(keyspace.InternalDB, backlogSwapsKey)
	if key.Exists() {
		r := wire.Reader{Data: texts.Get(&key)}
		copy(swaps.labels[:], r.Bytes())
		swaps.serial = r.Int()
	}
	return swaps
}

// SwapDatabases exchanges the keys of two different databases, in O(1). The bans and the backlog go with
// the keys, whose hidden rows depend on them. The templates stay with their numbers, as they do in a flush.
func SwapDatabases(space *keyspace.Keyspace, a, b int) {
	space.Swap(a, b)

	spareName := []byte("swapped-bans")
	moveInternal(space, banLists[a], spareName)
	moveInternal(space, banLists[b], banLists[a])
	moveInternal(space, spareName, banLists[b])

	if space.HasBacklog() {
		swaps, key := readBacklogSwaps(space), space.Find(keyspace.InternalDB, backlogSwapsKey)
		swaps.labels.Swap(a, b)
		texts.Set(&key, wire.AppendInt(wire.AppendBytes(nil, swaps.labels[:]), space.TakeSerial()))
	}
}

func moveInternal(space *keyspace.Keyspace, from, to []byte) {
	if source := space.Find(keyspace.InternalDB, from); source.Exists() {
		source.MoveTo(new(space.Find(keyspace.InternalDB, to)))
	}
}
