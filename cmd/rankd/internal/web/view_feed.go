package web

import (
	"context"
	"net/url"
)

type feedView struct {
	IsOn       bool   `json:"isOn"`
	Match      string `json:"match"`
	Bytes      int64  `json:"bytes"`
	LimitBytes int64  `json:"limitBytes"`
	Events     int64  `json:"events"`
	OldestTime int64  `json:"oldestTime"`          // in Unix milliseconds, or 0
	IsPartial  bool   `json:"isPartial,omitempty"` // some group is not counted
}

func (s *site) feed(url.Values) (feedView, error) {
	if !s.hasGameFeatures() {
		return feedView{}, nil
	}
	if s.sharding != nil {
		return s.feedOfGroups()
	}
	r, err := s.read(0, []string{"lb.feed", "info"})
	if err != nil || r[0].field("on").Int() == 0 {
		return feedView{}, err
	}
	info := r[0]
	return feedView{
		IsOn: true, Match: textOf(info.field("match").String()), Bytes: info.field("bytes").Int(), LimitBytes: info.field("maxbytes").Int(),
		Events: info.field("events").Int(), OldestTime: info.field("oldest-time").Int(),
	}, nil
}

// feedOfGroups does not run LB.FEED INFO, which needs every group and writes to their logs.
func (s *site) feedOfGroups() (feedView, error) {
	if err := s.user.checkReads(0, []string{"lb.feed", "info"}); err != nil {
		return feedView{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), groupsTimeout)
	defer cancel()
	size, err := s.server.Feed().Measure(ctx)
	if err != nil || len(size.Pattern) == 0 {
		return feedView{}, err
	}
	return feedView{
		IsOn: true, Match: textOf(string(size.Pattern)), Bytes: int64(size.SizeBytes), LimitBytes: int64(size.MaxBytes),
		Events: int64(size.Events), OldestTime: int64(size.OldestTime), IsPartial: size.IsPartial,
	}, nil
}
