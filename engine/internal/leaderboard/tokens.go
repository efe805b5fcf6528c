package leaderboard

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/value/tokens"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// A token is the ID of a submission. While it has not expired, a submission with the same token
// gets the first reply again and changes nothing. Tokens are stored under these keys of keyspace.InternalDB.
var (
	tokensKey = []byte("tokens")
	limitsKey = []byte("token-limits") // a string that encodes the TokenLimits
)

// compactTokensLevel is the first feature level that stores tokens under tokensKey.
const compactTokensLevel = 2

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
	store, old := space.Find(keyspace.InternalDB, tokensKey), level1Deadlines(space)
	n := tokens.Count(&store, space.Time()) + old.Len() - old.CountBelow(float64(space.Time()), false)
	for store := range slotStores(space) {
		n += tokens.Count(&store, space.Time())
	}
	return n
}

// CheckTokenCap returns an error if no new token may be stored.
func CheckTokenCap(space *keyspace.Keyspace) error {
	store, limit := space.Find(keyspace.InternalDB, tokensKey), CurrentTokenLimits(space).Cap
	held := tokens.Len(&store) + level1Deadlines(space).Len()
	for store := range slotStores(space) {
		held += tokens.Len(&store)
	}
	if held >= limit && CountTokens(space) >= limit {
		return fmt.Errorf("ERR the score was not submitted: %d tokens are within their window, which is the cap; see LB.TOKENS", limit)
	}
	return nil
}

// Token is the hash of an ID together with the rows that it was sent for. No name can be read from it.
type Token struct {
	hash [sha256.Size]byte
	slot int // is set only under sharding
}

func newToken(space *keyspace.Keyspace, key, hashed []byte) Token {
	token := Token{hash: sha256.Sum256(hashed)}
	if space.Slots != nil {
		token.slot = slot.Of(key)
	}
	return token
}

// SubmitToken identifies the board by its serial instead of its name. So tokens follow a
// board that is renamed, and do not apply to a new board with the same name. The key must exist.
func SubmitToken(key *keyspace.Key, member, id []byte) Token {
	var buffer [128]byte
	return newToken(key.Space(), key.Name(), append(wire.AppendBytes(wire.AppendInt(buffer[:0], sets.Serial(key)), member), id...))
}

// RowName is a key and a member.
type RowName struct{ Key, Member []byte }

// BatchToken identifies the boards by their names. By serial, the expiry of one board would make a resend count
// twice on the others. The caller must give the rows in an order that does not depend on the client.
func BatchToken(space *keyspace.Keyspace, db int, rows []RowName, id []byte) Token {
	var buffer [512]byte
	hashed := wire.AppendInt(wire.AppendInt(buffer[:0], 0), db) // No sorted set has serial 0.
	hashed = wire.AppendBytes(hashed, id)
	for _, row := range rows {
		hashed = wire.AppendBytes(wire.AppendBytes(hashed, row.Key), row.Member)
	}
	return newToken(space, rows[0].Key, hashed)
}

// FindToken appends the outcomes that were stored with a token, unless the token has expired.
func FindToken(space *keyspace.Keyspace, token *Token, outcomes []Outcome) []Outcome {
	store := space.Find(keyspace.InternalDB, tokensKey)
	stored, found := tokens.Find(&store, tokens.Digest(token.hash[:]), space.Time())
	if !found && space.Slots != nil {
		stored = findSlotToken(space, token.slotDigest(), token.slot)
	}
	for r := (wire.Reader{Data: stored}); len(r.Data) > 0; {
		outcomes = append(outcomes, readOutcome(&r))
	}
	if len(stored) == 0 {
		if outcome, found := findLevel1Token(space, token); found {
			return append(outcomes, outcome)
		}
	}
	return outcomes
}

// StoreToken keeps the outcomes for a token. At feature level 1 there is only ever one.
func StoreToken(space *keyspace.Keyspace, level int, token *Token, outcomes []Outcome) {
	if level < compactTokensLevel {
		storeLevel1Token(space, token, &outcomes[0])
		return
	}
	var stored []byte
	name, digest := tokensKey, tokens.Digest(token.hash[:])
	if space.Slots != nil {
		name, digest, stored = slotTokensKey, token.slotDigest(), binary.LittleEndian.AppendUint16(nil, uint16(token.slot))
	}
	for i := range outcomes {
		stored = appendOutcome(stored, &outcomes[i])
	}
	store := space.Find(keyspace.InternalDB, name)
	tokens.Add(&store, digest, newTokenDeadline(space), stored)
}

