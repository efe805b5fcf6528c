package command

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"time"

	"rankd/engine/handover"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/schedule"
	"rankd/engine/resp"
)

// Context is what a handler works with. The engine reuses one for many calls.
type Context struct {
	Runtime Runtime
	Space   *keyspace.Keyspace
	Command *Definition // the command that is running
	DB      int         // the selected database
	Out     *resp.Writer

	// Slots is the group's slot table, or nil if sharding is off. A call that reads no data has it too.
	Slots *handover.Table

	// Now is the log time, in Unix milliseconds. For a read it is the clock, if that is later.
	Now int
	// LeaderTime is the time that the leader wrote into the entry. It can be behind the log time.
	LeaderTime int
	// Calendar holds the season boundaries that came with the entry. Only writes use it.
	Calendar *schedule.Calendar
	// Random is seeded by the entry, so that a replay draws the same numbers. Only writes use it.
	Random rand.PCG

	// Level is the feature level of the entry. Only writes use it.
	Level int
	// IsWriter says that the calls run inside an entry, where their keys are up to date and they cannot wait.
	IsWriter bool

	// LongCost is the work from which a command is long. See DefaultLongCost.
	LongCost int

	// LogIsBehind is set when a read meets a key that is overdue by the clock, or that has deferred
	// work. The read must then be repeated after the next log entry, which must make the keys in Behind catch up.
	LogIsBehind bool
	Behind      []KeyName
	// NothingReady is set when a blocking command finds nothing to take.
	NothingReady bool
	// Hits and Misses count the keys that reads have looked up.
	Hits, Misses int

	Prefetcher Prefetcher
	finder     keyspace.Finder
	seasons    leaderboard.Seasons
	scores     [PrefetchLen]float64 // saves most ZADDs an allocation
	stamps     []byte               // those of the running call on a part, or nil
	rowBuffers leaderboard.Buffers
	digits     [20]byte // saves INCR an allocation
}

// KeyName names a key of any database.
type KeyName struct {
	DB   int
	Name []byte
}

// StartEntry must be called after the keyspace has started an entry or a dry run.
func (ctx *Context) StartEntry(space *keyspace.Keyspace, calendar *schedule.Calendar, level, leaderTime int) {
	ctx.Space, ctx.Calendar, ctx.Level, ctx.IsWriter = space, calendar, level, true
	ctx.Now, ctx.LeaderTime = space.Time(), leaderTime
	ctx.Random.Seed(uint64(space.Time()), uint64(space.Entries()))
	ctx.seasons = leaderboard.Seasons{Space: space, Calendar: calendar, Level: level, Turned: ctx.seasons.Turned}
}

// Runtime does for a handler what needs more than the data.
type Runtime interface {
	// IsNested reports whether the call is part of a transaction or of a dry run.
	IsNested() bool
	// HasMemoryLimit reports whether ReserveScratch can fail.
	HasMemoryLimit() bool
	// ReserveScratch must be called before a read builds something large other than its
	// reply. The memory is given back when the call ends. A logged write must not call
	// it, because its outcome may not depend on a local limit. A write declares an estimator instead.
	ReserveScratch(sizeBytes int) error
	// MayUnlock reports whether the call may use Unlocked. Only a read outside a transaction or a script may.
	MayUnlock() bool
	// StepLock is the lock to give to a view.
	StepLock() sync.Locker
	// Unlocked runs work without the engine's lock. Afterwards the call must not touch the data.
	Unlocked(work func())
	// SendOutput may send the reply so far, during Unlocked. It takes the memory that the call's
	// view retains, and returns false if the client is gone. The call must not return an error afterwards.
	SendOutput(retainedBytes int) bool
	// TakePrecomputation returns the precomputation of the running call, or nil if there is none.
	TakePrecomputation(args [][]byte) *Precomputation
	// Definition returns the row of a command that exists.
	Definition(name string) *Definition
	// Watch adds keys of the selected database to the client's watches.
	Watch(names [][]byte) error
	// RunScript runs a script and writes its reply.
	RunScript(call ScriptCall) error
	// Publish sends a message, and returns the number of its receivers.
	Publish(channel, message []byte) (receivers int)
	// PublishToShard is Publish for a shard channel.
	PublishToShard(channel, message []byte) (receivers int)
	// UsersChanged must be called after the stored users have changed.
	UsersChanged()
	// WallClock returns the node's own time, which must not reach the data.
	WallClock() time.Time
}

