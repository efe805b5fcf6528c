package metrics

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestLatenciesCountEveryRequest(t *testing.T) {
	m := New()
	m.ObserveRequest(5 * time.Second)
	m.ObserveRequest(time.Hour)
	buckets := m.Latencies()
	first := buckets[slices.IndexFunc(buckets, func(b Bucket) bool { return b.Count > 0 })]
	if first.Seconds == nil || *first.Seconds < 5 || *first.Seconds > 10 || first.Count != 1 {
		t.Errorf("a request of 5 s is in the bucket %+v", first)
	}
	if text, err := json.Marshal(buckets); err != nil || !strings.HasSuffix(string(text), `"count":1},{"seconds":null,"count":2}]`) {
		t.Errorf("the buckets are %s, %v", text, err)
	}
}
