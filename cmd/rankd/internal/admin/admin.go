// Package admin handles the commands that describe or manage a server and its cluster, such
// as INFO, CONFIG, COMMAND, SAVE, RAFT and SENTINEL. They keep no state for a client.
package admin

import (
	"crypto/rand"
	"encoding/hex"
	"sync/atomic"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/move"
	"rankd/raftfsm"
)

// Admin holds what the commands of one server share.
type Admin struct {
	options    Options
	runID      string
	lastLeader atomic.Pointer[raftfsm.Member] // is nil until a leader has been known
}

// Options connects the commands to the rest of the process.
type Options struct {
	// CheckSettings refuses settings that CONFIG SET must not put in force.
	CheckSettings func(*config.Values) error
	// Mover moves slots between groups.
	Mover *move.Mover
	// Shutdown is called when a client asks the server to stop.
	Shutdown func()
}

// New makes an Admin. The caller gives its Commands to a server, and then runs AnnounceFailovers.
func New(options Options) *Admin {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return &Admin{options: options, runID: hex.EncodeToString(id[:])}
}
