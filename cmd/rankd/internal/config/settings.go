// Package config declares the server's settings, once, for flags and for CONFIG.
// A setting that Redis also has keeps Redis's name.
package config

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"rankd/cmd/rankd/internal/memory"
	"rankd/engine"
)

// CommandBytes is the size of the largest command.
const CommandBytes = 128 << 20

// Values holds every setting. A Values that has been shared must not change, so Clone it first.
type Values struct {
	Port, TLSPort                      int
	HTTPAddress, Profiling             string
	HTTPTLS, HTTPAuthClients           string
	HoldLevel, TrustClock, Frozen      string
	LogLevel, LogFormat                string
	Bind, Dir                          string
	Password, ProtectedMode            string
	UnlockDefaultUser                  string
	TLSCertFile, TLSKeyFile, TLSCAFile string
	TLSAuthClients                     string

	MaxClients, OutputLimitBytes     int
	MaxMemoryBytes, MinFreeDiskBytes int
	ScriptMilliseconds, ScriptBytes  int
	SlowMicroseconds, SlowlogLen     int
	RangeMembers, TrackedKeys        int
	ACLLogMaxLen                     int
	KeyspaceEvents                   engine.KeyspaceEvents

	NodeID, RaftAddress, RaftAdvertised, Advertised string
	Peers, Join, Replica                            string
	RaftCertFile, RaftKeyFile, RaftCAFile           string
	RaftInsecure, SentinelName                      string
	ElectionMilliseconds, MaxLagMilliseconds        int

	Group, Meet, OrderedPipelines string
	ClusterPort                   int
	ClusterTLS, ClusterAdvertised string

	ignored map[string]string // the settings that have no effect
}

// Defaults returns the values that a server has unless told otherwise.
func Defaults() *Values {
	v := &Values{ignored: map[string]string{}}
	for _, s := range All() {
		if err := s.Set(v, s.Default); err != nil {
			panic(err)
		}
	}
	return v
}

// Clone makes a copy to change.
func (v *Values) Clone() *Values {
	clone := *v
	clone.ignored = maps.Clone(v.ignored)
	return &clone
}

// Setting is one name and how its value is read and written.
type Setting struct {
	Name, Default string
	Usage         string // empty for a setting that exists only for Redis's tools
	Mutable       bool
	field
}

const mutable, atStart = true, false

