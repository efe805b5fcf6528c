package keyspace

import (
	"crypto/sha256"
	"math"

	"rankd/engine/internal/wire"
)

// Tokens live in a database that no client can select, as ordinary values, which
// gives them snapshots and trials.
const ownDatabase = Databases

var (
	tokenReplies   = []byte("token-replies")   // a hash by digest
	tokenDeadlines = []byte("token-deadlines") // a sorted set of digests
	tokenLimits    = []byte("token-limits")
)

// TokenLimits say for how long a token counts, and how many may count at once.
type TokenLimits struct{ WindowSeconds, Cap int }

// TokenLimits are those in force. Replay depends on the defaults.
func (s *Keyspace) TokenLimits() TokenLimits {
	key := s.Find(ownDatabase, tokenLimits)
	if r := (wire.Reader{Data: key.Text()}); key.Exists() {
		return TokenLimits{r.Int(), r.Int()}
	}
	return TokenLimits{WindowSeconds: 600, Cap: 5_000_000}
}

// SetTokenLimits leaves the tokens that were taken as they are.
func (s *Keyspace) SetTokenLimits(limits TokenLimits) {
	key := s.Find(ownDatabase, tokenLimits)
	key.SetText(appendInts(nil, limits.WindowSeconds, limits.Cap))
}

// Tokens counts those within their window.
func (s *Keyspace) Tokens() int {
	deadlines := s.Find(ownDatabase, tokenDeadlines)
	return deadlines.Board().Len() - deadlines.Board().CountBelow(float64(s.time), false)
}

// digest goes by the value's serial, so that tokens follow a rename and end with the board.
func (k *Key) digest(member, token []byte) []byte {
	sum := sha256.Sum256(append(wire.AppendBytes(wire.AppendInt(nil, k.value.serial), member), token...))
	return sum[:16]
}

// Recall returns what Remember was given, if that is within the window.
func (k *Key) Recall(member, token []byte) (reply []byte, found bool) {
	if k.value == nil {
		return nil, false
	}
	digest := k.digest(member, token)
	deadlines, replies := k.space.Find(ownDatabase, tokenDeadlines), k.space.Find(ownDatabase, tokenReplies)
	if ref := deadlines.Board().Find(digest); !ref.Found || ref.Score < float64(k.space.time) {
		return nil, false
	}
	return replies.Dict().Get(digest)
}

// Remember keeps a reply for a token, on a key that exists.
func (k *Key) Remember(member, token, reply []byte) {
	s, digest := k.space, k.digest(member, token)
	deadlines, replies := s.Find(ownDatabase, tokenDeadlines), s.Find(ownDatabase, tokenReplies)
	ref := deadlines.Board().Find(digest)
	deadlines.SetScore(&ref, float64(s.time+1000*s.TokenLimits().WindowSeconds))
	replies.SetField(digest, reply)
}

// flushTokens leaves the limits.
func (s *Keyspace) flushTokens() {
	for _, name := range [][]byte{tokenDeadlines, tokenReplies} {
		key := s.Find(ownDatabase, name)
		key.Delete()
	}
}

// forgetTokens frees some that no longer count, and reports whether there may be more.
func (s *Keyspace) forgetTokens() (more bool) {
	const perEntry = 4096 // Entries come quickly enough to outpace new tokens.
	if s.databases[ownDatabase].values.Len() == 0 {
		return false
	}
	deadlines, replies := s.Find(ownDatabase, tokenDeadlines), s.Find(ownDatabase, tokenReplies)
	n := min(deadlines.Board().CountBelow(float64(s.time), false), perEntry)
	for entry := range deadlines.Board().Range(0, n, false) {
		replies.DeleteField(entry.Member)
	}
	deadlines.RemoveRange(0, n)
	return n == perEntry
}

// nextTokenDeadline comes a second late, so that an idle server frees tokens in bulk.
func (s *Keyspace) nextTokenDeadline() float64 {
	if deadlines := s.Find(ownDatabase, tokenDeadlines); deadlines.Exists() {
		return deadlines.Board().At(0).Score + 1000
	}
	return math.Inf(1)
}
