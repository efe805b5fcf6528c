package archive

import (
	"cmp"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Meter says how fresh an archive is. It is safe for concurrent use.
type Meter struct {
	gaps atomic.Int64
	// These are by the follower's own clock, in Unix milliseconds.
	currentAt, baseTakenAt atomic.Int64

	mu     sync.Mutex
	groups []*Meter // with sharding, the one that is furthest behind counts
}

// include adds the meter of a group, until the returned function is called.
func (m *Meter) include(group *Meter) (exclude func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.groups = append(m.groups, group)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.groups = slices.DeleteFunc(m.groups, func(other *Meter) bool { return other == group })
		m.gaps.Add(group.gaps.Load())
	}
}

func (m *Meter) oldest(moment func(*Meter) int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.groups) == 0 {
		return moment(m)
	}
	return moment(slices.MinFunc(m.groups, func(a, b *Meter) int { return cmp.Compare(moment(a), moment(b)) }))
}

func (m *Meter) allGaps() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	gaps := m.gaps.Load()
	for _, group := range m.groups {
		gaps += group.gaps.Load()
	}
	return float64(gaps)
}

func (m *Meter) start() { m.noteCurrent(0) }

// noteCurrent records that a restore would give every write that has been answered.
func (m *Meter) noteCurrent(baseAge time.Duration) {
	m.currentAt.Store(time.Now().UnixMilli())
	m.baseTakenAt.Store(time.Now().Add(-baseAge).UnixMilli())
}

// Handler serves the metrics to Prometheus.
func (m *Meter) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	age := func(name, help string, since func(*Meter) int64) {
		options := prometheus.GaugeOpts{Name: "rankd_backup_" + name + "_seconds", Help: help}
		registry.MustRegister(prometheus.NewGaugeFunc(options, func() float64 { return time.Since(time.UnixMilli(m.oldest(since))).Seconds() }))
	}
	age("lag", "The time since a restore would last have given every answered write.", func(m *Meter) int64 { return m.currentAt.Load() })
	age("base_age", "The age of the newest base.", func(m *Meter) int64 { return m.baseTakenAt.Load() })
	gaps := prometheus.CounterOpts{Name: "rankd_backup_gaps_total", Help: "The times that the log could not be continued."}
	registry.MustRegister(prometheus.NewCounterFunc(gaps, m.allGaps))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}
