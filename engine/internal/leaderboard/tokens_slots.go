package leaderboard

import (
	"encoding/binary"
	"iter"
	"slices"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/value/tokens"
	"rankd/engine/slot"
)

// Under sharding a token is tied to the slot of its boards, and travels with it. Each group numbers its boards
// itself, so two boards can have one serial. They are then in different slots, because a group raises its counter
// to that of the source before it serves a slot. So the slot is part of a token's digest.
//
// The tokens from before sharding stay under their own keys, with their old digests. No later board has one of their
// serials, because every group's counter starts above those.
//
// A store can delete tokens only in the order of their deadlines. To drop those of some slots, it is retired with a
// mask of these slots, which hides their tokens at once. Later entries then sift the other tokens into a new store.
var (
	slotTokensKey = []byte("slot-tokens")    // each reply starts with the token's slot
	masksKey      = []byte("retired-tokens") // a string that holds the mask of each retired store, oldest first
)

const (
	slotBytes = 2
	maskBytes = slot.Count / 8
	// siftedPerEntry is part of the log's format.
	siftedPerEntry = 2048
)

// slotMask has a bit for each slot whose tokens have been dropped from a store. A nil mask has none.
type slotMask []byte

func (m slotMask) has(n int) bool { return m != nil && m[n/8]&(1<<(n%8)) != 0 }

func retiredMasks(space *keyspace.Keyspace) []byte {
	key := space.Find(keyspace.InternalDB, masksKey)
	return texts.Get(&key)
}

func findRetired(space *keyspace.Keyspace, index int) keyspace.Key {
	return space.Find(keyspace.InternalDB, strconv.AppendInt(slices.Concat(masksKey, []byte(":")), int64(index), 10))
}

// slotStores yields the stores of tokens that are tied to slots, newest first. It yields none if sharding is off.
func slotStores(space *keyspace.Keyspace) iter.Seq2[keyspace.Key, slotMask] {
	return func(yield func(keyspace.Key, slotMask) bool) {
		if space.Slots == nil || !yield(space.Find(keyspace.InternalDB, slotTokensKey), nil) {
			return
		}
		masks := retiredMasks(space)
		for i := len(masks)/maskBytes - 1; i >= 0 && yield(findRetired(space, i), masks[i*maskBytes:][:maskBytes]); i-- {
		}
	}
}

func slotOfReply(reply []byte) int { return int(binary.LittleEndian.Uint16(reply)) }

// slotDigest differs for equal hashes in two slots, and costs no second SHA-256.
func (t *Token) slotDigest() tokens.Digest {
	digest := tokens.Digest(t.hash[:])
	digest[0] ^= byte(t.slot)
	digest[1] ^= byte(t.slot >> 8)
	return digest
}

// findSlotToken returns the outcomes of a token that has not expired, or nil.
func findSlotToken(space *keyspace.Keyspace, digest tokens.Digest, n int) (outcomes []byte) {
	for store, dropped := range slotStores(space) {
		if reply, found := tokens.Find(&store, digest, space.Time()); found && !dropped.has(n) {
			return reply[slotBytes:]
		}
	}
	return nil
}

// DropTokens forgets the tokens of some slots, in O(1). They count towards the cap until later entries have
// freed them. The tokens from before sharding stay.
func DropTokens(space *keyspace.Keyspace, slots *slot.Set) {
	masks := slices.Clone(retiredMasks(space))
	if current := space.Find(keyspace.InternalDB, slotTokensKey); current.Exists() {
		current.MoveTo(new(findRetired(space, len(masks)/maskBytes)))
		masks = append(masks, make([]byte, maskBytes)...)
	}
	if len(masks) == 0 {
		return
	}
	for mask := range slices.Chunk(masks, maskBytes) {
		for n := range slots.All() {
			mask[n/8] |= 1 << (n % 8)
		}
	}
	texts.Set(new(space.Find(keyspace.InternalDB, masksKey)), masks)
}

// SiftTokens does one entry's share of the work that DropTokens has left. It starts with the newest
// store, which is the smallest after drops in quick succession, so that lookups have few stores to try.
func SiftTokens(space *keyspace.Keyspace) {
	if space.Slots == nil {
		return
	}
	masks := retiredMasks(space)
	last := len(masks)/maskBytes - 1
	if last < 0 {
		return
	}
	retired, current, dropped := findRetired(space, last), space.Find(keyspace.InternalDB, slotTokensKey), slotMask(masks[last*maskBytes:])
	tokens.TakeEarliest(&retired, siftedPerEntry, func(t tokens.Stored) {
		if t.Deadline >= space.Time() && !dropped.has(slotOfReply(t.Reply)) {
			tokens.Add(&current, t.Digest, t.Deadline, t.Reply)
		}
	})
	switch key := space.Find(keyspace.InternalDB, masksKey); {
	case retired.Exists():
	case last == 0:
		key.Delete()
	default:
		texts.Set(&key, masks[:last*maskBytes])
	}
}

// deleteSlotTokens deletes the tokens of the slots that the group serves, and returns whether those are all that it can have.
func deleteSlotTokens(space *keyspace.Keyspace) (all bool) {
	if table := space.Slots; table != nil && (table.Paused || table.Move != nil && !table.IsSource() || table.Owned() != table.Served) {
		DropTokens(space, &table.Served)
		return false
	}
	for store := range slotStores(space) {
		store.Delete()
	}
	masks := space.Find(keyspace.InternalDB, masksKey)
	masks.Delete()
	return true
}