// A stored outcome is one number that holds the rank, the number of fields and two flags. The score follows,
// and then how far the member has moved, unless the flag says that it has no previous rank.
const (
	outcomeChanged, outcomeWasRanked = 1, 2
	outcomeFlagValues                = 4
	outcomeFieldValues               = board.MaxFields + 1
)

func appendOutcome(stored []byte, o *Outcome) []byte {
	head := (o.Rank*outcomeFieldValues + int(o.Format.Len)) * outcomeFlagValues
	if o.Changed {
		head |= outcomeChanged
	}
	if o.PreviousRank > 0 {
		head |= outcomeWasRanked
	}
	stored = o.Format.AppendBinary(wire.AppendInt(stored, head), o.Score)
	if o.PreviousRank > 0 {
		stored = wire.AppendSignedInt(stored, int64(o.PreviousRank-o.Rank))
	}
	return stored
}

func readOutcome(r *wire.Reader) (o Outcome) {
	head := r.Int()
	o.Rank, o.Format.Len = head/outcomeFlagValues/outcomeFieldValues, uint8(head/outcomeFlagValues%outcomeFieldValues)
	o.Score, o.Changed = o.Format.Read(r), head&outcomeChanged != 0
	if head&outcomeWasRanked != 0 {
		o.PreviousRank = o.Rank + int(r.SignedInt())
	}
	return o
}

func newTokenDeadline(space *keyspace.Keyspace) int {
	return space.Time() + 1000*CurrentTokenLimits(space).WindowSeconds
}

// DeleteAllTokens keeps the limits, and the tokens that slots on their way between groups may need.
func DeleteAllTokens(space *keyspace.Keyspace) {
	if all := deleteSlotTokens(space); !all {
		return
	}
	for _, name := range [][]byte{deadlinesKey, repliesKey, tokensKey} {
		key := space.Find(keyspace.InternalDB, name)
		key.Delete()
	}
}

// DeleteExpiredTokens deletes as many expired tokens as one log entry may, and reports whether there may be more.
func DeleteExpiredTokens(space *keyspace.Keyspace) (more bool) {
	// Entries come often enough that this outpaces new tokens. The numbers are part of the log's format.
	const maxPerEntry, maxLevel1PerEntry = 2048, 4096
	if !space.HasInternalKeys() {
		return false
	}
	more = deleteExpiredLevel1Tokens(space, maxLevel1PerEntry) == maxLevel1PerEntry
	for store := range slotStores(space) {
		more = tokens.DeleteExpired(&store, space.Time(), maxPerEntry) == maxPerEntry || more
	}
	store := space.Find(keyspace.InternalDB, tokensKey)
	return tokens.DeleteExpired(&store, space.Time(), maxPerEntry) == maxPerEntry || more
}

// NextTokenCleanup is the time after which an entry should delete tokens, or +Inf. It is a second
// after the first token expires, so that an idle server deletes many tokens with one entry.
func NextTokenCleanup(space *keyspace.Keyspace) float64 {
	first := math.Inf(1)
	if old := level1Deadlines(space); old.Len() > 0 {
		first = old.At(0).Score
	}
	store := space.Find(keyspace.InternalDB, tokensKey)
	if deadline, found := tokens.FirstDeadline(&store); found {
		first = min(first, float64(deadline))
	}
	if space.Slots != nil && len(retiredMasks(space)) > 0 {
		return 0
	}
	for store := range slotStores(space) {
		if deadline, found := tokens.FirstDeadline(&store); found {
			first = min(first, float64(deadline))
		}
	}
	return first + 1000
}

// shortenTokens makes every token expire within one window from now.
func shortenTokens(space *keyspace.Keyspace) {
	store := space.Find(keyspace.InternalDB, tokensKey)
	tokens.Shorten(&store, newTokenDeadline(space))
	for store := range slotStores(space) {
		tokens.Shorten(&store, newTokenDeadline(space))
	}
	shortenLevel1Tokens(space, newTokenDeadline(space))
}
