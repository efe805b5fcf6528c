package admin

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
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/raftfsm"
)

// report builds the text of one INFO reply.
type report struct {
	strings.Builder
	server.Context
	runID  string
	status raftfsm.Status

	// These are computed only if a section needs them, and at most once.
	stats    func() server.Stats
	sessions func() server.SessionStats
	data     func() engine.Stats // waits for the engine's lock
}

type infoSection struct {
	title     string
	write     func(*report)
	isDefault bool
}

var infoSections = []infoSection{
	{"Server", (*report).writeServer, true},
	{"Clients", (*report).writeClients, true},
	{"Memory", (*report).writeMemory, true},
	{"Persistence", (*report).writePersistence, true},
	{"Stats", (*report).writeStats, true},
	{"Replication", (*report).writeReplication, true},
	{"CPU", (*report).writeCPU, true},
	{"Commandstats", (*report).writeCommandStats, false},
	{"Errorstats", (*report).writeErrorStats, true},
	{"Cluster", (*report).writeCluster, true},
	{"Sharding", (*report).writeSharding, true},
	{"Keyspace", (*report).writeKeyspace, true},
}

func (s infoSection) isNamedBy(arg []byte) bool {
	return resp.Is(arg, strings.ToLower(s.title)) || resp.Is(arg, "all") || resp.Is(arg, "everything") ||
		resp.Is(arg, "default") && s.isDefault
}

func (a *Admin) info(ctx server.Context, args [][]byte) error {
	names := args[1:]
	if len(names) == 0 {
		names = [][]byte{[]byte("default")}
	}
	r := report{
		Context: ctx, runID: a.runID, status: ctx.Node.Status(),
		stats: sync.OnceValue(ctx.Server.Stats), sessions: sync.OnceValue(ctx.SessionStats),
	}
	r.data = sync.OnceValue(func() (stats engine.Stats) {
		if !r.status.Loading {
			stats = ctx.Node.Engine().Stats()
		}
		return stats
	})
	for _, section := range infoSections {
		if slices.ContainsFunc(names, section.isNamedBy) {
			if r.Len() > 0 {
				r.WriteString("\r\n")
			}
			r.WriteString("# " + section.title + "\r\n")
			section.write(&r)
		}
	}
	ctx.Out.Verbatim(r.String())
	return nil
}

func (r *report) text(name, value string) { r.WriteString(name + ":" + value + "\r\n") }

func (r *report) number(name string, value int) { r.text(name, strconv.Itoa(value)) }

func (r *report) size(name string, sizeBytes int) {
	r.number(name, sizeBytes)
	r.text(name+"_human", memory.Format(sizeBytes))
}

func (r *report) writeServer() {
	uptime := r.stats().Uptime
	r.text("redis_version", server.RedisVersion)
	r.text("rankd_version", r.Server.Version)
	r.text("redis_mode", r.Mode())
	r.text("os", runtime.GOOS+" "+runtime.GOARCH)
	r.number("arch_bits", strconv.IntSize)
	r.number("process_id", os.Getpid())
	r.text("run_id", r.runID)
	r.number("tcp_port", cmp.Or(reply.OneIf(r.OnClusterPort())*r.Settings.ClusterPort, r.Settings.Port, r.Settings.TLSPort))
	r.number("server_time_usec", int(time.Now().UnixMicro()))
	r.number("uptime_in_seconds", int(uptime.Seconds()))
	r.number("uptime_in_days", int(uptime.Hours()/24))
}

func (r *report) writeClients() {
	r.number("connected_clients", r.stats().Clients)
	r.number("maxclients", r.Settings.MaxClients)
	r.number("blocked_clients", r.stats().BlockedClients)
	r.number("tracking_clients", r.sessions().Trackers)
	r.number("pubsub_clients", r.sessions().Subscribers)
	r.number("watching_clients", r.sessions().Watchers)
}

