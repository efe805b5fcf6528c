// Package engine runs Redis commands on data in memory.
//
// It is deterministic: it has no clock, socket or disk, and the same log
// entries always lead to the same data. A caller encodes requests as an entry,
// makes that durable, and only then applies it.
package engine

import (
	"math"
	"sync"
	"sync/atomic"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/scriptcache"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/feed"
	"rankd/skiplist/slab"
)

// Databases is the number of databases.
const Databases = keyspace.Databases

// Engine is safe for concurrent use. Close must be called to return its memory.
type Engine struct {
	// EntryStarted, unless nil, is called when an entry has the engine's lock, after
	// any wait for readers or for a snapshot. It must be set before the first entry.
	EntryStarted func()

	mu        sync.RWMutex
	host      Host
	shards    ShardHost    // is the host, or else noHost
	groups    GroupingHost // likewise
	guard     Guard
	notifier  notify.Notifier
	space     *keyspace.Keyspace
	restoring bool // space is empty while a snapshot loads, so reads must be refused
	assembly  assembly
	writer    *executor // belongs to whoever holds mu for writing
	// readers holds spare executors, so that a read allocates nothing.
	readers     sync.Pool
	scripts     scriptcache.Cache
	precomputed precomputedList
	feedWaits   feedWaits
	stepLock    sync.Locker // the shared lock, as views take it
	longCost    int         // the work from which a command is long; tests lower it

	hasRecovered   bool // SetHost has been called
	callHasChanged bool // a call of the running entry has changed some data

	// These fields can be read without waiting for a command.
	noOpEntries                                    atomic.Int64
	sizeBytes, nextDeadline, entries, hits, misses atomic.Int64
	level, time, nextReset                         atomic.Int64
	users                                          atomic.Pointer[Users]
	lastStamp                                      atomic.Int64 // is no part of the data
	hasSpreadKeys, hasBans                         atomic.Bool
	hasBacklog, isRenaming                         atomic.Bool
	memory                                         memoryAccount
	slots                                          slotView
}

// New makes an empty engine.
func New() *Engine { return newEngine(board.DefaultLayout()) }

func newEngine(layout *board.Layout) *Engine {
	e := &Engine{host: noHost{}, shards: noHost{}, groups: noHost{}, guard: noGuard{}, longCost: command.DefaultLongCost}
	e.notifier.Publish = func(channel, message []byte) { e.host.Publish(channel, message) }
	e.writer = newExecutor(e)
	e.stepLock = yieldingLock{&e.mu}
	e.level.Store(FirstLevel)
	e.users.Store(new(Users))
	e.readers.New = func() any { return newExecutor(e) }
	e.adopt(keyspace.New(layout, value.Types()))
	return e
}

func (e *Engine) adopt(space *keyspace.Keyspace) {
	e.space = space
	space.Listener, space.Notifier = &hostListener{e}, &e.notifier
	e.publishStats()
}

// publishStats updates the fields that can be read without the lock.
func (e *Engine) publishStats() {
	e.space.UpdateSize()
	e.entries.Store(int64(e.space.Entries()))
	e.sizeBytes.Store(int64(e.space.SizeBytes()))
	deadline, reset := e.space.NextTimes()
	// A key expires after its deadline, but a season ends at its boundary.
	deadline = min(deadline, float64(reset-1), leaderboard.NextTokenCleanup(e.space))
	_, scrubbing := feed.Backlog(e.space)
	if scrubbing != 0 { // The feed needs further entries to clear an erased member.
		deadline = 0
	}
	e.nextDeadline.Store(int64(min(deadline, math.MaxInt64/2)))
	e.publishKeptBytes()
	e.time.Store(int64(e.space.Time()))
	e.nextReset.Store(int64(reset))
	e.isRenaming.Store(leaderboard.IsRenamingArchives(e.space))
	e.hasSpreadKeys.Store(e.space.HasSpreadKeys())
	e.hasBans.Store(e.space.Slots != nil && leaderboard.Bans(e.space, 0).Len() > 0)
	e.hasBacklog.Store(e.space.HasBacklog() || scrubbing != 0)
}

// Close ends a running snapshot and drops all data.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.space.Close()
	e.assembly = assembly{}
	e.adopt(keyspace.New(e.space.Layout(), e.space.Types()))
}

// Entries counts the log entries that the data reflects. It is the same on every node.
func (e *Engine) Entries() int { return int(e.entries.Load()) }

// Time is the log time, in Unix milliseconds: the latest that any entry has carried.
func (e *Engine) Time() int { return int(e.time.Load()) }

// SizeBytes is the memory that the data holds.
func (e *Engine) SizeBytes() int { return int(e.sizeBytes.Load()) }

// HasExpired reports whether an entry of this time would free keys.
func (e *Engine) HasExpired(now int) bool { return int(e.nextDeadline.Load()) < now }

// Stats describes the data.
type Stats struct {
	Databases                 [Databases]DatabaseStats
	ExpiredKeys, Hits, Misses int
}

// DatabaseStats describes one database.
type DatabaseStats struct {
	Keys, Expiring int
	MeanDeadline   float64 // an estimate, in Unix milliseconds
}

// Stats describes the data now.
func (e *Engine) Stats() Stats {
	e.mu.RLock()
	defer e.mu.RUnlock()
	stats := Stats{ExpiredKeys: e.space.ExpiredKeys(), Hits: int(e.hits.Load()), Misses: int(e.misses.Load())}
	for db := range stats.Databases {
		d := &stats.Databases[db]
		d.Keys = e.space.VisibleLen(db)
		d.Expiring, d.MeanDeadline = e.space.Deadlines(db)
	}
	return stats
}

// ResetStats sets the counters of Stats to zero.
func (e *Engine) ResetStats() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hits.Store(0)
	e.misses.Store(0)
	e.space.ResetExpiredKeys()
}

// MappedBytes is the memory that the engines of this process hold outside the Go heap.
func MappedBytes() int { return int(slab.MappedBytes()) }
