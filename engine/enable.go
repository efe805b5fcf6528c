package engine

import (
	"bytes"

	"rankd/engine/handover"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/resp"
)

var (
	enableCommand        = control("sharding.enable", 3, command.Write|command.Fast, (*executor).enableSharding)
	renameListedCommand  = control("sharding.rename-listed", -2, command.Upkeep|command.Fast, (*executor).renameListed)
	renameOrphansCommand = control("sharding.rename-orphans", -2, command.Upkeep|command.Fast, (*executor).renameOrphans)
	endRenamingCommand   = control("sharding.renamed", 1, command.Upkeep|command.Fast, (*executor).endRenaming)
)

// archivesPerName is how many archives a call renames each time that it names a board. It is part of the log's format.
const archivesPerName = 256

// EnableShardingCall makes the call that turns the data into the first group of an installation, which owns every slot.
// It answers OK, and changes nothing if sharding is on already. It needs feature level 2, and must be the only call
// of its request. RenameArchives then gives the archives names in the slots of their boards.
func EnableShardingCall(installation, name string) Call {
	return enableCommand.call([]byte(installation), []byte(name))
}

// IsRenamingArchives reports whether some archives may still have their names from before sharding. It never waits.
func (e *Engine) IsRenamingArchives() bool { return e.isRenaming.Load() }

func (x *executor) enableSharding(args [][]byte) error {
	space := x.ctx.Space
	if space.Slots != nil {
		x.ctx.Out.OK()
		return nil
	}
	for db := 1; db < Databases; db++ {
		if n := space.Len(db); n > 0 {
			return command.Errorf("ERR sharding has only database 0, and database %d is not empty (DBSIZE is %d); move or delete its keys first", db, n)
		}
	}
	for name := range space.Stored(0) {
		if part.IsKey(name) {
			return command.Errorf("ERR sharding reserves names such as %.100q for the parts of spread boards; rename or delete that key first", name)
		}
	}
	hasKeys := space.Len(0) > 0
	x.engine.isRenaming.Store(hasKeys) // Whoever sees the table must not take the renaming for done.
	if err := x.startGroup(string(args[1]), string(args[2]), true); err != nil {
		return err
	}
	leaderboard.SetRenamingArchives(space, hasKeys)
	x.ctx.Out.OK()
	return nil
}

func (x *executor) renameListed(args [][]byte) error {
	for _, name := range args[1:] {
		leaderboard.RenameArchives(new(x.ctx.Space.Find(0, name)), archivesPerName)
		feed.EndCall(x.ctx.Space)
	}
	return nil
}

func (x *executor) renameOrphans(args [][]byte) error {
	for _, name := range args[1:] {
		leaderboard.RenameOrphan(new(x.ctx.Space.Find(0, name)))
		feed.EndCall(x.ctx.Space)
	}
	return nil
}

func (x *executor) endRenaming([][]byte) error {
	leaderboard.SetRenamingArchives(x.ctx.Space, false)
	return nil
}

// RenameArchives finishes what the call of EnableShardingCall has begun, in short steps. It uses log as Sweep does.
// Only the leader need call it. It can start again at any time.
func (e *Engine) RenameArchives(log func(Request) (applied bool)) {
	if !e.IsRenamingArchives() {
		return
	}
	e.mu.RLock()
	r := renamer{engine: e, space: e.space, table: e.space.Slots, log: log}
	e.mu.RUnlock()
	if r.table == nil { // A snapshot is loading.
		return
	}
	countOrphan := func(key *keyspace.Key) int {
		if leaderboard.IsMisplacedOrphan(key) {
			return 1
		}
		return 0
	}
	// A paused group sees none of its keys, so the search counts only if the group has not been paused during it.
	if !r.table.Paused && r.pass(renameListedCommand, leaderboard.CountMisplaced) && r.pass(renameOrphansCommand, countOrphan) && e.Slots() == r.table {
		r.logCall(endRenamingCommand.call())
	}
}

// renamer searches the keys under the shared lock. The log names those that it finds, so nothing depends on their order here.
type renamer struct {
	engine *Engine
	space  *keyspace.Keyspace
	table  *handover.Table
	log    func(Request) bool
}

// renaming is some of the work on one key.
type renaming struct {
	name     []byte
	archives int
}

// pass logs a command for each sorted set for which count finds archives to rename.
func (r *renamer) pass(c *Command, count func(*keyspace.Key) int) (ok bool) {
	var found []renaming
	var names [][]byte
	archives := 0
	for cursor, isDone := uint64(0), false; !isDone; {
		cursor, found, ok = r.step(cursor, found[:0], count)
		if !ok {
			return false
		}
		isDone = cursor == 0
		for _, work := range found {
			names, archives = append(names, work.name), archives+work.archives
			if archives >= archivesPerName {
				if !r.logCall(c.call(names...)) {
					return false
				}
				names, archives = nil, 0
			}
		}
	}
	return len(names) == 0 || r.logCall(c.call(names...))
}

// step returns false if a restore has replaced the keyspace, in which the cursor means nothing.
func (r *renamer) step(cursor uint64, found []renaming, count func(*keyspace.Key) int) (next uint64, extended []renaming, ok bool) {
	r.engine.stepLock.Lock()
	defer r.engine.stepLock.Unlock()
	if r.engine.space != r.space {
		return 0, nil, false
	}
	for budget := keysPerSweepStep; budget > 0; budget-- {
		cursor = r.space.Scan(0, cursor, func(name []byte, kind keyspace.Kind) {
			budget--
			if kind != sets.SortedSet {
				return
			}
			for left := count(new(r.space.Find(0, name))); left > 0; left -= archivesPerName {
				found = append(found, renaming{bytes.Clone(name), min(left, archivesPerName)})
			}
		})
		if cursor == 0 {
			break
		}
	}
	return cursor, found, true
}

func (r *renamer) logCall(call Call) (applied bool) {
	return r.log(Request{Calls: []Call{call}, Out: new(resp.Writer)})
}