func (r *report) writeMemory() {
	used, resident := r.stats().UsedBytes, memory.Resident()
	r.size("used_memory", used)
	r.size("used_memory_rss", resident)
	r.size("used_memory_peak", r.stats().PeakBytes)
	r.number("used_memory_startup", r.Server.StartupBytes)
	r.number("used_memory_dataset", used-r.Server.StartupBytes)
	r.number("used_memory_go_heap", memory.Heap())
	r.number("used_memory_mapped", engine.MappedBytes())
	r.number("number_of_cached_scripts", r.Node.Engine().CountScripts())
	r.size("maxmemory", r.Settings.MaxMemoryBytes)
	r.text("maxmemory_policy", "noeviction")
	r.number("mem_clients_normal", r.stats().ClientBytes)
	r.number("mem_clients_limit", reply.OneIf(r.Settings.MaxMemoryBytes > 0)*r.stats().ClientBudgetBytes)
	r.number("mem_fragmentation_bytes", memory.Fragmented())
	r.text("mem_fragmentation_ratio", fmt.Sprintf("%.2f", float64(resident)/float64(used)))
}

func (r *report) writePersistence() {
	outcome := "ok"
	if r.status.LastSaveError != nil {
		outcome = "err"
	}
	r.number("loading", reply.OneIf(r.status.Loading))
	r.number("frozen", reply.OneIf(r.Node.Frozen))
	if r.Node.Frozen && !r.status.Loading {
		r.number("frozen_at_ms", r.Node.Engine().Time())
	}
	r.number("rdb_bgsave_in_progress", reply.OneIf(r.status.Saving))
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
	r.number("total_connections_received", r.stats().Connections)
	r.number("total_commands_processed", r.stats().Commands)
	r.number("instantaneous_ops_per_sec", r.stats().CommandsPerSecond)
	r.number("total_net_input_bytes", r.stats().InputBytes)
	r.number("total_net_output_bytes", r.stats().OutputBytes)
	r.number("rejected_connections", r.stats().RejectedConnections)
	r.number("expired_keys", r.data().ExpiredKeys)
	r.number("evicted_keys", 0)
	r.number("evicted_clients", r.stats().EvictedClients)
	r.number("keyspace_hits", r.data().Hits)
	r.number("keyspace_misses", r.data().Misses)
	r.number("pubsub_channels", r.sessions().Channels)
	r.number("pubsub_patterns", r.sessions().Patterns)
	r.number("pubsubshard_channels", r.sessions().ShardChannels)
	r.number("tracking_total_keys", r.sessions().TrackedKeys)
	r.number("tracking_total_items", r.sessions().TrackedItems)
	r.number("total_error_replies", r.stats().ErrorReplies)
	r.number("client_output_buffer_limit_disconnections", r.stats().OutputLimitDisconnections)
	denials := r.Server.Users().Log()
	r.number("acl_access_denied_auth", denials.Count(acl.DeniedAuth))
	r.number("acl_access_denied_cmd", denials.Count(acl.DeniedCommand))
	r.number("acl_access_denied_key", denials.Count(acl.DeniedKey))
	r.number("acl_access_denied_channel", denials.Count(acl.DeniedChannel))
	r.writeSpreadCounts()
}

func (r *report) writeCPU() {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	r.text("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
	r.text("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
}

func (r *report) writeCluster() { r.number("cluster_enabled", reply.OneIf(r.OnClusterPort())) }

func (r *report) writeCommandStats() {
	for _, c := range r.stats().ByCommand {
		microseconds := c.Spent.Microseconds()
		r.text("cmdstat_"+c.Name, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			c.Calls, microseconds, float64(microseconds)/float64(max(c.Calls, 1)), c.Rejected, c.Failed))
	}
}

func (r *report) writeErrorStats() {
	counts := r.stats().ErrorsByCode
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		r.text("errorstat_"+code, fmt.Sprint("count=", counts[code]))
	}
}

func (r *report) writeKeyspace() {
	now := int(time.Now().UnixMilli())
	if r.Node.Frozen {
		now = r.Node.Engine().Time()
	}
	for db, stats := range r.data().Databases {
		if stats.Keys > 0 {
			meanTTL := max(0, stats.MeanDeadline-float64(now))
			r.text(fmt.Sprint("db", db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%.0f", stats.Keys, stats.Expiring, meanTTL))
		}
	}
}
