package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

const (
	reasonExists   = "it exists here; give --replace to overwrite it"
	reasonVanished = "it was deleted or expired during the copy"
)

const keysPerPage, itemsPerRound = 200, 4000

// copyPage copies the keys of a page in rounds, with one piece of each key in a round. That way neither a
// million small keys nor one huge key holds up the source.
func (m *migration) copyPage(ctx context.Context, page []*transfer, advance func(int)) (err error) {
	page, err = m.pickWanted(ctx, page)
	if err != nil {
		return err
	}
	if m.sourceLevel > 0 {
		sortedSets := slices.DeleteFunc(slices.Clone(page), func(t *transfer) bool { return t.typeName != "zset" })
		if err := m.copyUnlinked(ctx, sortedSets, advance); err != nil {
			return err
		}
		page = slices.DeleteFunc(page, func(t *transfer) bool { return t.typeName == "zset" })
	}
	var staged []string
	for _, t := range page {
		t.staging = newStagingKey()
		staged = append(staged, t.staging)
	}
	defer func() {
		if err != nil && len(staged) > 0 {
			m.target.Del(context.WithoutCancel(ctx), staged...)
		}
	}()
	if err := m.measureStrings(ctx, page); err != nil {
		return err
	}
	for len(page) > 0 && err == nil {
		n := countKeysForRound(page)
		var unfinished []*transfer
		unfinished, err = m.copyPieces(ctx, page[:n], advance)
		page = append(unfinished, page[n:]...)
	}
	return err
}

func (m *migration) measureStrings(ctx context.Context, page []*transfer) error {
	pipeline, lengths := m.source.Pipeline(), map[*transfer]*redis.IntCmd{}
	for _, t := range page {
		if t.typeName == "string" {
			lengths[t] = pipeline.StrLen(ctx, t.key)
		}
	}
	_, err := pipeline.Exec(ctx)
	for t, length := range lengths {
		t.stringBytes = length.Val()
	}
	return err
}

// countKeysForRound returns how many of the first keys fit in one round. A string is copied in one piece,
// so the sizes of the strings decide how much memory a round takes.
func countKeysForRound(page []*transfer) (n int) {
	const roundBytes = 4 << 20
	for sizeBytes := int64(0); n < len(page) && sizeBytes < roundBytes; n++ {
		sizeBytes += page[n].stringBytes
	}
	return n
}

func (m *migration) pickWanted(ctx context.Context, page []*transfer) (wanted []*transfer, err error) {
	pipeline := m.target.Pipeline()
	for _, t := range page {
		pipeline.Exists(ctx, t.key)
	}
	exists, err := pipeline.Exec(ctx)
	for i := 0; i < len(page) && err == nil; i++ {
		t := page[i]
		if _, seen := m.copied[t.keyHash]; seen {
			continue
		}
		m.copied[t.keyHash] = false
		switch {
		case t.typeCommands == typeCommands{}:
			m.report(&m.skipped, "skipped", t.key, "rankd has no type "+t.typeName)
		case exists[i].(*redis.IntCmd).Val() > 0 && !m.replaces:
			m.report(&m.skipped, "skipped", t.key, reasonExists)
		default:
			wanted = append(wanted, t)
		}
	}
	return wanted, err
}

// copyPieces copies the next piece of each key, and returns the keys that have more pieces.
func (m *migration) copyPieces(ctx context.Context, page []*transfer, advance func(int)) (unfinished []*transfer, err error) {
	reads, writes := m.source.Pipeline(), m.target.Pipeline()
	for _, t := range page {
		if t.typeName == "string" {
			reads.Do(ctx, t.scan, t.key)
		} else {
			reads.Do(ctx, t.scan, t.key, t.cursor, "COUNT", itemsPerRound/len(page)+1)
		}
		// The scan of a deleted key ends just as a complete scan does, so TYPE has to tell them apart.
		reads.Type(ctx, t.key)
	}
	pieces, _ := reads.Exec(ctx) // Each reply carries its own error.
	var finished []*transfer
	for i, t := range page {
		items, err := t.parsePiece(pieces[2*i].(*redis.Cmd))
		err = cmp.Or(err, pieces[2*i+1].Err())
		if err != nil {
			return nil, err
		} else if pieces[2*i+1].(*redis.StatusCmd).Val() != t.typeName {
			writes.Del(ctx, t.staging)
			m.report(&m.skipped, "skipped", t.key, reasonVanished)
			continue
		}
		advance(len(items))
		if len(items) > 0 {
			writes.Do(ctx, slices.Concat([]any{t.add, t.staging}, items)...)
			t.filled = true
		}
		writes.Expire(ctx, t.staging, stagingLifetime)
		if t.cursor != "0" {
			unfinished = append(unfinished, t)
		} else if t.filled {
			finished = append(finished, t)
		}
	}
	// The keys move only after the writes have succeeded, so that none appears without its last piece.
	if _, err := writes.Exec(ctx); err != nil {
		return nil, err
	}
	return unfinished, m.moveIntoPlace(ctx, finished)
}

// parsePiece turns the source's reply into the arguments of the command that adds those items, and
// advances the cursor.
func (t *transfer) parsePiece(piece *redis.Cmd) (items []any, err error) {
	if err := piece.Err(); errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%q: %w", t.key, err)
	} else if t.typeName == "string" {
		return []any{piece.Val()}, nil
	}
	parts, err := piece.Slice()
	if err != nil || len(parts) != 2 {
		return nil, fmt.Errorf("%q: the source's reply to %s is malformed", t.key, t.scan)
	}
	t.cursor, _ = parts[0].(string)
	items, _ = parts[1].([]any)
	if t.typeName == "zset" {
		slices.Reverse(items) // ZSCAN gives a member and then its score, but ZADD takes the score first.
	}
	return items, nil
}

// moveIntoPlace gives complete staging keys their deadlines and their real names.
func (m *migration) moveIntoPlace(ctx context.Context, finished []*transfer) error {
	writes := m.target.Pipeline()
	for _, t := range finished {
		if t.deadline.IsZero() {
			writes.Persist(ctx, t.staging)
		} else {
			writes.Do(ctx, "PEXPIREAT", t.staging, t.deadline.UnixMilli())
		}
		switch {
		case t.move != nil:
			writes.Do(ctx, arguments(t.move)...)
		case m.replaces:
			writes.Do(ctx, "RENAME", t.staging, t.key)
		default:
			writes.Do(ctx, "RENAMENX", t.staging, t.key)
		}
	}
	replies, _ := writes.Exec(ctx) // Each reply carries its own error.
	for i, t := range finished {
		moved, err := replies[2*i+1].(*redis.Cmd).Result()
		switch err := cmp.Or(replies[2*i].Err(), err); {
		case redis.HasErrorPrefix(err, "no such key") && !t.deadline.IsZero():
			m.report(&m.skipped, "skipped", t.key, reasonVanished)
		case redis.HasErrorPrefix(err, "SEALED"):
			m.report(&m.refused, "refused", t.key, "it is a sealed archive here; delete it first")
		case redis.HasErrorPrefix(err, "the key's template"):
			m.report(&m.refused, "refused", t.key, "its name matches a template with FIELDS, which its scores lack")
		case err != nil:
			return fmt.Errorf("%q: %w", t.key, err)
		case moved == int64(0):
			m.report(&m.skipped, "skipped", t.key, reasonExists)
		default:
			m.copied[t.keyHash] = true
			m.keys++
			if t.deadline.IsZero() {
				m.unverified[t.keyHash] = true
			}
			continue
		}
		m.target.Del(ctx, t.staging)
	}
	return nil
}