// All lists the settings.
func All() []Setting {
	return slices.Concat([]Setting{
		{"port", "6379", "the TCP `port` for clients, or 0 for TLS only", atStart,
			integer(0, math.MaxUint16, func(v *Values) *int { return &v.Port })},
		{"bind", "127.0.0.1", "the `addresses` to listen on, separated by spaces", atStart,
			text(func(v *Values) *string { return &v.Bind })},
		{"dir", "./rankd-data", "the `folder` for the log and snapshots", atStart,
			text(func(v *Values) *string { return &v.Dir })},
		{"http-addr", "", "the `host:port` for the console, metrics and health checks", atStart,
			text(func(v *Values) *string { return &v.HTTPAddress })},
		{"http-tls", "no", "serve HTTPS on --http-addr, with the certificate of --tls-cert-file", atStart,
			toggle(func(v *Values) *string { return &v.HTTPTLS })},
		{"http-auth-clients", "auto", "whether the console's data needs a client certificate under --http-tls: `auto|no`, where auto follows --tls-auth-clients", atStart,
			choice(func(v *Values) *string { return &v.HTTPAuthClients }, "auto", "no")},
		{"pprof", "no", "serve Go's profiles at /debug/pprof on --http-addr", atStart,
			toggle(func(v *Values) *string { return &v.Profiling })},
		{"log-level", "info", "the least `level` that is logged: debug, info, warn or error", atStart,
			choice(func(v *Values) *string { return &v.LogLevel }, "debug", "info", "warn", "error")},
		{"log-format", "text", "the form of the log's lines: `text|json`", atStart,
			choice(func(v *Values) *string { return &v.LogFormat }, "text", "json")},
		{"hold-level", "no", "keep the feature level, so that the previous version can still open the data", atStart,
			toggle(func(v *Values) *string { return &v.HoldLevel })},
		{"trust-clock", "no", "start even if the clock says that a single node last ran over 30 days ago", atStart,
			toggle(func(v *Values) *string { return &v.TrustClock })},
		{"frozen", "no", "serve the folder read-only as of its last write, with no expiry and no season resets", atStart,
			toggle(func(v *Values) *string { return &v.Frozen })},
		{"requirepass", "", "the `password` that clients must give", mutable,
			text(func(v *Values) *string { return &v.Password })},
		{"unlock-default-user", "no", "give the user default all rights on this node, with only --requirepass as its password", atStart,
			toggle(func(v *Values) *string { return &v.UnlockDefaultUser })},
		{"protected-mode", "yes", "whether listening beyond loopback needs a password: `yes|no`", atStart,
			choice(func(v *Values) *string { return &v.ProtectedMode }, "yes", "no")},
		{"tls-port", "0", "the `port` for TLS clients, or 0 for none", atStart,
			integer(0, math.MaxUint16, func(v *Values) *int { return &v.TLSPort })},
		{"tls-cert-file", "", "the `file` of the server's certificate chain, in PEM", atStart,
			text(func(v *Values) *string { return &v.TLSCertFile })},
		{"tls-key-file", "", "the `file` of the server's private key, in PEM", atStart,
			text(func(v *Values) *string { return &v.TLSKeyFile })},
		{"tls-ca-cert-file", "", "the `file` of the authorities that sign clients' certificates", atStart,
			text(func(v *Values) *string { return &v.TLSCAFile })},
		{"tls-auth-clients", "auto", "whether clients need a certificate: `yes|no|optional|auto`, which is yes given authorities", atStart,
			choice(func(v *Values) *string { return &v.TLSAuthClients }, "yes", "no", "optional", "auto")},
		{"maxclients", "10000", "the `number` of clients past which more are refused", mutable,
			integer(1, math.MaxInt32, func(v *Values) *int { return &v.MaxClients })},
		{"client-output-limit", "512mb", "the largest `size` of one reply, and of a client's unread replies", mutable,
			size(1<<20, func(v *Values) *int { return &v.OutputLimitBytes })},
		{"max-range-members", "1000000", "the `number` of members past which a range is refused, or 0 for no limit", mutable,
			integer(0, math.MaxInt, func(v *Values) *int { return &v.RangeMembers })},
		{"maxmemory", "0", "the `size` of used_memory past which growing writes are refused, or a percentage of the cgroup's limit, or 0 for none", mutable,
			sizeOrPercentage(memory.CgroupLimit, func(v *Values) *int { return &v.MaxMemoryBytes })},
		{"min-free-disk", "128mb", "the `size` of free disk below which growing writes are refused", mutable,
			size(0, func(v *Values) *int { return &v.MinFreeDiskBytes })},
		{"lua-time-limit", "5000", "the `milliseconds` after which a script is stopped and undone", mutable,
			integer(1, math.MaxInt32, func(v *Values) *int { return &v.ScriptMilliseconds })},
		{"lua-memory-limit", "256mb", "the `size` of memory past which a script is stopped and undone", mutable,
			size(1<<20, func(v *Values) *int { return &v.ScriptBytes })},
		{"slowlog-log-slower-than", "10000", "the `microseconds` from which a command enters SLOWLOG, or -1 for never", mutable,
			integer(-1, math.MaxInt, func(v *Values) *int { return &v.SlowMicroseconds })},
		{"slowlog-max-len", "128", "the `number` of commands that SLOWLOG keeps", mutable,
			integer(0, math.MaxInt, func(v *Values) *int { return &v.SlowlogLen })},
		{"acllog-max-len", "128", "the `number` of refusals that ACL LOG keeps", mutable,
			integer(0, 10_000, func(v *Values) *int { return &v.ACLLogMaxLen })},
		{"tracking-table-max-keys", "1000000", "the `number` of keys tracked for all clients, past which some are invalidated", mutable,
			integer(1, math.MaxInt, func(v *Values) *int { return &v.TrackedKeys })},
		{"notify-keyspace-events", "", "the `letters` of the keyspace notifications that this node sends, as in Redis", mutable,
			keyspaceEvents(func(v *Values) *engine.KeyspaceEvents { return &v.KeyspaceEvents })},
	}, forClusters(), forSharding(), forRedisTools())
}

