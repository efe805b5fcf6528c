package streams

import (
	"cmp"
	"strings"

	"rankd/engine/internal/keyspace"
)

// Idempotence holds the settings and counters of XADD's IDMP option.
type Idempotence struct {
	TokenSeconds, MaxTokens int // how long a token lasts, and how many each producer keeps
	TokensAdded, Duplicates int
}

var defaultIdempotence = Idempotence{TokenSeconds: 100, MaxTokens: 100}

// Token is a producer's own name for a message, by which the stream recognises a message that is sent
// again. Redis calls it an idempotent ID. It expires by the time in the ID of its entry.
type Token struct{ Producer, Name string }

func (t Token) compare(other Token) int {
	return cmp.Or(strings.Compare(t.Producer, other.Producer), strings.Compare(t.Name, other.Name))
}

// ageKey sorts tokens from the oldest on.
type ageKey struct {
	id ID
	Token
}

func (k ageKey) compare(other ageKey) int {
	return cmp.Or(k.id.compare(other.id), k.Token.compare(other.Token))
}

// producerKey sorts each producer's tokens from the oldest on.
type producerKey ageKey

func (k producerKey) compare(other producerKey) int {
	return cmp.Or(strings.Compare(k.Producer, other.Producer), ageKey(k).compare(ageKey(other)))
}

type tokenIndex struct {
	ids        tree[Token, ID]
	byAge      tree[ageKey, struct{}]
	byProducer tree[producerKey, struct{}]
	counts     tree[name, int] // by producer
	sizeBytes  int
}

func (t Token) sizeBytes() int {
	const indexBytes = 288
	return indexBytes + len(t.Producer) + len(t.Name)
}

func (x *tokenIndex) clone() tokenIndex {
	return tokenIndex{x.ids.clone(), x.byAge.clone(), x.byProducer.clone(), x.counts.clone(), x.sizeBytes}
}

func (x *tokenIndex) add(key ageKey) {
	x.ids.set(key.Token, key.id)
	x.byAge.set(key, struct{}{})
	x.byProducer.set(producerKey(key), struct{}{})
	x.counts.set(name(key.Producer), x.count(key.Producer)+1)
	x.sizeBytes += key.sizeBytes()
}

func (x *tokenIndex) remove(key ageKey) {
	x.ids.delete(key.Token)
	x.byAge.delete(key)
	x.byProducer.delete(producerKey(key))
	if n := x.count(key.Producer); n > 1 {
		x.counts.set(name(key.Producer), n-1)
	} else {
		x.counts.delete(name(key.Producer))
	}
	x.sizeBytes -= key.sizeBytes()
}

func (x *tokenIndex) count(producer string) int {
	n, _ := x.counts.get(name(producer))
	return n
}

func (x *tokenIndex) oldestOf(producer string) ageKey {
	for key := range x.byProducer.ascend(producerKey{Token: Token{Producer: producer}}) {
		return ageKey(key)
	}
	return ageKey{}
}

func (v *Value) isExpired(id ID, now int) bool {
	cutoff := now - v.header.TokenSeconds*1000
	return cutoff >= 0 && id.Milliseconds <= uint64(cutoff)
}

// FindToken returns the ID of the entry that was added with a token, unless the token has expired.
func (v *Value) FindToken(token Token, now int) (id ID, found bool) {
	id, found = v.tokens.ids.get(token)
	return id, found && !v.isExpired(id, now)
}

// CountTokens counts the tokens that have not expired, and their producers.
func (v *Value) CountTokens(now int) (producers, tokens int) {
	producers, tokens = v.tokens.counts.len(), v.tokens.ids.len()
	expired := map[string]int{}
	for key := range v.tokens.byAge.all() {
		if !v.isExpired(key.id, now) {
			break
		}
		tokens--
		expired[key.Producer]++
		if expired[key.Producer] == v.tokens.count(key.Producer) {
			producers--
		}
	}
	return producers, tokens
}

// AddToken stores or replaces a token. If the producer then has too many, it loses its oldest.
func (e Editor) AddToken(token Token, id ID) {
	x := &e.tokens
	if earlierID, found := x.ids.get(token); found {
		e.removeToken(ageKey{earlierID, token})
	} else if x.count(token.Producer) >= e.header.MaxTokens {
		e.removeToken(x.oldestOf(token.Producer))
	}
	key := ageKey{id, token}
	e.record(keyspace.ItemSet, part{kind: tokenPart, key: key}, func() undoStep { return undoStep{key.sizeBytes(), func() { x.remove(key) }} })
	x.add(key)
	header := e.header
	header.TokensAdded++
	e.SetHeader(header)
}

// ExpireTokens frees a few tokens that have expired. Each XADD calls it, so tokens go faster than they come.
func (e Editor) ExpireTokens(now int) {
	const maxRemoved = 16
	for range maxRemoved {
		key, _, found := e.tokens.byAge.first()
		if !found || !e.isExpired(key.id, now) {
			return
		}
		e.removeToken(key)
	}
}

func (e Editor) removeToken(key ageKey) {
	x := &e.tokens
	e.record(keyspace.ItemRemoved, part{kind: tokenPart, key: key}, func() undoStep { return undoStep{key.sizeBytes(), func() { x.add(key) }} })
	x.remove(key)
}

// ClearTokens forgets every token.
func (e Editor) ClearTokens() {
	v := e.Value
	e.record(keyspace.RangeRemoved, part{kind: clearedTokens}, func() undoStep {
		old := v.tokens
		return undoStep{run: func() { v.tokens = old }}
	})
	v.tokens = tokenIndex{}
}
