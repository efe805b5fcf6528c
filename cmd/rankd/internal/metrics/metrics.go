// Package metrics gives a server's statistics to Prometheus.
package metrics

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/server"
	"rankd/raftfsm"
)

// Metrics holds the histograms, which must observe each event. The other metrics are read at each scrape.
type Metrics struct {
	requests       *latencyHistogram
	batches, syncs prometheus.Histogram
	expiries       atomic.Pointer[map[string]time.Time]
}

// New makes empty histograms.
func New() *Metrics {
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Namespace: "rankd", Name: name, Help: help, Buckets: buckets})
	}
	// The last bound is 105 s, far beyond the default time limit of a script.
	seconds := prometheus.ExponentialBuckets(25e-6, 2, 23)
	return &Metrics{
		requests: new(latencyHistogram),
		batches:  histogram("commit_batch_commands", "Commands in each log entry that this node proposed.", prometheus.ExponentialBuckets(1, 2, 16)),
		syncs:    histogram("log_sync_duration_seconds", "Time to append to the log and sync it.", seconds),
	}
}

// ObserveBatch implements raftfsm.Observer.
func (m *Metrics) ObserveBatch(commands int) { m.batches.Observe(float64(commands)) }

// ObserveSync implements raftfsm.Observer.
func (m *Metrics) ObserveSync(took time.Duration) { m.syncs.Observe(took.Seconds()) }

