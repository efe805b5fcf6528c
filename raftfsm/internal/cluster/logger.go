package cluster

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"rankd/raftfsm/internal/peer"
	"rankd/raftfsm/internal/ratelog"
)

// raftLogger logs Raft's failures under a rate limit, and its other messages at debug level.
func raftLogger(logger *slog.Logger) hclog.Logger {
	intercept := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	intercept.RegisterSink(slogSink{ratelog.New(logger)})
	return intercept
}

type slogSink struct{ logger *ratelog.Logger }

func (s slogSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	line := "raft: " + message
	switch {
	case level < hclog.Warn || isRoutine(message, args) || isReportedElsewhere(message):
		s.logger.Debug(line, args...)
	case isLostConnection(message):
		name, rest := takePeer(args)
		s.logger.WarnIfFrequent(line, name, rest...)
	case level == hclog.Warn:
		name, rest := takePeer(args)
		s.logger.Log(slog.LevelWarn, line, name, rest...)
	default:
		name, rest := takePeer(args)
		s.logger.Log(slog.LevelError, line, name, rest...)
	}
}

// isRoutine recognises the warnings and errors that a healthy cluster has too. They come
// from an election, from the search for the end of a follower's log, and from a shutdown.
func isRoutine(message string, args []any) bool {
	if err, failed := valueOf(args, "error").(error); failed {
		if errors.Is(err, raft.ErrTransportShutdown) || errors.Is(err, raft.ErrRaftShutdown) ||
			errors.Is(err, net.ErrClosed) || errors.Is(err, raft.ErrLogNotFound) {
			return true
		}
	}
	if message == "heartbeat timeout reached, starting election" {
		return valueOf(args, "last-leader-id") == raft.ServerID("") // The node has just started, and has lost no leader.
	}
	return slices.ContainsFunc([]string{
		"no known peers", "not part of stable configuration", "heartbeat timeout reached", "Election timeout reached",
		"rejecting vote request", "rejecting pre-vote request", "duplicate requestVote", "new leader elected",
		"peer has newer term", "appendEntries rejected", "installSnapshot rejected", "previous log term mis-match",
		"clearing log suffix", "skipping application of old log",
	}, func(prefix string) bool { return strings.HasPrefix(message, prefix) })
}

// isReportedElsewhere recognises the failures that the transport or the saver logs in more detail.
func isReportedElsewhere(message string) bool {
	switch message {
	case "failed to contact", "failed to heartbeat to", "failed to appendEntries to",
		"failed to install snapshot", "failed to send snapshot to", "failed to take snapshot":
		return true
	}
	return false
}

func isLostConnection(message string) bool {
	switch message {
	case "failed to make requestVote RPC", "failed to decode incoming command", "failed to flush response":
		return true
	}
	return false
}

func valueOf(args []any, key string) any {
	for i := 0; i+1 < len(args); i += 2 {
		if args[i] == key {
			return args[i+1]
		}
	}
	return nil
}

// takePeer returns the name of the member that a message is about, and the message's other arguments.
func takePeer(args []any) (name string, rest []any) {
	for pair := range slices.Chunk(args, 2) {
		switch value := pair[len(pair)-1].(type) {
		case raft.Server:
			name = peer.MemberAt(value.Address).Name
		case raft.ServerAddress:
			name = peer.MemberAt(value).Name
		case error: // The handler would print Pebble's errors with their stack traces.
			rest = append(rest, pair[0], value.Error())
		default:
			rest = append(rest, pair...)
		}
	}
	return name, rest
}
