package relay

// A key of another group is registered there before it is read, and the group reports its next change. The
// report may overtake the reply. So the reader checks afterwards that the registration has lasted.

import (
	"bytes"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// Ticket is a moment before a read. The zero value is before every registration.
type Ticket int

// Track registers those of the keys that belong to other groups.
func (r *Relay) Track(keys [][]byte) (c Confirmation) {
	view := r.Groups.View()
	if view == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range keys {
		owner := view.Owner(slot.Of(key))
		if owner != nil && !owner.IsLocal {
			r.linkTo(owner).register(track, key, &c)
		}
	}
	return c
}

// TrackParts registers a spread board with each group that has a part or the head. That includes this node's
// own group, because a read of parts is no call of the reader's, and so cannot be noted under the engine's lock.
func (r *Relay) TrackParts(board []byte, layout *part.Layout) (c Confirmation) {
	view := r.Groups.View()
	if view == nil {
		return nil
	}
	owners := map[*groups.Group]bool{view.Owner(slot.Of(board)): true}
	for _, n := range layout.Slots {
		owners[view.Owner(int(n))] = true
	}
	delete(owners, nil)
	r.mu.Lock()
	defer r.mu.Unlock()
	for owner := range owners {
		r.linkTo(owner).register(trackParts, board, &c)
	}
	return c
}

func (l *link) register(kind requestKind, key []byte, c *Confirmation) {
	asked := l.keys[string(key)]
	if asked == nil && !l.isBroken {
		asked = l.ask(request{Kind: kind, Names: [][]byte{bytes.Clone(key)}})
		l.keys[string(key)], l.tracksKeys = asked, true
	}
	if asked != nil {
		c.add(asked)
	}
}

// Ticket must be called after the confirmation of Track, and before the read.
func (r *Relay) Ticket() Ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.confirmations
}

// IsTracked reports whether a group has had a key registered from a ticket until now.
func (r *Relay) IsTracked(group string, key []byte, since Ticket) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.links[group]
	if l == nil || l.isBroken {
		return false
	}
	asked := l.keys[string(key)]
	return asked != nil && asked.confirmedAt != 0 && asked.confirmedAt <= since
}

// PrefixesChanged must follow each change of the clients that track prefixes.
func (r *Relay) PrefixesChanged() Confirmation {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Groups.View() == nil {
		return nil // followGroups reads the prefixes when sharding is enabled.
	}
	r.prefixes = r.Tracking.ForeignPrefixes()
	if len(r.prefixes) > 0 {
		r.linkToAll()
	}
	return r.askOthers(request{Kind: setPrefixes, Names: r.prefixes})
}

// keysChanged ends the registrations first. A reader therefore either finds its key unregistered, or is invalidated here.
func (l *link) keysChanged(names [][]byte) {
	r := l.relay
	r.mu.Lock()
	for _, name := range names {
		delete(l.keys, string(name))
	}
	r.mu.Unlock()
	for _, name := range names {
		r.invalidate(name)
	}
}

func (l *link) flushed() {
	r := l.relay
	r.mu.Lock()
	lost := l.takeKeys()
	r.mu.Unlock()
	if !l.isOwn {
		r.Tracking.FlushedForeign()
	}
	r.invalidateAll(lost)
}

func (l *link) takeKeys() map[string]*round {
	keys := l.keys
	l.keys = map[string]*round{}
	return keys
}

func (r *Relay) invalidateAll(keys map[string]*round) {
	for key := range keys {
		r.invalidate([]byte(key))
	}
}

func (r *Relay) invalidate(name []byte) {
	r.Tracking.Invalidate(name)
	r.TopLists.Changed(0, name)
}

// forgetUnusedKeys keeps the registrations within twice the keys that the tracking table and the top lists
// hold, and so within their limits. It releases the lock now and then.
func (r *Relay) forgetUnusedKeys() {
	const keysPerStep = 1024
	registered, oldest := 0, r.tidiedAt
	r.tidiedAt = r.confirmations
	for _, l := range r.links {
		registered += len(l.keys)
	}
	if _, tracked, _ := r.Tracking.Stats(); registered <= 2*(tracked+r.TopLists.Count()) {
		return
	}
	for _, l := range r.links {
		seen := 0
		for key, asked := range l.keys {
			// A young registration may be about to get its reader.
			if asked.confirmedAt != 0 && asked.confirmedAt <= oldest && l.keys[key] == asked && !r.Tracking.Has(key) && !r.TopLists.Follows(key) {
				delete(l.keys, key)
				l.ask(request{Kind: forget, Names: [][]byte{[]byte(key)}})
			}
			seen++
			if seen%keysPerStep == 0 {
				r.mu.Unlock()
				r.mu.Lock()
			}
		}
	}
}

// stopTrackingIfIdle spares the group's writes a look at its tracking table.
func (l *link) stopTrackingIfIdle() {
	if l.tracksKeys && len(l.keys) == 0 && !l.wasUsed {
		l.tracksKeys, l.keys = false, map[string]*round{}
		l.ask(request{Kind: stopTracking})
	}
}
