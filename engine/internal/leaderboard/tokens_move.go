package leaderboard

import (
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/tokens"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// A token travels as a record: a flag that is set if it is tied to a slot, its digest, its deadline and its
// reply. Nothing says which slot a token from before sharding belongs to, so those go to every target.

// tokensPerStep bounds the tokens that one step of a walk looks at.
const tokensPerStep = 4096

// TokenWalk reads the tokens that must travel with some slots, in steps between which the data may change.
// It changes nothing. The zero value has read none.
type TokenWalk struct {
	cursor tokens.Cursor
	// level1Read counts from the latest deadline, because tokens of level 1 only leave, and do so from the other end.
	level1Read int
}

// Next appends records until they have maxBytes or the step is long enough. It returns true if no token is
// left to read. Later calls then give the tokens that have been added since. A token may come more than once.
func (w *TokenWalk) Next(space *keyspace.Keyspace, slots *slot.Set, records []byte, maxBytes int) (extended []byte, done bool) {
	budget := tokensPerStep
	add := func(t tokens.Stored, hasSlot, isWanted bool) (more bool) {
		if isWanted && t.Deadline >= space.Time() {
			records = append(wire.AppendFlag(records, hasSlot), t.Digest[:]...)
			records = wire.AppendBytes(wire.AppendInt(records, t.Deadline), t.Reply)
		}
		budget--
		return budget > 0 && len(records) < maxBytes
	}
	addOld := func(t tokens.Stored) (more bool) { return add(t, false, true) }
	if !w.readLevel1(space, addOld) || !w.cursor.Read(new(space.Find(keyspace.InternalDB, tokensKey)), addOld) {
		return records, false
	}
	// A token that is sifted before the walk has reached it arrives at the end of the current store, where the walk finds it.
	for store, dropped := range slotStores(space) {
		done = w.cursor.Read(&store, func(t tokens.Stored) (more bool) {
			n := slotOfReply(t.Reply)
			return add(t, true, slots.Has(n) && !dropped.has(n))
		})
		if !done {
			return records, false
		}
	}
	return records, true
}

// readLevel1 gives the tokens in the form of level 2, whose digest is a prefix of theirs.
func (w *TokenWalk) readLevel1(space *keyspace.Keyspace, visit func(tokens.Stored) (more bool)) (done bool) {
	deadlines := level1Deadlines(space)
	for entry := range deadlines.Range(0, max(0, deadlines.Len()-w.level1Read), true) {
		w.level1Read++
		outcome, _ := readLevel1Outcome(space, entry.Member)
		if !visit(tokens.Stored{Digest: tokens.Digest(entry.Member), Deadline: int(entry.Score), Reply: appendOutcome(nil, &outcome)}) {
			return false
		}
	}
	return true
}

// ImportTokens stores the records of a TokenWalk over some slots, whatever the cap is. It skips the tokens that
// the group has already. If a record is malformed, it stores none.
func ImportTokens(space *keyspace.Keyspace, slots *slot.Set, records []byte) error {
	for r := (wire.Reader{Data: records}); len(r.Data) > 0; {
		if t, hasSlot := readTokenRecord(&r); r.Err != nil || !isWellFormed(t.Reply, hasSlot, slots) {
			return wire.ErrMalformed
		}
	}
	old, current := space.Find(keyspace.InternalDB, tokensKey), space.Find(keyspace.InternalDB, slotTokensKey)
	for r := (wire.Reader{Data: records}); len(r.Data) > 0; {
		switch t, hasSlot := readTokenRecord(&r); {
		case t.Deadline < space.Time():
		case !hasSlot:
			if _, found := tokens.Find(&old, t.Digest, space.Time()); !found {
				tokens.Add(&old, t.Digest, t.Deadline, t.Reply)
			}
		case !slices.Equal(findSlotToken(space, t.Digest, slotOfReply(t.Reply)), t.Reply[slotBytes:]):
			tokens.Add(&current, t.Digest, t.Deadline, t.Reply)
		}
	}
	return nil
}

func readTokenRecord(r *wire.Reader) (t tokens.Stored, hasSlot bool) {
	hasSlot = r.Flag()
	copy(t.Digest[:], r.Take(tokens.DigestBytes))
	t.Deadline, t.Reply = r.Int(), r.Bytes()
	return t, hasSlot
}

func isWellFormed(reply []byte, hasSlot bool, slots *slot.Set) bool {
	if !hasSlot {
		return len(reply) > 0
	}
	return len(reply) > slotBytes && slotOfReply(reply) < slot.Count && slots.Has(slotOfReply(reply))
}
