package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
)

// estimateSort measures what a call would store from the present data. It cannot follow the earlier
// calls through its patterns, and need not, because the dry run estimates the call again just before it runs.
func estimateSort(e *Estimate, args [][]byte) {
	query, err := parseSort(args[2:], true)
	if err != nil || !query.stores {
		return
	}
	source := e.space.Find(e.db, args[1])
	from, to := query.page(sortSourceLen(&source))
	result := sizeBound{members: (to - from) * len(query.gets)}
	if len(query.gets) > 1 && result.members > maxJoinedElements {
		return
	}
	if source.Kind() == sets.Set {
		query.keepsOrder = false
	}
	var joined keyspace.Key
	join := sortJoin{find: func(name []byte) *keyspace.Key {
		joined = e.space.Find(e.db, name)
		return &joined
	}}
	// The order is not known yet, so any of the input's rows may be in the result.
	for i := 0; i < len(query.gets) && from < to; i++ {
		totalBytes, largestBytes := 0, 0
		for element := range query.input(&source).elements() {
			value, _ := join.get(&query.gets[i], element)
			totalBytes, largestBytes = saturatingSum(totalBytes, len(value)), max(largestBytes, len(value))
		}
		result.sizeBytes = saturatingSum(result.sizeBytes, min(totalBytes, (to-from)*largestBytes))
	}
	const framingBytes = 4
	result.sizeBytes += result.members * framingBytes
	result.sizeBytes += result.sizeBytes / 2 // A chunk may have that much spare room.
	e.store(query.destination, result, query.scratchBytes(&source))
}
