package server

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine"
	"rankd/raftfsm"
)

// report is the text of one INFO reply.
type report struct {
	strings.Builder
	*Server
	status raftfsm.Status
	values *config.Values
	data   func() engine.Stats // waits for the engine, so only some sections call it
}

type infoSection struct {
	title string
	write func(*report)
}

var infoSections = []infoSection{
	{"Server", (*report).writeServer},
	{"Clients", (*report).writeClients},
	{"Memory", (*report).writeMemory},
	{"Persistence", (*report).writePersistence},
	{"Stats", (*report).writeStats},
	{"Replication", (*report).writeReplication},
	{"CPU", (*report).writeCPU},
	{"Commandstats", (*report).writeCommandStats},
	{"Errorstats", (*report).writeErrorStats},
	{"Cluster", (*report).writeCluster},
	{"Keyspace", (*report).writeKeyspace},
}

func (s infoSection) isNamedBy(arg []byte) bool {
	return is(arg, strings.ToLower(s.title)) || is(arg, "all") || is(arg, "everything") ||
		is(arg, "default") && s.title != "Commandstats"
}

func info(c *client, args [][]byte) error {
	names := args[1:]
	if len(names) == 0 {
		names = [][]byte{[]byte("default")}
	}
	r := report{Server: c.server, status: c.server.node.Status(), values: c.settings}
	r.data = sync.OnceValue(func() (stats engine.Stats) {
		if !r.status.Loading {
			stats = r.node.Engine().Stats()
		}
		return stats
	})
	c.show()
	for _, section := range infoSections {
		if slices.ContainsFunc(names, section.isNamedBy) {
			if r.Len() > 0 {
				r.WriteString("\r\n")
			}
			r.WriteString("# " + section.title + "\r\n")
			section.write(&r)
		}
	}
	c.out.Verbatim(r.String())
	return nil
}

func (r *report) text(name, value string) { r.WriteString(name + ":" + value + "\r\n") }

func (r *report) number(name string, value int) { r.text(name, strconv.Itoa(value)) }

func (r *report) size(name string, sizeBytes int) {
	r.number(name, sizeBytes)
	r.text(name+"_human", memory.Format(sizeBytes))
}

func (r *report) writeServer() {
	uptime := time.Since(r.stats.started)
	r.text("redis_version", redisVersion)
	r.text("rankd_version", r.Version)
	r.text("redis_mode", "standalone")
	r.text("os", runtime.GOOS+" "+runtime.GOARCH)
	r.number("arch_bits", strconv.IntSize)
	r.number("process_id", os.Getpid())
	r.text("run_id", r.stats.runID)
	r.number("tcp_port", cmp.Or(r.values.Port, r.values.TLSPort))
	r.number("server_time_usec", int(time.Now().UnixMicro()))
	r.number("uptime_in_seconds", int(uptime.Seconds()))
	r.number("uptime_in_days", int(uptime.Hours()/24))
}

func (r *report) counter(name string, value *atomic.Int64) { r.number(name, int(value.Load())) }

func (r *report) writeClients() {
	clients, subscribers, watchers := r.connected(), 0, 0
	for _, c := range clients {
		p := c.shownProfile()
		subscribers += count(p.isSubscriber())
		watchers += count(p.watched > 0)
	}
	trackers, _, _ := r.tracking.Stats()
	r.number("connected_clients", len(clients))
	r.number("maxclients", r.values.MaxClients)
	r.number("blocked_clients", r.blocking.Blocked())
	r.number("tracking_clients", trackers)
	r.number("pubsub_clients", subscribers)
	r.number("watching_clients", watchers)
}

