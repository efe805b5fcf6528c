package keyspace

import "rankd/engine/internal/wire"

// Movable is content that can be copied to another group while it changes. Every type that a client can
// store implements it.
//
// The copy starts as content with a header and no items, and patches bring it up to date. What
// AppendItems writes is a patch too. Between two patches the copy may be in a state that no command could produce, but a
// snapshot must be able to save and load it.
type Movable interface {
	Content
	// IsLarge reports whether sending the content whole, at once or again after each change, costs too much.
	IsLarge() bool
	// NewCopier starts to follow the content. If isSent is set the copy equals the content, and otherwise it has no items.
	NewCopier(isSent bool) Copier
	// Patch applies the records at the front of r. It must fail on anything that would damage the content.
	Patch(r *wire.Reader)
	// Fingerprint hashes the length and a sample of the items, in bounded time. It does not depend on the layout.
	Fingerprint() uint64
}

// Exchangeable is content that can take part in Key.ExchangeItems.
type Exchangeable interface {
	Movable
	// ExchangeItems trades items with content of the same kind.
	ExchangeItems(other Content)
}

// Copier knows what the copy of one value lacks. It reads the live content, and holds no view of it. So it
// needs memory only for the names of the items that have changed since it sent them.
type Copier interface {
	// Note is called before each change of the content. It returns false if the content has to be sent anew.
	Note(change *Change, content Content) bool
	// Append writes a patch until the batch is full, and reports whether the copy then equals the content.
	Append(batch *Batch, content Content) (done bool)
	// HeldBytes is the copier's memory.
	HeldBytes() int
	// LeftBytes estimates the memory of the items that have yet to be sent.
	LeftBytes(content Content) int
}

// Batch collects records for the target, up to a size and an amount of work.
type Batch struct {
	Records []byte
	// Cost is the work of applying the records. Its unit is adding one member to a board.
	Cost int
	// ReservedBytes is memory that the records make the target allocate, beyond what their size suggests.
	ReservedBytes int

	maxBytes, maxCost int
	isCut             bool
}

// IsFull reports whether the batch should take no more records.
func (b *Batch) IsFull() bool { return len(b.Records) >= b.maxBytes || b.Cost >= b.maxCost }

// Take removes the first bytes of the records, and starts the counts again.
func (b *Batch) Take(sizeBytes int) {
	switch {
	case sizeBytes < len(b.Records):
		b.Records, b.isCut = b.Records[sizeBytes:], true
	case b.isCut: // The array may be as large as a value.
		b.Records, b.isCut = nil, false
	default:
		b.Records = b.Records[:0]
	}
	b.Cost, b.ReservedBytes = 0, 0
}

// RoomBytes is how much the batch can still take.
func (b *Batch) RoomBytes() int { return max(0, b.maxBytes-len(b.Records)) }

// NameSet holds the names of changed items, for a Copier.
type NameSet struct {
	names     map[string]struct{}
	sizeBytes int
}

// notedNameBytes is the memory of a name in a map, apart from its bytes.
const notedNameBytes = 48

// Add puts a copy of a name in the set.
func (s *NameSet) Add(name []byte) {
	if _, found := s.names[string(name)]; found {
		return
	}
	if s.names == nil {
		s.names = map[string]struct{}{}
	}
	s.names[string(name)] = struct{}{}
	s.sizeBytes += notedNameBytes + len(name)
}

// Len is the number of names.
func (s *NameSet) Len() int { return len(s.names) }

// SizeBytes is the memory of the set.
func (s *NameSet) SizeBytes() int { return s.sizeBytes }

// Drain removes names and passes them to send, until the batch is full. It reports whether the set is empty.
func (s *NameSet) Drain(batch *Batch, send func(name []byte)) (done bool) {
	const costOfUpdate = 4 // A random item misses the cache on either side.
	for name := range s.names {
		if batch.IsFull() {
			return false
		}
		send([]byte(name))
		batch.Cost += costOfUpdate
		delete(s.names, name)
		s.sizeBytes -= notedNameBytes + len(name)
	}
	s.names = nil // A map never shrinks.
	return true
}
