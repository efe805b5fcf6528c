package server

import (
	"io"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/config"
)

// session is the state that a client's commands set up, and that lasts from one command to the next.
type session struct {
	settings *config.Values // as they were when the round began
	charge   budget.Charge

	library, libraryVersion string
	isInExec                bool   // the server's own commands of a transaction are running
	publishedIn             string // the group through which the client has last published

	// RESET clears the fields below.
	login
	name          string
	multi         *transaction // is nil outside MULTI
	watchedBytes  int
	subscriptions subscriptions
	tracker       tracker
	isMonitor     bool
	snapshot      io.ReadCloser // is nil unless the client is reading a snapshot
	snapshotIndex uint64
}

func (s *session) hasBudget() bool { return s.settings.MaxMemoryBytes > 0 }

func (s *session) sizeBytes() int {
	sizeBytes := len(s.name) + len(s.library) + len(s.libraryVersion) +
		s.watchedBytes + s.subscriptions.memoryBytes() + s.tracker.prefixBytes
	if s.multi != nil {
		sizeBytes += s.multi.sizeBytes
	}
	if s.snapshot != nil {
		sizeBytes += snapshotBytes
	}
	return sizeBytes
}

// reserve reports whether the session may grow by extraBytes. The reservation lasts until updateCharge.
func (s *session) reserve(extraBytes int) bool {
	return s.charge.Require(s.sizeBytes()+extraBytes) == nil
}

func (s *session) updateCharge() { s.charge.Set(s.sizeBytes()) }

// reset leaves the login, the subscriptions and the watches to its callers.
func (s *session) reset() {
	s.tracker.stop()
	s.closeSnapshot()
	s.name, s.multi = "", nil
}

func (s *session) closeSnapshot() {
	if s.snapshot != nil {
		// Closing a snapshot that has been deleted frees its disk space, which takes long. The
		// file was only read, so an error loses nothing.
		go func(snapshot io.Closer) { _ = snapshot.Close() }(s.snapshot)
		s.snapshot = nil
	}
}
