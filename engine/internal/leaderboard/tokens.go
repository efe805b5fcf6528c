package leaderboard

import (
	"bytes"
	"crypto/sha256"
	"math"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// A token is the ID of an LB.SUBMIT. While it has not expired, a submission with the same token
// gets the first reply again and changes nothing. Tokens are stored under these keys of keyspace.InternalDB.
var (
	repliesKey   = []byte("token-replies")   // a hash from a token's digest to its reply
	deadlinesKey = []byte("token-deadlines") // a sorted set of digests, scored by deadline
	limitsKey    = []byte("token-limits")    // a string that encodes the TokenLimits
)

// TokenLimits say how long a token lasts, and how many unexpired tokens there may be.
type TokenLimits struct{ WindowSeconds, Cap int }

// CurrentTokenLimits returns the limits in force. Replay depends on the defaults, so they must not change.
func CurrentTokenLimits(space *keyspace.Keyspace) TokenLimits {
	key := space.Find(keyspace.InternalDB, limitsKey)
	if !key.Exists() {
		return TokenLimits{WindowSeconds: 600, Cap: 5_000_000}
	}
	r := wire.Reader{Data: texts.Get(&key)}
	return TokenLimits{WindowSeconds: r.Int(), Cap: r.Int()}
}

// SetTokenLimits has no effect on the tokens that are already stored.
func SetTokenLimits(space *keyspace.Keyspace, limits TokenLimits) {
	key := space.Find(keyspace.InternalDB, limitsKey)
	texts.Set(&key, wire.AppendInt(wire.AppendInt(nil, limits.WindowSeconds), limits.Cap))
}

// CountTokens counts the tokens that have not expired.
func CountTokens(space *keyspace.Keyspace) int {
	deadlines := space.Find(keyspace.InternalDB, deadlinesKey)
	b := sets.Board(&deadlines)
	return b.Len() - b.CountBelow(float64(space.Time()), false)
}

// tokenDigest identifies the board by its serial instead of its name. So tokens follow a
// board that is renamed, and do not apply to a new board with the same name.
func tokenDigest(key *keyspace.Key, member, token []byte) []byte {
	sum := sha256.Sum256(append(wire.AppendBytes(wire.AppendInt(nil, sets.Serial(key)), member), token...))
	return sum[:16]
}

// FindToken returns the reply that was stored with a token, unless the token has expired.
func FindToken(key *keyspace.Key, member, token []byte) (reply []byte, found bool) {
	if !key.Exists() {
		return nil, false
	}
	space, digest := key.Space(), tokenDigest(key, member, token)
	deadlines, replies := findTokenKeys(space)
	if ref := sets.Board(&deadlines).Find(digest); !ref.Found || ref.Score < float64(space.Time()) {
		return nil, false
	}
	return hashes.Dict(&replies).Get(digest)
}

// StoreToken keeps the reply for a token. The key must exist.
func StoreToken(key *keyspace.Key, member, token, reply []byte) {
	space, digest := key.Space(), tokenDigest(key, member, token)
	deadlines, replies := findTokenKeys(space)
	ref := sets.Board(&deadlines).Find(digest)
	sets.SetScore(&deadlines, &ref, newTokenDeadline(space))
	hashes.SetField(&replies, digest, reply)
}

func findTokenKeys(space *keyspace.Keyspace) (deadlines, replies keyspace.Key) {
	return space.Find(keyspace.InternalDB, deadlinesKey), space.Find(keyspace.InternalDB, repliesKey)
}

func newTokenDeadline(space *keyspace.Keyspace) float64 {
	return float64(space.Time() + 1000*CurrentTokenLimits(space).WindowSeconds)
}

// DeleteAllTokens keeps the limits.
func DeleteAllTokens(space *keyspace.Keyspace) {
	deadlines, replies := findTokenKeys(space)
	deadlines.Delete()
	replies.Delete()
}

// DeleteExpiredTokens deletes as many expired tokens as one log entry may, and reports whether there may be more.
func DeleteExpiredTokens(space *keyspace.Keyspace) (more bool) {
	const maxPerEntry = 4096 // Entries come often enough that this outpaces new tokens.
	if space.Len(keyspace.InternalDB) == 0 {
		return false
	}
	deadlines, replies := findTokenKeys(space)
	b := sets.Board(&deadlines)
	n := min(b.CountBelow(float64(space.Time()), false), maxPerEntry)
	for entry := range b.Range(0, n, false) {
		hashes.DeleteField(&replies, entry.Member)
	}
	sets.RemoveRange(&deadlines, 0, n)
	return n == maxPerEntry
}

// NextTokenCleanup is the time after which an entry should delete tokens, or +Inf. It is a second
// after the first token expires, so that an idle server deletes many tokens with one entry.
func NextTokenCleanup(space *keyspace.Keyspace) float64 {
	deadlines := space.Find(keyspace.InternalDB, deadlinesKey)
	if !deadlines.Exists() {
		return math.Inf(1)
	}
	return sets.Board(&deadlines).At(0).Score + 1000
}

// shortenTokens makes every token expire within one window from now.
func shortenTokens(space *keyspace.Keyspace) {
	deadlines := space.Find(keyspace.InternalDB, deadlinesKey)
	b, latest := sets.Board(&deadlines), newTokenDeadline(space)
	for b.Len() > 0 && b.At(b.Len()-1).Score > latest {
		ref := b.Find(bytes.Clone(b.At(b.Len() - 1).Member))
		sets.SetScore(&deadlines, &ref, latest)
	}
}
