package raftfsm

import (
	"context"
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// raftLogger sends Raft's messages to logger. All but errors are routine, and
// go out at debug level.
func raftLogger(logger *slog.Logger) hclog.Logger {
	intercept := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	intercept.RegisterSink(slogSink{logger})
	return intercept
}

type slogSink struct{ logger *slog.Logger }

func (s slogSink) Accept(_ string, from hclog.Level, message string, args ...any) {
	level := slog.LevelDebug
	if from >= hclog.Error && message != "failed to take snapshot" { // The saver reports that.
		level = slog.LevelWarn
	}
	s.logger.Log(context.Background(), level, "raft: "+message, args...)
}
