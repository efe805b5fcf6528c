package web

import (
	"cmp"
	"net/url"

	"rankd/cmd/rankd/internal/memory"
	"rankd/cmd/rankd/internal/metrics"
)

type statusView struct {
	Version   string    `json:"version"`
	Node      string    `json:"node"`
	User      string    `json:"user"`
	Readiness readiness `json:"readiness"`
	Figures   *figures  `json:"figures"` // nil unless the user may run INFO
	// These are set only with sharding. Forwards says that the node reads from other groups, even if it is not ready.
	Group    string `json:"group,omitempty"`
	Forwards bool   `json:"forwards,omitempty"`
}

type figures struct {
	Seconds       float64          `json:"seconds"` // since the start
	Clients       int              `json:"clients"`
	Commands      int              `json:"commands"`
	ResidentBytes int              `json:"residentBytes"`
	UsedBytes     int              `json:"usedBytes"`
	LimitBytes    int              `json:"limitBytes"` // 0 for none
	Latencies     []metrics.Bucket `json:"latencies"`
	Warnings      []string         `json:"warnings"`
}

// status waits for no script and no other node, because the page takes its silence for an outage.
func (s *site) status(url.Values) (statusView, error) {
	settings := s.server.Settings()
	view := statusView{Version: s.server.Version, Node: settings.NodeID, User: s.user.name, Readiness: s.readiness()}
	if s.sharding != nil {
		view.Group, view.Forwards = s.sharding.Self.Name, !s.node.Status().Loading
	}
	if s.user.may("info") {
		stats := s.server.Stats()
		view.Figures = &figures{
			Seconds: stats.Uptime.Seconds(), Clients: stats.Clients, Commands: stats.Commands,
			ResidentBytes: cmp.Or(memory.Resident(), stats.UsedBytes), UsedBytes: stats.UsedBytes, LimitBytes: settings.MaxMemoryBytes,
			Latencies: s.metrics.Latencies(), Warnings: s.warnings(stats.UsedBytes),
		}
	}
	return view, nil
}

// warnings lists the faults under which a node still answers reads.
func (s *site) warnings(usedBytes int) []string {
	warnings, settings, status := []string{}, s.server.Settings(), s.node.Status()
	if s.node.Frozen {
		warnings = append(warnings, "This server was started with --frozen, and accepts no writes.")
	}
	if settings.MaxMemoryBytes > 0 && usedBytes > settings.MaxMemoryBytes {
		warnings = append(warnings, "The data has reached the memory limit, so writes that add data are refused.")
	}
	if status.FreeDiskBytes < settings.MinFreeDiskBytes {
		warnings = append(warnings, "The disk is nearly full, so writes that add data are refused.")
	}
	if usage, isKnown := s.usage(); isKnown && !status.Loading && usage.Tokens >= usage.TokenCap {
		warnings = append(warnings, "The tokens have reached the cap of LB.TOKENS, so submits with a new ID are refused.")
	}
	if status.LastSaveError != nil {
		warnings = append(warnings, "The last snapshot failed. The server's messages say why.")
	}
	if !status.Loading {
		warnings = append(warnings, s.groupWarnings()...)
	}
	return warnings
}
