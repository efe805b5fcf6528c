package raftfsm

import (
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// raftLogger sends Raft's messages to logger. Even its errors are routine, such as
// every heartbeat to a node that is down, so they go out at debug level.
func raftLogger(logger *slog.Logger) hclog.Logger {
	intercept := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	intercept.RegisterSink(slogSink{logger})
	return intercept
}

type slogSink struct{ logger *slog.Logger }

func (s slogSink) Accept(_ string, _ hclog.Level, message string, args ...any) {
	s.logger.Debug("raft: "+message, args...)
}