// Handler serves /metrics.
func (m *Metrics) Handler(s *server.Server, node *raftfsm.Node) http.Handler {
	registry, readUsage := prometheus.NewRegistry(), UsageOf(node.Engine())
	installation := &sharding{server: s, node: node}
	go installation.countMoves()
	registry.MustRegister(m.requests, m.batches, m.syncs, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			stats := s.Stats()
			scrape(out).server(stats)
			installation.collect(out, stats)
			scrape(out).denials(s.Users().Log())
			scrape(out).limits(s.Settings())
			scrape(out).certificates(m.expiries.Load())
			scrape(out).storage(node.Status())
			scrape(out).clocks(node.ClockStatus())
			scrape(out).raft(node.ClusterStatus(), node.Engine().Entries())
			if usage, isKnown := readUsage(); isKnown && !node.Status().Loading {
				scrape(out).usage(usage)
			}
		}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type scrape chan<- prometheus.Metric

// send takes each label as its name and then its value.
func (s scrape) send(kind prometheus.ValueType, name, help string, value float64, label []string) {
	var names, values []string
	for pair := range slices.Chunk(label, 2) {
		names, values = append(names, pair[0]), append(values, pair[1])
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("rankd_"+name, help, names, nil), kind, value, values...)
}

func (s scrape) gauge(name, help string, value float64, label ...string) {
	s.send(prometheus.GaugeValue, name, help, value, label)
}

func (s scrape) counter(name, help string, value float64, label ...string) {
	s.send(prometheus.CounterValue, name+"_total", help, value, label)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s scrape) server(stats server.Stats) {
	s.gauge("connected_clients", "Open connections.", float64(stats.Clients))
	s.gauge("blocked_clients", "Clients that wait in a blocking command.", float64(stats.BlockedClients))
	s.gauge("memory_used_bytes", "What maxmemory is compared with.", float64(stats.UsedBytes))
	s.gauge("memory_resident_bytes", "Physical memory of the process.", float64(memory.Resident()))
	s.counter("error_replies", "Errors sent to clients.", float64(stats.ErrorReplies))
	s.counter("connections_rejected", "Connections that were refused for maxclients or for lack of memory.", float64(stats.RejectedConnections))
	s.counter("clients_evicted", "Clients that were disconnected for the memory that they held.", float64(stats.EvictedClients+stats.OutputLimitDisconnections))
	s.unavailableReplies(stats, "OOM", "TRYAGAIN", "UNKNOWN", "LOADING", "MASTERDOWN")
	for _, c := range stats.ByCommand {
		if c.Calls == 0 {
			continue
		}
		s.counter("commands", "Calls.", float64(c.Calls), "command", c.Name)
		s.counter("command_failures", "Calls that got an error.", float64(c.Failed), "command", c.Name)
		s.counter("command_seconds", "Time spent running calls.", c.Spent.Seconds(), "command", c.Name)
	}
}

// unavailableReplies shows only the given codes, because scripts can make up codes that hold users' data. It shows
// them from zero, because Prometheus sees no increase in the first sample of a series.
func (s scrape) unavailableReplies(stats server.Stats, codes ...string) {
	for _, code := range codes {
		s.counter("unavailable_replies", "Errors that say that the server could not serve a valid command.", float64(stats.ErrorsByCode[code]), "code", code)
	}
}

func (s scrape) denials(log *acl.Log) {
	for _, reason := range []acl.Reason{acl.DeniedAuth, acl.DeniedCommand, acl.DeniedKey, acl.DeniedChannel} {
		s.counter("acl_denials", "Refused sign-ins and calls.", float64(log.Count(reason)), "reason", reason.String())
	}
}

func (s scrape) limits(settings *config.Values) {
	s.gauge("memory_limit_bytes", "The setting maxmemory; 0 if there is none.", float64(settings.MaxMemoryBytes))
	s.gauge("disk_min_free_bytes", "The setting min-free-disk.", float64(settings.MinFreeDiskBytes))
	s.gauge("clients_limit", "The setting maxclients.", float64(settings.MaxClients))
}

func (s scrape) storage(status raftfsm.Status) {
	s.gauge("loading", "Whether the node has yet to serve.", oneIf(status.Loading))
	s.counter("snapshots", "Snapshots saved.", float64(status.Saves))
	s.gauge("snapshot_in_progress", "Whether a snapshot is being saved.", oneIf(status.Saving))
	s.gauge("snapshot_failing", "Whether the last snapshot failed.", oneIf(status.LastSaveError != nil))
	s.gauge("snapshot_timestamp_seconds", "When the last snapshot was saved.", float64(status.LastSave.Unix()))
	s.gauge("snapshot_bytes", "Size of the last snapshot.", float64(status.SnapshotBytes))
	s.counter("snapshot_checks", "Reads of the stored snapshot that reached its end or met damage.", float64(status.SnapshotChecks))
	s.counter("snapshots_damaged", "Stored snapshots that were found damaged or missing.", float64(status.DamagedSnapshots))
	s.gauge("snapshot_damaged", "Whether the stored snapshot is damaged or missing, and has yet to be replaced.", oneIf(status.SnapshotDamaged))
	s.gauge("snapshot_check_timestamp_seconds", "When a stored snapshot was last read whole and found intact; 0 if none was.", float64(max(0, status.LastGoodCheck.Unix())))
	s.gauge("log_bytes", "Log written since the last snapshot.", float64(status.LogBytes))
	s.gauge("disk_free_bytes", "Space left for the data folder.", float64(status.FreeDiskBytes))
}

func (s scrape) clocks(status raftfsm.ClockStatus) {
	s.gauge("system_clock_ahead_seconds", "How far the system's clock is ahead of the time used in its place; 0 while it is followed.", status.SystemAhead.Seconds())
	s.gauge("log_time_ahead_seconds", "How far the log time is ahead of the clock, which stops expiry; normally 0.", status.LogAhead.Seconds())
}

func (s scrape) raft(status raftfsm.ClusterStatus, applied int) {
	s.gauge("feature_level", "The feature level of the data.", float64(status.Level))
	s.gauge("raft_is_leader", "Whether this node leads.", oneIf(status.IsLeader()))
	s.gauge("raft_has_leader", "Whether this node knows a leader.", oneIf(status.Leader.ID != ""))
	s.gauge("raft_term", "The current term.", float64(status.Term))
	s.gauge("raft_last_index", "The last entry in this node's log.", float64(status.LastIndex))
	s.gauge("raft_commit_index", "The last entry that this node knows to be committed.", float64(status.CommitIndex))
	s.gauge("raft_applied_entries", "Entries of writes that this node has applied; equal on nodes that are level.", float64(applied))
	for _, m := range status.Members {
		if status.IsLeader() {
			s.gauge("raft_member_up", "Whether a member answers the leader.", oneIf(m.IsUp()), "node", m.Name)
		}
		if status.KnowsLagOf(m) {
			s.gauge("raft_member_lag_entries", "Entries of the leader's log that a member lacks; absent while that is unknown.", float64(status.LagOf(m)), "node", m.Name)
		}
	}
}
