// Package ratelog keeps a failure that repeats from flooding the log.
package ratelog

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// interval is the least time between two lines with the same message and peer.
	interval = time.Minute
	// A node that stops or starts causes a few failures of each kind on the other nodes.
	toleratedFailures = 9
	maxSubjects       = 1024
)

type subject struct{ message, peer string }

type window struct {
	start      time.Time
	logged     bool
	failures   int // counted since start
	suppressed int // counted since the last line
}

// Logger logs each message once a minute for each peer, and its repeats at debug level.
// It is safe for concurrent use.
type Logger struct {
	logger *slog.Logger

	mu      sync.Mutex
	windows map[subject]window
}

// New returns a Logger that writes to logger.
func New(logger *slog.Logger) *Logger {
	return &Logger{logger: logger, windows: map[subject]window{}}
}

// Debug logs without a limit.
func (l *Logger) Debug(message string, args ...any) { l.logger.Debug(message, args...) }

// Log reports a failure at once. The peer may be empty.
func (l *Logger) Log(level slog.Level, message, peer string, args ...any) {
	l.log(level, subject{message, peer}, 0, args)
}

// WarnIfFrequent reports a failure that means nothing unless it keeps happening.
func (l *Logger) WarnIfFrequent(message, peer string, args ...any) {
	l.log(slog.LevelWarn, subject{message, peer}, toleratedFailures, args)
}

func (l *Logger) log(level slog.Level, s subject, tolerated int, args []any) {
	logger := l.logger
	if s.peer != "" {
		logger = logger.With("node", s.peer)
	}
	suppressed, due := l.count(s, tolerated)
	if !due {
		level = slog.LevelDebug
	} else if suppressed > 0 {
		logger = logger.With("repeats", suppressed)
	}
	logger.Log(context.Background(), level, s.message, args...)
}

// count reports whether a line is due, and how many lines were held back before it.
func (l *Logger) count(s subject, tolerated int) (suppressed int, due bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if _, known := l.windows[s]; !known && len(l.windows) >= maxSubjects {
		maps.DeleteFunc(l.windows, func(_ subject, w window) bool { return now.Sub(w.start) >= interval })
		if len(l.windows) >= maxSubjects {
			s.peer = "" // Further peers share one window for each message. The messages are a fixed set, so the map stays bounded.
		}
	}
	w := l.windows[s]
	if now.Sub(w.start) >= interval {
		w = window{start: now, suppressed: w.suppressed}
	}
	w.failures++
	if w.logged || w.failures <= tolerated {
		w.suppressed++
		l.windows[s] = w
		return 0, false
	}
	l.windows[s] = window{start: now, logged: true}
	return w.suppressed, true
}
