package web

import "net/url"

type feedView struct {
	IsOn       bool   `json:"isOn"`
	Match      string `json:"match"`
	Bytes      int64  `json:"bytes"`
	LimitBytes int64  `json:"limitBytes"`
	Events     int64  `json:"events"`
	OldestTime int64  `json:"oldestTime"` // in Unix milliseconds, or 0
}

func (s *site) feed(url.Values) (feedView, error) {
	if !s.hasGameFeatures() {
		return feedView{}, nil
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
