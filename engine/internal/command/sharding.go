package command

import (
	"slices"

	"rankd/engine/slot"
)

// The errors for keys that must share a slot and do not.
const (
	ErrCrossSlot     Error = "CROSSSLOT Keys in request don't hash to the same slot; give them one hash tag, as in {game1}:daily and {game1}:weekly"
	errSortCrossSlot Error = "CROSSSLOT Keys formed by a pattern of SORT may be in different slots; put the key's hash tag before the star, as in {game1}:weight:*"
)

// Scope says what a command without keys does to the keys of the group that runs it.
type Scope uint8

// The scopes. Under sharding, such a command is complete only once every group has run it.
const (
	CoversGroup Scope = iota + 1
	EmptiesGroup
)

func (d Definition) scoped(scope Scope) Definition {
	d.Scope = scope
	return d
}

// notInClusterMode has the words of Redis Cluster, which clients recognise.
func notInClusterMode(name string) error {
	return Errorf("ERR %s is not allowed in cluster mode", name)
}

// staysInSlot reports whether the keys that the patterns form are in a slot, whatever the elements are.
func (q *sortQuery) staysInSlot(n int) bool {
	mayLeave := func(p sortPattern) bool { return p.namesKey && (slot.Tag(p.prefix) == nil || slot.Of(p.prefix) != n) }
	return (q.by == nil || !mayLeave(*q.by)) && !slices.ContainsFunc(q.gets, mayLeave)
}
