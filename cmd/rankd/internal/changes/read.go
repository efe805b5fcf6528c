package changes

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
)

// Page is the answer to a call of LB.CHANGES.
type Page struct {
	Cursor  string
	Count   int
	Replies []byte // holds the encoded events
}

const (
	pageBytes = 512 << 10
	// maxRounds bounds the work of a read whose pattern matches little, or that follows many moves.
	maxRounds = 8
)

// reading is one call of Read.
type reading struct {
	Page
	feed   *Feed
	query  engine.FeedQuery
	cursor *cursor
	// unfinished holds the latest answer of each group whose part has not been read to its end.
	unfinished []part
}

// Read returns the events after a cursor. While a group does not answer, it gives the events of the others, with
// a cursor that says so. Once there are none it gives that group's error, so the feed never seems to be at its end.
func (f *Feed) Read(ctx context.Context, cursorText string, query engine.FeedQuery) (Page, error) {
	view := f.groups.View()
	page, mentionsRemoved, err := f.read(ctx, cursorText, query)
	if mentionsRemoved && view != nil && f.hasOtherGroups(ctx, view) {
		page, _, err = f.read(ctx, cursorText, query)
	}
	return page, err
}

// read also reports whether it has taken some part for that of a removed group.
func (f *Feed) read(ctx context.Context, cursorText string, query engine.FeedQuery) (_ Page, mentionsRemoved bool, err error) {
	r := reading{feed: f, query: query}
	r.cursor, err = f.resolve(ctx, cursorText)
	if err != nil {
		return Page{}, false, err
	}
	all := surveyAll(ctx, f, readMethod, r.shareOf(f.groupCount()))
	switch {
	case len(all.parts) == 0:
		return Page{}, false, all.missing
	case len(all.latest.Pattern) == 0:
		return Page{}, false, errOff
	case all.latest.FeedID != r.cursor.feedID:
		return Page{}, false, errOtherFeed
	}
	missing, err := all.missing, r.take(all.parts)
	for round := 1; round < maxRounds && err == nil && !r.isFull(); round++ {
		asked := r.takeReadable()
		if len(asked) == 0 {
			break
		}
		some := surveySome(ctx, f, asked, readMethod, r.shareOf(len(asked)))
		if len(some.parts) > 0 && some.latest.FeedID != r.cursor.feedID {
			return Page{}, false, errOtherFeed
		}
		missing, err = cmp.Or(missing, some.missing), r.take(some.parts)
	}
	if err == nil && missing == nil {
		mentionsRemoved, err = r.checkRemoved(&all)
	} else if err == nil && r.Count == 0 && !slices.ContainsFunc(r.unfinished, r.isReadable) {
		err = missing
	}
	r.cursor.isIncomplete = missing != nil
	r.Cursor = r.cursor.String()
	return r.Page, mentionsRemoved, err
}

func (f *Feed) groupCount() int {
	if view := f.groups.View(); view != nil {
		return len(view.Groups)
	}
	return 1
}

// resolve needs every group for the cursors 0 and $, because a part without a place would be read from its first event.
func (f *Feed) resolve(ctx context.Context, text string) (*cursor, error) {
	if text != "0" && text != "$" {
		return parseCursor(text)
	}
	switch s := surveyAll(ctx, f, readMethod, engine.FeedQuery{}); {
	case len(s.parts) > 0 && len(s.latest.Pattern) == 0:
		return nil, errOff
	case s.missing != nil:
		return nil, s.missing
	case text == "0":
		return s.start(), nil
	default:
		return s.end(), nil
	}
}

// shareOf divides the room that is left among some groups, so that they send little that has to be asked for again.
func (r *reading) shareOf(groups int) engine.FeedQuery {
	query := r.query
	query.Places = maps.Clone(r.cursor.places)
	query.Count, query.MaxBytes = max((query.Count-r.Count)/groups, 1), max((pageBytes-len(r.Replies))/groups, 1)
	return query
}

func (r *reading) isFull() bool { return r.Count >= r.query.Count || len(r.Replies) >= pageBytes }

// take adds the answers that fit, those with the oldest events first.
func (r *reading) take(parts []part) error {
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.First, b.First) })
	for _, p := range parts {
		if p.Error != "" {
			return reply.Error(p.Error)
		}
		if p.Count > 0 && (r.isFull() || r.Count+p.Count > r.query.Count) {
			p.Awaited = nil
			r.unfinished = append(r.unfinished, p)
			continue
		}
		r.Count, r.Replies, r.cursor.places[p.Name] = r.Count+p.Count, append(r.Replies, p.Replies...), p.Next
		if p.Next < p.Last {
			r.unfinished = append(r.unfinished, p)
		}
	}
	return nil
}

func (r *reading) isReadable(p part) bool { return r.cursor.hasReached(p.Awaited) }

// takeReadable returns the groups that have more events, unless those must wait for another group's.
func (r *reading) takeReadable() (readable []*groups.Group) {
	r.unfinished = slices.DeleteFunc(r.unfinished, func(p part) bool {
		if r.isReadable(p) {
			readable = append(readable, p.group)
		}
		return r.isReadable(p)
	})
	return readable
}

// checkRemoved must be called only if every group has answered. It fails if the reader waits for events that are gone.
// The place in a removed group's part is needed until the reader has passed the arrival of that group's slots.
func (r *reading) checkRemoved(all *survey) (mentionsRemoved bool, err error) {
	for _, p := range r.unfinished {
		for name, place := range p.Awaited {
			if !all.has(name) && r.cursor.places[name] < place {
				return true, errRemoved
			}
		}
	}
	if len(r.unfinished) == 0 {
		before := len(r.cursor.places)
		maps.DeleteFunc(r.cursor.places, func(name string, _ int) bool { return !all.has(name) })
		mentionsRemoved = len(r.cursor.places) < before
	}
	return mentionsRemoved, nil
}
