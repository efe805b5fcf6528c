package tool

import (
	"cmp"
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const (
	reasonExists   = "it exists here; give --replace to overwrite it"
	reasonVanished = "it was deleted or expired during the copy"
)

// listsAndStreamsLevel is the feature level from which rankd has these two types.
const listsAndStreamsLevel = 2

func (m *migration) copyPage(ctx context.Context, page []*transfer, advance func(int)) (err error) {
	page, err = m.pickWanted(ctx, page)
	if err != nil {
		return err
	}
	if m.source.isRankd() {
		var sortedSets []*transfer
		sortedSets, page = splitByType(page, "zset")
		if m.target.isRankd() {
			err = m.copyUnlinked(ctx, sortedSets, advance)
		} else {
			sortedSets, err = m.pickForRedis(ctx, sortedSets)
			page = append(page, sortedSets...)
		}
		if err != nil {
			return err
		}
	}
	var staged []string
	var states []*keyState
	for _, t := range page {
		t.staging = newStagingKey(t.key)
		staged, states = append(staged, t.staging), append(states, &t.keyState)
	}
	defer func() {
		if err != nil && len(staged) > 0 {
			m.target.Del(context.WithoutCancel(ctx), staged...)
		}
	}()
	if err := m.source.measureKeys(ctx, states); err != nil {
		return err
	}
	streams, page := splitByType(page, "stream")
	err = m.copyStreams(ctx, streams, advance)
	for len(page) > 0 && err == nil {
		n := countForRound(page)
		var unfinished []*transfer
		unfinished, err = m.copyPieces(ctx, page[:n], advance)
		page = append(unfinished, page[n:]...)
	}
	return err
}

func splitByType(page []*transfer, typeName string) (ofType, others []*transfer) {
	for _, t := range page {
		if t.typeName == typeName {
			ofType = append(ofType, t)
		} else {
			others = append(others, t)
		}
	}
	return ofType, others
}

func (m *migration) pickWanted(ctx context.Context, page []*transfer) (wanted []*transfer, err error) {
	pipeline := m.target.Pipeline()
	for _, t := range page {
		pipeline.Exists(ctx, m.names.of(t.key))
	}
	exists, err := pipeline.Exec(ctx)
	for i := 0; i < len(page) && err == nil; i++ {
		t := page[i]
		if _, seen := m.copied[t.keyHash]; seen {
			continue
		}
		m.copied[t.keyHash] = false
		switch {
		case !t.hasKnownType():
			m.report(&m.refused, "refused", t.key, "rankd has no type "+t.typeName+"; leave it out with --exclude")
		case (t.typeName == "list" || t.typeName == "stream") && m.target.isRankd() && m.target.level < listsAndStreamsLevel:
			m.report(&m.refused, "refused", t.key, "it is a "+t.typeName+", and this server is at feature level 1")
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
	pieces, err := m.readPieces(ctx, page)
	if err != nil {
		return nil, err
	}
	writer := newCopyWriter(m.target)
	var finished []*transfer
	for i, t := range page {
		switch p := pieces[i]; {
		case p.hasVanished:
			writer.write(ctx, t, "DEL", t.staging)
			m.report(&m.skipped, "skipped", t.key, reasonVanished)
			continue
		case len(p.expiringFields) > 0:
			writer.write(ctx, t, "DEL", t.staging)
			m.report(&m.refused, "refused", t.key, fmt.Sprintf("its field %.60q has an expiry, which rankd lacks; remove that with HPERSIST, or leave the key out with --exclude", p.expiringFields[0]))
			continue
		}
		advance(len(pieces[i].items))
		writer.writeItems(ctx, t, pieces[i].items)
		writer.keepAlive(ctx, t)
		if t.isDone {
			finished = append(finished, t)
		} else {
			unfinished = append(unfinished, t)
		}
	}
	// The keys move only after the writes have succeeded, so that none appears without its last piece.
	if err := writer.flush(ctx); err != nil {
		return nil, err
	}
	return unfinished, m.moveIntoPlace(ctx, finished)
}

type keyPiece struct {
	items          []keyItem
	hasVanished    bool
	expiringFields []string
}

func (m *migration) readPieces(ctx context.Context, page []*transfer) ([]keyPiece, error) {
	reads := m.source.Pipeline()
	for _, t := range page {
		reads.Do(ctx, t.command(m.source.level)...)
		// The scan of a deleted key ends just as a complete scan does, so TYPE has to tell them apart.
		reads.Type(ctx, t.key)
	}
	replies, _ := reads.Exec(ctx) // Each reply carries its own error.
	pieces, expiring := make([]keyPiece, len(page)), make([]func() ([]string, error), len(page))
	for i, t := range page {
		items, errItems := t.advance(replies[2*i].(*redis.Cmd))
		typeName, errType := replies[2*i+1].(*redis.StatusCmd).Result()
		if err := cmp.Or(errType, errItems); err != nil && !isWrongType(err) {
			return nil, fmt.Errorf("%q: %w", t.key, err)
		}
		pieces[i] = keyPiece{items: items, hasVanished: errItems != nil || typeName != t.typeName || t.isDone && t.itemsRead == 0}
		expiring[i] = m.source.askForFieldExpiries(ctx, reads, &t.keyState, items)
	}
	_, _ = reads.Exec(ctx)
	for i, t := range page {
		fields, err := expiring[i]()
		if err != nil {
			return nil, fmt.Errorf("%q: %w", t.key, err)
		}
		pieces[i].expiringFields = fields
	}
	return pieces, nil
}

// replaceSpread needs two steps, because the name of a spread board is free only once all of its parts have gone.
func (m *migration) replaceSpread(ctx context.Context, t *transfer) (moved any, err error) {
	if err := m.target.Del(ctx, m.names.of(t.key)).Err(); err != nil {
		return nil, err
	}
	return m.target.Do(ctx, arguments(t.move)...).Result()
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
		if t.isSpread && m.replaces && refusesSpread(err) {
			moved, err = m.replaceSpread(ctx, t)
		}
		switch err := cmp.Or(replies[2*i].Err(), err); {
		case refusesSpread(err):
			m.report(&m.refused, "refused", t.key, reasonSpread)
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
