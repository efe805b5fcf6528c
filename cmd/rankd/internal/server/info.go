package server

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"rankd/cmd/rankd/internal/memory"
	"rankd/raftfsm"
)

// report is the text of one INFO reply.
type report struct {
	strings.Builder
	*Server
	status raftfsm.Status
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
	{"Cluster", (*report).writeCluster},
	{"Keyspace", (*report).writeKeyspace},
}

func (s infoSection) isNamedBy(arg []byte) bool {
	return is(arg, strings.ToLower(s.title)) || is(arg, "all") || is(arg, "everything") || is(arg, "default")
}

func info(c *client, args [][]byte) error {
	names := args[1:]
	if len(names) == 0 {
		names = [][]byte{[]byte("default")}
	}
	r := report{Server: c.server, status: c.server.node.Status()}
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
	r.text("rankd_version", r.options.Version)
	r.text("redis_mode", "standalone")
	r.text("os", runtime.GOOS+" "+runtime.GOARCH)
	r.number("arch_bits", strconv.IntSize)
	r.number("process_id", os.Getpid())
	r.text("run_id", r.stats.runID)
	r.number("tcp_port", r.options.Port)
	r.number("server_time_usec", int(time.Now().UnixMicro()))
	r.number("uptime_in_seconds", int(uptime.Seconds()))
	r.number("uptime_in_days", int(uptime.Hours()/24))
}

func (r *report) writeClients() {
	connected := 0
	r.eachClient(func(*client) { connected++ })
	r.number("connected_clients", connected)
	r.number("maxclients", r.options.MaxClients)
}

func (r *report) writeMemory() {
	r.size("used_memory", memory.Used())
	r.size("used_memory_rss", memory.Resident())
	r.size("maxmemory", 0)
	r.text("maxmemory_policy", "noeviction")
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
}

func (r *report) writeStats() {
	r.mu.Lock()
	r.number("total_connections_received", r.lastClientID)
	r.mu.Unlock()
	r.number("total_commands_processed", int(r.stats.commands.Load()))
	r.number("total_net_input_bytes", int(r.stats.inputBytes.Load()))
	r.number("total_net_output_bytes", int(r.stats.outputBytes.Load()))
	r.number("rejected_connections", int(r.stats.rejectedConnections.Load()))
	r.number("client_output_buffer_limit_disconnections", int(r.stats.outputLimitDisconnections.Load()))
}

func (r *report) writeReplication() {
	r.text("role", "master")
	r.number("connected_slaves", 0)
}

func (r *report) writeCPU() {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on bad arguments.
	r.text("used_cpu_sys", fmt.Sprintf("%.6f", time.Duration(usage.Stime.Nano()).Seconds()))
	r.text("used_cpu_user", fmt.Sprintf("%.6f", time.Duration(usage.Utime.Nano()).Seconds()))
}

func (r *report) writeCluster() { r.number("cluster_enabled", 0) }

func (r *report) writeKeyspace() {
	for db, stats := range r.node.Databases() {
		if stats.Keys > 0 {
			r.text(fmt.Sprint("db", db), fmt.Sprintf("keys=%d,expires=0,avg_ttl=0", stats.Keys))
		}
	}
}
