package engine

import (
	"fmt"
	"strconv"

	"rankd/engine/handover"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/internal/slottable"
)

// Slots returns the slot table as of the latest entry, or nil if sharding is off. It never waits.
// While a snapshot loads, it is the table from before.
func (e *Engine) Slots() *handover.Table { return e.slots.load().table }

// WatchSlots is like Slots, and also returns a channel that is closed at the table's next change.
// A chunk of a move does not count as a change.
func (e *Engine) WatchSlots() (table *handover.Table, changed <-chan struct{}) {
	shown := e.slots.load()
	return shown.table, shown.changed
}

// Counters returns the log time, and the last number of the counter that orders ties.
func (e *Engine) Counters() (time, serial int) {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.space.Time(), e.space.NextSerial() - 1
}

var startGroupCommand = control("slots.start", 6, command.Upkeep|command.Fast, startGroup)

// StartGroupCall makes a call that turns the data into a group of an installation, and raises
// its Counters. It answers OK, also when it is repeated, and must be the only call of its request.
func StartGroupCall(installation, name string, ownsAll bool, time, serial int) Call {
	return startGroupCommand.call([]byte(installation), []byte(name), strconv.AppendBool(nil, ownsAll),
		[]byte(strconv.Itoa(time)), []byte(strconv.Itoa(serial)))
}

func startGroup(x *executor, args [][]byte) error {
	time, isTime := number.ParseInt(args[4])
	serial, isSerial := number.ParseInt(args[5])
	if !isTime || !isSerial {
		return command.Error("ERR syntax error")
	}
	if err := x.startGroup(string(args[1]), string(args[2]), string(args[3]) == "true"); err != nil {
		return err
	}
	x.raiseCounters(time, serial)
	x.ctx.Out.OK()
	return nil
}

// startGroup does nothing if the group has been started under these names.
func (x *executor) startGroup(installation, name string, ownsAll bool) error {
	switch table := x.ctx.Space.Slots; {
	case installation == "" || name == "":
		return command.Error("ERR a group needs a name and an installation")
	case table == nil:
		x.storeSlots(handover.NewTable(installation, name, ownsAll), false)
	case table.Installation != installation || table.Group != name:
		return fmt.Errorf("ERR this is already the group %s of the installation %s", table.Group, table.Installation)
	}
	return nil
}

// raiseCounters keeps a season from reopening, and a tie from going first, when data comes from another group.
func (x *executor) raiseCounters(time, serial int) {
	space := x.ctx.Space
	space.RaiseSerial(serial)
	space.RaiseTime(time)
	x.ctx.Now = space.Time()
}

// storeSlots replaces the table. A chunk changes no slot, so it wakes no watcher.
func (x *executor) storeSlots(table *handover.Table, isChunk bool) {
	old := x.ctx.Space.Slots
	slottable.Write(x.ctx.Space, table)
	showSlots(x.ctx.Space, table)
	if !isChunk {
		x.followSlots(old)
	}
	x.engine.slots.publish(table, isChunk)
}

// loadSlots must be called on a keyspace that a snapshot has filled.
func loadSlots(space *keyspace.Keyspace) (*handover.Table, error) {
	table, err := slottable.Read(space)
	if table != nil {
		showSlots(space, table)
	}
	return table, err
}

// showSlots is the one place where the keyspace learns of a table.
func showSlots(space *keyspace.Keyspace, table *handover.Table) {
	space.Slots = table
	space.ServeSlots(table.Served)
}
