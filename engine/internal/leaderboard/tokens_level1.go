package leaderboard

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
)

// At feature level 1, tokens are stored in two ordinary values of keyspace.InternalDB. After an upgrade
// they stay there until they expire.
var (
	repliesKey   = []byte("token-replies")   // a hash from a token's digest to its outcome
	deadlinesKey = []byte("token-deadlines") // a sorted set of digests, scored by deadline
)

const level1DigestBytes = 16

func findLevel1Keys(space *keyspace.Keyspace) (deadlines, replies keyspace.Key) {
	return space.Find(keyspace.InternalDB, deadlinesKey), space.Find(keyspace.InternalDB, repliesKey)
}

func level1Deadlines(space *keyspace.Keyspace) *board.Board {
	deadlines := space.Find(keyspace.InternalDB, deadlinesKey)
	return sets.Board(&deadlines)
}

func findLevel1Token(space *keyspace.Keyspace, token *Token) (outcome Outcome, found bool) {
	digest := token.hash[:level1DigestBytes]
	if ref := level1Deadlines(space).Find(digest); !ref.Found || ref.Score < float64(space.Time()) {
		return outcome, false
	}
	return readLevel1Outcome(space, digest)
}

func readLevel1Outcome(space *keyspace.Keyspace, digest []byte) (outcome Outcome, found bool) {
	_, replies := findLevel1Keys(space)
	stored, found := hashes.Dict(&replies).Get(digest)
	r := wire.Reader{Data: stored}
	return Outcome{Score: score.Score{Number: r.Score()}, Rank: r.Int(), PreviousRank: r.Int(), Changed: r.Flag()}, found
}

func storeLevel1Token(space *keyspace.Keyspace, token *Token, outcome *Outcome) {
	digest := token.hash[:level1DigestBytes]
	deadlines, replies := findLevel1Keys(space)
	setInternal(&deadlines, digest, newTokenDeadline(space))
	stored := wire.AppendInt(wire.AppendInt(wire.AppendScore(nil, outcome.Score.Number), outcome.Rank), outcome.PreviousRank)
	hashes.SetField(&replies, digest, wire.AppendFlag(stored, outcome.Changed))
}

func deleteExpiredLevel1Tokens(space *keyspace.Keyspace, limit int) (deleted int) {
	deadlines, replies := findLevel1Keys(space)
	b := sets.Board(&deadlines)
	n := min(b.CountBelow(float64(space.Time()), false), limit)
	for entry := range b.Range(0, n, false) {
		hashes.DeleteField(&replies, entry.Member)
	}
	sets.RemoveRange(&deadlines, 0, n)
	return n
}

func shortenLevel1Tokens(space *keyspace.Keyspace, latest int) {
	deadlines := space.Find(keyspace.InternalDB, deadlinesKey)
	for b := sets.Board(&deadlines); b.Len() > 0 && b.At(b.Len()-1).Score > float64(latest); {
		setInternal(&deadlines, bytes.Clone(b.At(b.Len()-1).Member), latest)
	}
}
