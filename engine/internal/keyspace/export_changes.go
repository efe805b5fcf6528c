package keyspace

import "rankd/engine/slot"

func (x *Export) covers(key *Key) bool { return key.db == shardedDB && x.slots.Has(slot.Of(key.name)) }

// noteChange is called before a change that will not be undone. The key is nil for a flush or a swap.
func (x *Export) noteChange(change Change, key *Key) {
	if key == nil {
		x.noteFlush(change.From)
		return
	}
	if !x.covers(key) {
		return
	}
	f := x.followed[string(key.name)]
	if f == nil && !x.isBehindCursor(key.name) {
		return
	}
	var copier Copier
	if change.Op >= firstContentOp || change.Op == DeadlineSet {
		copier = x.copierOf(key)
	}
	if f == nil {
		f = x.follow(key.name)
	}
	x.dropCopier(f)
	// Every patch carries the deadline.
	if copier != nil && (change.Op == DeadlineSet || copier.Note(&change, key.Content())) {
		x.setCopier(f, copier)
	} else {
		x.markStale(f)
	}
	if x.heldBytes > maxExportHeldBytes {
		x.fail(errExportBehind)
	}
}

// noteFlush ends the export, unless its slots are frozen. If they are, the flush replaces the table
// only if they hold no key, so the cursor stays as good as any.
func (x *Export) noteFlush(from int) {
	if from == shardedDB && x.slots.Intersect(*x.space.ServedSlots()) != (slot.Set{}) {
		x.fail(errExportFlushed)
	}
}

// copierOf returns what the target's copy of a key lacks, or nil if it is better to send the key anew.
func (x *Export) copierOf(key *Key) Copier {
	switch f := x.followed[string(key.name)]; {
	case f == nil && !x.isBehindCursor(key.name), f != nil && f.isStale:
		return nil
	case f != nil && f.copier != nil:
		return f.copier
	}
	if content := key.Content().(Movable); content.IsLarge() {
		return content.NewCopier(true)
	}
	return nil
}

func (x *Export) follow(name []byte) *followedKey {
	f := x.followed[string(name)]
	if f == nil {
		f = &followedKey{name: string(name)}
		x.followed[f.name] = f
		x.heldBytes += followedKeyBytes + len(name)
	}
	return f
}

func (x *Export) enqueue(f *followedKey) {
	if !f.isQueued {
		f.isQueued = true
		x.queue = append(x.queue, f)
	}
}

func (x *Export) markStale(f *followedKey) {
	x.dropCopier(f)
	f.isStale = true
	x.enqueue(f)
}

func (x *Export) setCopier(f *followedKey, copier Copier) {
	x.dropCopier(f)
	f.copier, f.isStale = copier, false
	x.heldBytes += copier.HeldBytes()
	x.enqueue(f)
}

func (x *Export) dropCopier(f *followedKey) {
	if f.copier != nil {
		x.heldBytes -= f.copier.HeldBytes()
		f.copier = nil
	}
}

// The change records of a rename or an exchange make both keys stale. The functions below then repeat
// the step on the target, so that a large value need not be sent again.

// exportOf returns the export that has to learn of a change to both keys, or nil.
func (s *Keyspace) exportOf(a, b *Key) *Export {
	if s.export == nil || s.undoLog != nil || !s.export.covers(a) || !s.export.covers(b) {
		return nil
	}
	return s.export
}

// noteRenamed takes the copier that the old name had before the change.
func (x *Export) noteRenamed(from, to *Key, copier Copier) {
	if copier != nil && x.err == nil {
		x.appendRecord(opRename, from.name, to.name)
		x.setCopier(x.follow(to.name), copier)
	}
}

// noteExchanged takes the copiers that the keys had before the change.
func (x *Export) noteExchanged(keys [2]*Key, copiers [2]Copier) {
	if copiers == [2]Copier{} || x.err != nil {
		return
	}
	for i, key := range keys {
		if copiers[i] == nil {
			copiers[i] = x.startCopy(key)
		}
	}
	x.appendRecord(opExchange, keys[0].name, keys[1].name)
	for _, key := range keys {
		x.markStale(x.follow(key.name))
	}
	for i, key := range keys {
		// The header stays with its key, so what a copier knows of it no longer applies.
		if copier := copiers[1-i]; copier.Note(&Change{Op: HeaderSet}, key.Content()) {
			x.setCopier(x.follow(key.name), copier)
		}
	}
}
