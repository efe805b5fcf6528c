// Package logging writes the server's log, and keeps a log that nobody reads from stopping the server.
package logging

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
)

// Log is a logger that queues its lines, so that a blocked destination does not block the caller.
type Log struct {
	*slog.Logger
	queue  *queue
	isJSON bool
}

// New returns a Log that writes JSON if format is "json", and text otherwise. An unknown level means info.
func New(destination io.Writer, level, format string) *Log {
	var least slog.Level
	_ = least.UnmarshalText([]byte(level))
	l := &Log{queue: &queue{destination: destination}, isJSON: strings.EqualFold(format, "json")}
	options := &slog.HandlerOptions{Level: least}
	if l.isJSON {
		l.Logger = slog.New(slog.NewJSONHandler(l.queue, options))
	} else {
		l.Logger = slog.New(slog.NewTextHandler(l.queue, options))
	}
	l.queue.reportLoss = func(lines int) { l.Warn("log lines were dropped because nothing read them", "lines", lines) }
	return l
}

// Failure writes the one line that says why the process ends, and flushes the log.
func (l *Log) Failure(err error) {
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	if l.isJSON {
		l.Error(message)
	} else {
		_, _ = fmt.Fprintln(l.queue, "rankd:", message) // The queue never fails.
	}
	l.Flush()
}

// Flush waits briefly for the lines that are queued.
func (l *Log) Flush() { l.queue.flush() }