func (r *report) writeMemory() {
	used, resident := r.usedBytes(), memory.Resident()
	r.size("used_memory", used)
	r.size("used_memory_rss", resident)
	r.size("used_memory_peak", int(r.stats.peakBytes.Load()))
	r.number("used_memory_startup", r.stats.startupBytes)
	r.number("used_memory_dataset", used-r.stats.startupBytes)
	r.number("used_memory_go_heap", memory.Heap())
	r.number("used_memory_mapped", engine.MappedBytes())
	r.number("number_of_cached_scripts", r.node.Engine().CountScripts())
	r.size("maxmemory", r.values.MaxMemoryBytes)
	r.text("maxmemory_policy", "noeviction")
	r.number("mem_clients_normal", r.pool.UsedBytes()+r.tracking.SizeBytes())
	r.number("mem_clients_limit", count(r.values.MaxMemoryBytes > 0)*r.budgetBytes())
	r.number("mem_fragmentation_bytes", memory.Fragmented())
	r.text("mem_fragmentation_ratio", fmt.Sprintf("%.2f", float64(resident)/float64(used)))
}

func (r *report) writePersistence() {
	outcome := "ok"
	if r.status.LastSaveError != nil {
		outcome = "err"
	}
	r.number("loading", count(r.status.Loading))
	r.number("rdb_bgsave_in_progress", count(r.status.Saving))
	r.number("rdb_last_save_time", int(r.status.LastSave.Unix()))
	r.text("rdb_last_bgsave_status", outcome)
	r.number("rdb_saves", r.status.Saves)
	r.number("aof_enabled", 1)
	r.number("aof_rewrite_in_progress", 0)
	r.number("snapshot_bytes", r.status.SnapshotBytes)
	r.number("log_bytes", r.status.LogBytes)
	r.number("free_disk_bytes", r.status.FreeDiskBytes)
}

func (r *report) writeStats() {
	_, trackedKeys, trackedItems := r.tracking.Stats()
	r.counter("total_connections_received", &r.stats.connections)
	r.counter("total_commands_processed", &r.stats.commands)
	r.counter("instantaneous_ops_per_sec", &r.stats.commandsPerSecond)
	r.counter("total_net_input_bytes", &r.stats.inputBytes)
	r.counter("total_net_output_bytes", &r.stats.outputBytes)
	r.counter("rejected_connections", &r.stats.rejectedConnections)
	r.number("expired_keys", r.data().ExpiredKeys)
	r.number("evicted_keys", 0)
	r.counter("evicted_clients", &r.stats.evictedClients)
	r.number("keyspace_hits", r.data().Hits)
	r.number("keyspace_misses", r.data().Misses)
	r.number("pubsub_channels", r.broker.Count(pubsub.Channel))
	r.number("pubsub_patterns", r.broker.Count(pubsub.Pattern))
	r.number("tracking_total_keys", trackedKeys)
	r.number("tracking_total_items", trackedItems)
	r.counter("total_error_replies", &r.stats.errorReplies)
	r.counter("client_output_buffer_limit_disconnections", &r.stats.outputLimitDisconnections)
}

func (r *report) writeCPU() {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	r.text("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
	r.text("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
}

func (r *report) writeCluster() { r.number("cluster_enabled", 0) }

func (r *report) writeCommandStats() {
	for _, name := range slices.Sorted(maps.Keys(r.commands.byName)) {
		s := &r.commands.byName[name].stats
		if calls, rejected := s.calls.Load(), s.rejected.Load(); calls+rejected > 0 {
			microseconds := s.nanoseconds.Load() / 1000
			r.text("cmdstat_"+name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
				calls, microseconds, float64(microseconds)/float64(max(calls, 1)), rejected, s.failed.Load()))
		}
	}
}

func (r *report) writeErrorStats() {
	r.stats.mu.Lock()
	defer r.stats.mu.Unlock()
	for _, code := range slices.Sorted(maps.Keys(r.stats.errors)) {
		r.text("errorstat_"+code, fmt.Sprint("count=", r.stats.errors[code]))
	}
}

func (r *report) writeKeyspace() {
	for db, stats := range r.data().Databases {
		if stats.Keys > 0 {
			meanTTL := max(0, stats.MeanDeadline-float64(time.Now().UnixMilli()))
			r.text(fmt.Sprint("db", db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%.0f", stats.Keys, stats.Expiring, meanTTL))
		}
	}
}
