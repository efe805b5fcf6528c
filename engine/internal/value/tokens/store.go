package tokens

import "rankd/engine/internal/keyspace"

// store is the content of a key.
type store struct {
	log   tokenLog
	index index
	runs  runQueue
	// length includes the tokens that are hidden by a newer one with the same digest.
	length int
	// changedDigest backs the change record of Add, which would otherwise allocate for each token.
	changedDigest Digest
}

func newStore(sizes chunkSizes) *store {
	s := &store{log: tokenLog{sizes: sizes}}
	s.index = newIndex(&s.log)
	return s
}

// add returns the deadline that the token got. A token must not be deleted before one that it
// hides, because only a node that had restored a snapshot since would find the older one again.
func (s *store) add(digest Digest, deadline int, reply []byte) int {
	slot := s.index.slotOf(digest)
	if hidden := slot.get(); hidden != noAddress {
		deadline = max(deadline, s.runs.deadlineOf(s.log.tokenAt(hidden)))
	}
	previousDeadline := s.log.lastDeadline
	t := s.log.append(digest, deadline, reply)
	s.index.put(slot, t.address())
	s.runs.push(t, previousDeadline)
	s.length++
	return deadline
}

// PrepareUndo reverses Add, which is the only change that runs under an undo log.
func (s *store) PrepareUndo(change keyspace.Change, log *keyspace.UndoLog) {
	if change.Op != keyspace.ItemSet {
		panic("tokens: only Add can be undone")
	}
	digest := Digest(change.Item)
	hidden, previousDeadline := s.index.find(digest), s.log.lastDeadline
	log.Add(maxRecordHeaderBytes+len(change.Data), func() {
		slot := s.index.slotOf(digest)
		added := slot.get()
		if hidden == noAddress {
			s.index.remove(slot)
		} else {
			s.index.put(slot, hidden)
		}
		s.runs.dropNewest()
		s.log.truncate(added, previousDeadline)
		s.length--
	})
}

// deleteEarliest deletes n tokens. It returns the memory that the store has given up and a walk still holds.
func (s *store) deleteEarliest(n int) (retainedBytes int) {
	s.length -= n
	// Working in batches lets the cache misses on the buckets overlap.
	var buffer [16]token
	for ; n > 0; n -= len(buffer) {
		batch := buffer[:min(n, len(buffer))]
		for i := range batch {
			batch[i] = s.runs.popEarliest(s.log.chunks)
			s.index.prefetchBucket(batch[i].digest())
		}
		for _, t := range batch {
			if slot := s.index.slotOf(t.digest()); slot.get() == t.address() {
				s.index.remove(slot)
			}
			retainedBytes += s.log.delete(t.chunk)
		}
	}
	return retainedBytes
}

// countExpired counts the tokens whose deadline is before now, up to limit.
func (s *store) countExpired(now, limit int) (count int) {
	s.runs.byDeadline.visitDue(0, now, func(r *run) (more bool) {
		count += r.countExpired(s.log.chunks, now)
		return count < limit
	})
	return min(count, limit)
}

func (s *store) Kind() keyspace.Kind { return Kind }

func (s *store) Encoding() string { return "hashtable" }

func (s *store) SizeBytes() int {
	const structBytes = 288
	return structBytes + s.log.sizeBytes() + s.index.buckets.SizeBytes() + s.runs.sizeBytes()
}

func (s *store) Clone(*keyspace.Keyspace) keyspace.Content {
	clone := newStore(s.log.sizes)
	for all := s.iterate(); !all.isDone(); {
		t, deadline := all.next()
		clone.add(t.digest(), deadline, t.reply())
	}
	return clone
}

func (s *store) Release() {
	s.index.buckets.Resize(0)
	s.log.release()
}
