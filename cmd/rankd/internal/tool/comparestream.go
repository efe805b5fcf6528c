package tool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// compareStreamStates compares all of a stream but its entries and its idle times.
func (c *comparison) compareStreamStates(ctx context.Context, p *keyPair) error {
	there, errThere := c.source.readStreamState(ctx, p.there.key)
	here, errHere := c.target.readStreamState(ctx, p.there.key)
	if err := cmp.Or(errThere, errHere); err != nil {
		return err
	}
	p.compareFields("its", there.fields, here.fields, "last-generated-id", "entries-added", "max-deleted-entry-id", "idmp-duration", "idmp-maxsize")
	unmatched := map[string]map[string]string{}
	for _, group := range here.groups {
		unmatched[group["name"]] = group
	}
	for _, group := range there.groups {
		name := group["name"]
		if groupHere, isFound := unmatched[name]; !isFound {
			p.note("group %.60q is missing here", name)
		} else if err := c.compareGroups(ctx, p, group, groupHere); err != nil {
			return err
		}
		delete(unmatched, name)
	}
	for _, group := range here.groups {
		if unmatched[group["name"]] != nil {
			p.note("group %.60q exists only here", group["name"])
		}
	}
	return nil
}

// compareFields leaves out a field that either server is too old to report.
func (p *keyPair) compareFields(owner string, there, here map[string]string, names ...string) {
	for _, name := range names {
		a, isThere := there[name]
		b, isHere := here[name]
		if isThere && isHere && a != b {
			p.note("%s %s is %s there and %s here", owner, name, cmp.Or(a, "unknown"), cmp.Or(b, "unknown"))
		}
	}
}

func (c *comparison) compareGroups(ctx context.Context, p *keyPair, there, here map[string]string) error {
	key, name := p.there.key, there["name"]
	place := fmt.Sprintf("in group %.60q,", name)
	p.compareFields(place, there, here, "last-delivered-id", "entries-read")
	consumersThere, errThere := c.source.readConsumers(ctx, key, name)
	consumersHere, errHere := c.target.readConsumers(ctx, key, name)
	if err := cmp.Or(errThere, errHere); err != nil {
		return err
	}
	noteAbsent := func(consumers, others []string, verdict string) {
		for _, consumer := range consumers {
			if _, isFound := slices.BinarySearch(others, consumer); !isFound {
				p.note("%s consumer %.60q %s", place, consumer, verdict)
			}
		}
	}
	noteAbsent(consumersThere, consumersHere, "is missing here")
	noteAbsent(consumersHere, consumersThere, "exists only here")
	read := func(from *openDatabase) *pendingReader {
		return &pendingReader{from: from, key: key, group: name, lastID: largestStreamID, pageSize: itemsPerPiece}
	}
	return p.comparePending(ctx, place, read(c.source), read(c.target))
}

func (p *keyPair) comparePending(ctx context.Context, place string, there, here *pendingReader) error {
	for {
		a, errThere := there.peek(ctx)
		b, errHere := here.peek(ctx)
		switch err := cmp.Or(errThere, errHere); {
		case err != nil || a == nil && b == nil:
			return err
		case b == nil || a != nil && compareStreamIDs(a.id, b.id) < 0:
			p.note("%s entry %s is pending only there", place, a.id)
			there.skip()
		case a == nil || a.id != b.id:
			p.note("%s entry %s is pending only here", place, b.id)
			here.skip()
		default:
			if a.consumer != b.consumer || a.deliveries != b.deliveries {
				p.note("%s entry %s has consumer %.60q and %s deliveries there, and %.60q and %s here", place, a.id, a.consumer, a.deliveries, b.consumer, b.deliveries)
			}
			there.skip()
			here.skip()
		}
	}
}