// EndRun lets go of the output and of the last value that was looked up, which may be large and since deleted.
func (ctx *Context) EndRun() {
	ctx.finder.Forget()
	ctx.Out, ctx.Behind = nil, nil
	ctx.Hits, ctx.Misses = 0, 0
}

// Finder is for a lookup just before a call, whose own lookup of that key is then free.
func (ctx *Context) Finder() *keyspace.Finder { return &ctx.finder }

// Lookup finds a key in any database, and counts neither a hit nor a miss. The next lookup overwrites its result.
func (ctx *Context) Lookup(db int, name []byte) *keyspace.Key {
	key := ctx.finder.Find(ctx.Space, db, name)
	if deadline := key.Deadline(); deadline != 0 && deadline < ctx.Now {
		ctx.LogIsBehind = true
	}
	if !ctx.IsWriter && leaderboard.MayBeBehind(ctx.Space, db, ctx.Now) && leaderboard.IsBehind(key, ctx.Now) {
		ctx.LogIsBehind, ctx.Behind = true, append(ctx.Behind, KeyName{db, bytes.Clone(name)})
	}
	return key
}

// peek finds a key in the selected database. The next lookup overwrites its result.
func (ctx *Context) peek(name []byte) *keyspace.Key {
	key := ctx.Lookup(ctx.DB, name)
	switch {
	case ctx.Command.Flags&ReadOnly == 0:
	case key.Exists():
		ctx.Hits++
	default:
		ctx.Misses++
		if !ctx.LogIsBehind { // Otherwise the call runs again.
			notifyIfMissing(key)
		}
	}
	return key
}

// find is like peek, but returns a copy that later lookups leave alone.
func (ctx *Context) find(name []byte) keyspace.Key { return *ctx.peek(name) }

// findTarget finds a key that a write may replace, in any database. The engine makes only the keys of the
// selected database catch up.
func (ctx *Context) findTarget(db int, name []byte) keyspace.Key {
	if ctx.IsWriter && db != ctx.DB {
		ctx.Seasons().CatchUp(db, name, false)
	}
	return ctx.Space.Find(db, name)
}

// findKind finds a key that must be missing or of one kind.
func (ctx *Context) findKind(name []byte, kind keyspace.Kind) (keyspace.Key, error) {
	key := ctx.peek(name)
	return *key, checkKind(key, kind)
}

// needAllKeys must be called before a read whose answer depends on every key of the database.
func (ctx *Context) needAllKeys() {
	ctx.LogIsBehind = ctx.LogIsBehind || !ctx.IsWriter && ctx.Space.ChangesBy(ctx.DB, ctx.Now)
}

// replyNothingReady answers a blocking command that has found nothing to take. A client
// sees this reply only in a transaction or a script, where commands do not wait.
func (ctx *Context) replyNothingReady() {
	ctx.NothingReady = true
	ctx.Out.NullArray()
}

func checkKind(key *keyspace.Key, kind keyspace.Kind) error {
	if key.Exists() && key.Kind() != kind {
		return errWrongType
	}
	return nil
}

// withKind makes the handler of a command whose first argument is a key of one kind.
// It looks the key up, and passes on the arguments after the key.
func withKind(kind keyspace.Kind, run func(ctx *Context, key keyspace.Key, args [][]byte) error) Handler {
	return func(ctx *Context, args [][]byte) error {
		key, err := ctx.findKind(args[1], kind)
		if err != nil {
			return err
		}
		return run(ctx, key, args[2:])
	}
}
