package changes

import (
	"cmp"
	"context"

	"rankd/engine"
)

// Size is what the groups that answer keep of the feed.
type Size struct {
	Pattern []byte // is empty while the feed is off
	// MaxBytes is the sum of the groups' limits. OldestTime is 0 if there is no event.
	SizeBytes, MaxBytes, Events, OldestTime int
	IsPartial                               bool // some group is not counted
}

// Measure logs nothing, unlike Describe, and fails only if no group answers.
func (f *Feed) Measure(ctx context.Context) (Size, error) {
	s := surveyAll(ctx, f, readMethod, engine.FeedQuery{})
	if len(s.parts) == 0 {
		return Size{}, s.missing
	}
	return s.size(), nil
}

func (s *survey) size() Size {
	size := Size{Pattern: s.latest.Pattern, IsPartial: s.missing != nil}
	for _, p := range s.parts {
		size.SizeBytes, size.MaxBytes, size.Events = size.SizeBytes+p.SizeBytes, size.MaxBytes+p.MaxBytes, size.Events+p.Events
		if p.SizeBytes > 0 {
			size.OldestTime = min(cmp.Or(size.OldestTime, p.OldestTime), p.OldestTime)
		}
	}
	return size
}
