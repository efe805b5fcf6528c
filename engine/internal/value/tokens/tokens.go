// Package tokens stores idempotency tokens. A token is a digest with a deadline and a reply.
//
// The tokens lie in a log in their order of arrival, and a hash index finds them. They are
// deleted by deadline, and by arrival if their deadlines are equal. A snapshot holds them by
// arrival, so no result depends on the layout in memory.
//
// A token takes about 22 bytes beyond its reply: 11 for the digest, 1 each for the deadline and
// the reply's length, 5 for its link in a hash chain, and 3.3 to 4 for its share of the buckets.
//
// Every function accepts a missing key. Times are in Unix milliseconds.
package tokens

import "rankd/engine/internal/keyspace"

// Kind is the kind of a store of tokens.
const Kind keyspace.Kind = 5

// DigestBytes gives a new token a chance of 10^9 / 2^88, or 3 in 10^18, of matching one of a
// billion stored tokens. At a billion tokens a day, that is one false match in 850,000 years.
const DigestBytes = 11

// Digest identifies a token. It is a prefix of a SHA-256.
type Digest [DigestBytes]byte

// storeOf returns nil for a missing key. The store of a key that exists is never empty.
func storeOf(key *keyspace.Key) *store {
	s, _ := key.Content().(*store)
	return s
}

// Find returns the reply of a token whose deadline is not before now. The reply is valid until the store changes.
func Find(key *keyspace.Key, digest Digest, now int) (reply []byte, found bool) {
	s := storeOf(key)
	if s == nil {
		return nil, false
	}
	at := s.index.find(digest)
	if at == noAddress {
		return nil, false
	}
	t := s.log.tokenAt(at)
	if s.runs.deadlineOf(t) < now {
		return nil, false
	}
	return t.reply(), true
}

// Add stores a token, and creates a missing key.
//
// The new token hides an older one with the same digest, which still counts until it is deleted.
// If the older one has a later deadline, the new one takes that deadline.
func Add(key *keyspace.Key, digest Digest, deadline int, reply []byte) {
	if !key.Exists() {
		key.Create(newStore(defaultChunkSizes()))
	}
	s := storeOf(key)
	s.changedDigest = digest
	key.Record(&keyspace.Change{Op: keyspace.ItemSet, Item: s.changedDigest[:], Data: reply})
	s.add(digest, max(deadline, 0), reply) // A snapshot cannot hold a negative deadline.
}

// Len counts all tokens in O(1), expired or not.
func Len(key *keyspace.Key) int {
	if s := storeOf(key); s != nil {
		return s.length
	}
	return 0
}

// Count counts the tokens whose deadline is not before now.
func Count(key *keyspace.Key, now int) int {
	if s := storeOf(key); s != nil {
		return s.length - s.countExpired(now, s.length)
	}
	return 0
}

// DeleteExpired deletes up to limit tokens whose deadline is before now, and deletes the key with
// the last token. It must not run under an undo log.
func DeleteExpired(key *keyspace.Key, now, limit int) (deleted int) {
	s := storeOf(key)
	if s == nil || limit <= 0 || s.runs.earliest().firstDeadline() >= now {
		return 0
	}
	deleted = s.countExpired(now, limit)
	if deleted == s.length {
		key.Delete()
		return deleted
	}
	key.Record(&keyspace.Change{Op: keyspace.RangeRemoved, To: deleted})
	key.Space().CountRetained(s, s.deleteEarliest(deleted))
	return deleted
}

// FirstDeadline is the earliest deadline, or false for a missing key.
func FirstDeadline(key *keyspace.Key) (deadline int, found bool) {
	if s := storeOf(key); s != nil {
		return s.runs.earliest().firstDeadline(), true
	}
	return 0, false
}

// Shorten lowers every deadline above latest to latest. It must not run under an undo log.
func Shorten(key *keyspace.Key, latest int) {
	if s := storeOf(key); s != nil {
		key.Record(&keyspace.Change{Op: keyspace.DataSet})
		s.runs.shorten(max(latest, 0))
	}
}