func forClusters() []Setting {
	return []Setting{
		{"node-id", "n1", "the node's `name` in its cluster", atStart,
			text(func(v *Values) *string { return &v.NodeID })},
		{"raft-addr", "", "the `host:port` to listen on for other nodes", atStart,
			text(func(v *Values) *string { return &v.RaftAddress })},
		{"peers", "", "the nodes that form a new cluster, this one included: `id=host:port,...`", atStart,
			text(func(v *Values) *string { return &v.Peers })},
		{"join", "", "the Raft `address` of any node of a cluster to join", atStart,
			text(func(v *Values) *string { return &v.Join })},
		{"replica", "no", "hold the data and never vote", atStart,
			toggle(func(v *Values) *string { return &v.Replica })},
		{"raft-advertise", "", "the `host:port` at which other nodes reach this one, if not that in --peers or --raft-addr", atStart,
			text(func(v *Values) *string { return &v.RaftAdvertised })},
		{"advertise", "", "the `host:port` that ROLE and SENTINEL give clients for this node", atStart,
			text(func(v *Values) *string { return &v.Advertised })},
		{"raft-cert-file", "", "the `file` of the node's certificate for other nodes, in PEM", atStart,
			text(func(v *Values) *string { return &v.RaftCertFile })},
		{"raft-key-file", "", "the `file` of that certificate's private key, in PEM", atStart,
			text(func(v *Values) *string { return &v.RaftKeyFile })},
		{"raft-ca-cert-file", "", "the `file` of the authority that signs the nodes' certificates", atStart,
			text(func(v *Values) *string { return &v.RaftCAFile })},
		{"raft-insecure", "no", "allow a Raft address beyond loopback without TLS", atStart,
			toggle(func(v *Values) *string { return &v.RaftInsecure })},
		{"election-timeout", "350", "the `milliseconds` of silence after which a leader is replaced", atStart,
			integer(50, 60_000, func(v *Values) *int { return &v.ElectionMilliseconds })},
		{"replica-max-lag", "5000", "the `milliseconds` by which a read after READONLY may lag", mutable,
			integer(1, math.MaxInt32, func(v *Values) *int { return &v.MaxLagMilliseconds })},
		{"sentinel-name", "mymaster", "the master's `name` for Sentinel clients", atStart,
			text(func(v *Values) *string { return &v.SentinelName })},
	}
}

func forSharding() []Setting {
	return []Setting{
		{"group", "", "the `name` of this node's group, in an installation of several groups", atStart,
			text(func(v *Values) *string { return &v.Group })},
		{"meet", "", "the Raft `address` of any node of the installation that a new group joins", atStart,
			text(func(v *Values) *string { return &v.Meet })},
		{"cluster-port", "0", "the `port` for Redis Cluster clients, or 0 for none", atStart,
			integer(0, math.MaxUint16, func(v *Values) *int { return &v.ClusterPort })},
		{"cluster-tls", "no", "speak TLS on --cluster-port, with the settings of --tls-port", atStart,
			toggle(func(v *Values) *string { return &v.ClusterTLS })},
		{"cluster-advertise", "", "the `host:port` at which clients reach --cluster-port, if not the host of --advertise", atStart,
			text(func(v *Values) *string { return &v.ClusterAdvertised })},
		{"ordered-pipelines", "no", "whether the commands of a pipeline take effect in order even across groups, which is slower: `yes|no`", mutable,
			choice(func(v *Values) *string { return &v.OrderedPipelines }, "yes", "no")},
	}
}

func forRedisTools() (settings []Setting) {
	for name, value := range map[string]string{
		"appendonly": "yes", "appendfsync": "always", "save": "", "maxmemory-policy": "noeviction", "acl-pubsub-default": "resetchannels",
		"timeout": "0", "cluster-enabled": "no",
		"databases": strconv.Itoa(engine.Databases), "proto-max-bulk-len": strconv.Itoa(CommandBytes),
	} {
		settings = append(settings, Setting{Name: name, Default: value, Mutable: name != "databases", field: constant(value)})
	}
	// Test harnesses set these. In Redis "ziplist" is an older name for "listpack".
	for name, value := range map[string]string{
		"zset-max-listpack-entries": "128", "zset-max-listpack-value": "64",
		"hash-max-listpack-entries": "512", "hash-max-listpack-value": "64", "list-max-listpack-size": "-2",
		"set-max-listpack-entries": "128", "set-max-listpack-value": "64", "set-max-intset-entries": "512",
	} {
		settings = append(settings, Setting{Name: name, Default: value, Mutable: true, field: storedInteger(name)})
		if !strings.HasPrefix(name, "set-") {
			settings = append(settings, Setting{Name: strings.Replace(name, "listpack", "ziplist", 1), Default: value, Mutable: true, field: storedInteger(name)})
		}
	}
	return settings
}
