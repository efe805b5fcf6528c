package tool

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

func (c *comparison) comparePage(ctx context.Context, page []*keyState) error {
	keys := make([]string, len(page))
	for i, k := range page {
		keys[i] = c.names.of(k.key)
	}
	copies, err := c.target.describeKeys(ctx, keys)
	if err != nil {
		return err
	}
	var pairs, alike []*keyPair
	for i, there := range page {
		p := &keyPair{there: there, here: copies[i]}
		pairs = append(pairs, p)
		switch {
		case !there.hasKnownType():
			p.note("rankd has no type %s", there.typeName)
		case !p.here.exists():
			if !c.isEmptyBoard(ctx, c.source, there) {
				p.note("it is missing here")
			}
		case p.here.typeName != there.typeName:
			p.note("it is a %s there and a %s here", there.typeName, p.here.typeName)
		default:
			c.compareDeadlines(p)
			alike = append(alike, p)
		}
	}
	if err := c.compareValues(ctx, alike); err != nil {
		return err
	}
	for _, p := range pairs {
		c.record(p)
	}
	return nil
}

// isEmptyBoard reports whether a key is a board without members, for which Redis has no key.
func (c *comparison) isEmptyBoard(ctx context.Context, holder *openDatabase, k *keyState) bool {
	if c.comparesBoards || !holder.isRankd() || k.typeName != "zset" {
		return false
	}
	members, err := holder.ZCard(ctx, k.key).Result()
	return err == nil && members == 0
}

func (c *comparison) compareDeadlines(p *keyPair) {
	var tolerance time.Duration
	if !c.source.hasExactExpiry() || !c.target.hasExactExpiry() {
		tolerance = time.Second
	}
	show := func(deadline time.Time) string {
		if deadline.IsZero() {
			return "none"
		}
		return deadline.UTC().Format("2006-01-02T15:04:05.000Z")
	}
	if p.there.deadline.Sub(p.here.deadline).Abs() > tolerance {
		p.note("its expiry is %s there and %s here", show(p.there.deadline), show(p.here.deadline))
	}
}

// compareValues takes keys that have the same type on both servers.
func (c *comparison) compareValues(ctx context.Context, pairs []*keyPair) error {
	var there, here []*keyState
	for _, p := range pairs {
		there, here = append(there, p.there), append(here, p.here)
	}
	if err := cmp.Or(c.source.measureKeys(ctx, there), c.target.measureKeys(ctx, here)); err != nil {
		return err
	}
	boards, err := c.describeBoards(ctx, pairs)
	if err != nil {
		return err
	}
	var forward []*itemCheck
	for _, p := range pairs {
		if !boards[p].hasFields() { // Only a ranking shows the whole of such a score.
			forward = append(forward, newItemCheck(p, *p.there))
		}
	}
	if err := checkItems(ctx, c.source, c.target, forward); err != nil {
		return err
	}
	// A copy that has all of the source's items, and the same size, can have no others.
	var backward []*itemCheck
	for _, check := range forward {
		if p := check.pair; !check.isPositional() && (check.hasMissing || p.there.size != p.here.size) {
			backward = append(backward, newItemCheck(p, *p.here))
			backward[len(backward)-1].findsExtras = true
		}
	}
	if err := checkItems(ctx, c.target, c.source, backward); err != nil {
		return err
	}
	for _, p := range pairs {
		if p.there.size != p.here.size && (p.differences == 0 || p.there.typeName == "list") {
			p.note("its size is %d there and %d here", p.there.size, p.here.size)
		}
		if p.there.typeName != "stream" {
			continue
		}
		if err := c.compareStreamStates(ctx, p); isStreamGone(err) {
			p.note(noteChanged)
		} else if err != nil {
			return fmt.Errorf("%q: %w", p.there.key, err)
		}
	}
	return c.compareBoards(ctx, pairs, boards)
}
