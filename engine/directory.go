package engine

import (
	"errors"
	"slices"
	"strconv"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// The directory is what a group knows of all groups. It is one string in keyspace.InternalDB: a version, and then opaque bytes.
var directoryKey = []byte("groups")

// DirectoryCondition is what the slot table must say for an edit of the directory to apply.
type DirectoryCondition string

// The conditions are part of the log's format.
const (
	Always DirectoryCondition = ""
	IfHome DirectoryCondition = "home" // the group serves slot 0
	IfIdle DirectoryCondition = "idle" // the group owns no slot, and takes part in no move
)

var editDirectoryCommand = control("groups.edit", 4, command.Upkeep|command.Fast, editDirectory)

// EditDirectoryCall makes a call that replaces the directory of groups. The call fails, and changes
// nothing, unless the directory has the given version and the condition holds.
func EditDirectoryCall(version int, condition DirectoryCondition, data []byte) Call {
	return editDirectoryCommand.call([]byte(strconv.Itoa(version)), []byte(condition), data)
}

func editDirectory(x *executor, args [][]byte) error {
	space, condition := x.ctx.Space, DirectoryCondition(args[2])
	version, _ := readDirectory(space)
	switch table := space.Slots; {
	case string(args[1]) != strconv.Itoa(version):
		return errors.New("TRYAGAIN the directory of groups has changed meanwhile")
	case condition == IfHome && (table == nil || !table.Serves(0)):
		return errors.New("TRYAGAIN slot 0 is moving to another group")
	case condition == IfIdle && (table == nil || table.Paused || table.Move != nil || table.Owned().Len() > 0):
		return errors.New("ERR the group owns slots, or takes part in a move")
	}
	writeDirectory(space, args[3])
	x.ctx.Out.OK()
	return nil
}

var reinstallCommand = control("groups.reinstall", 3, command.Upkeep|command.Fast, reinstall)

// ReinstallCall makes a call that moves a restored group to another installation, with another directory.
func ReinstallCall(installation string, directory []byte) Call {
	return reinstallCommand.call([]byte(installation), directory)
}

func reinstall(x *executor, args [][]byte) error {
	space := x.ctx.Space
	if space.Slots == nil {
		return errors.New("ERR the data is not that of a group")
	}
	table := *space.Slots
	table.Installation = string(args[1])
	x.storeSlots(&table, false)
	writeDirectory(space, args[2])
	x.ctx.Out.OK()
	return nil
}

func writeDirectory(space *keyspace.Keyspace, data []byte) {
	version, _ := readDirectory(space)
	key := space.Find(keyspace.InternalDB, directoryKey)
	texts.Set(&key, append(wire.AppendInt(nil, version+1), data...))
}

func readDirectory(space *keyspace.Keyspace) (version int, data []byte) {
	key := space.Find(keyspace.InternalDB, directoryKey)
	r := wire.Reader{Data: texts.Get(&key)}
	if len(r.Data) > 0 {
		version = r.Int()
	}
	return version, r.Data
}

// Directory returns the directory of groups and its version, if that is above known. Otherwise, and while
// a snapshot loads, it returns known and no data. It waits for the engine's lock.
func (e *Engine) Directory(known int) (version int, data []byte) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if !e.restoring {
		if version, data := readDirectory(e.space); version > known {
			return version, slices.Clone(data)
		}
	}
	return known, nil
}
