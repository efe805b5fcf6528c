package engine

import (
	"context"
	"strconv"
	"time"
)

// Host is the server around an engine. Nothing that it answers reaches the data,
// except through a script. Its methods may be called with the engine locked.
type Host interface {
	// KeyChanged and Flushed come as an entry applies. by is nil on replay.
	// Flushed also follows a restore.
	KeyChanged(db int, name []byte, by Caller)
	Flushed()
	// Publish delivers a message, and Audience says how many it would reach.
	Publish(channel, message []byte) (receivers int)
	Audience(channel []byte) int
	// StartScript gives a script its limits. done must be called after it.
	StartScript() (ctx context.Context, budgetBytes int, done func())
	// Runs reports whether the host has a command of its own by this name.
	Runs(name []byte) bool
	Now() time.Time
}

// SetHost must come before the engine serves clients. Until then changes and
// messages go unheard, which is right for recovery.
func (e *Engine) SetHost(host Host) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if host != nil {
		e.host = host
	}
}

type noHost struct{}

func (noHost) KeyChanged(int, []byte, Caller) {}
func (noHost) Flushed()                       {}
func (noHost) Publish(_, _ []byte) int        { return 0 }
func (noHost) Audience([]byte) int            { return 0 }
func (noHost) Runs([]byte) bool               { return false }
func (noHost) Now() time.Time                 { return time.UnixMilli(0) }

func (noHost) StartScript() (context.Context, int, func()) {
	return context.Background(), maxTrialBytes, func() {}
}

// KeyChanged implements keyspace.Listener.
func (x *execution) KeyChanged(db int, name []byte) {
	var by Caller
	if x.request != nil {
		by = x.request.Caller
	}
	x.engine.host.KeyChanged(db, name, by)
}

// Flushed implements keyspace.Listener.
func (x *execution) Flushed() { x.engine.host.Flushed() }

func publish(x *execution, args [][]byte) error {
	if x.rehearsal != nil {
		x.out.Int(x.engine.host.Audience(args[1]))
	} else {
		x.out.Int(x.engine.host.Publish(args[1], args[2]))
	}
	return nil
}

func tellTime(x *execution, _ [][]byte) error {
	now := x.engine.host.Now()
	x.out.Array(2)
	x.out.Text(strconv.FormatInt(now.Unix(), 10))
	x.out.Text(strconv.Itoa(now.Nanosecond() / 1000))
	return nil
}
