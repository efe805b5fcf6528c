package command

import (
	"bytes"
	"cmp"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/lists"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// Estimate follows calls without running them, and bounds the memory that they need.
// It errs on the high side. The data must not change while it is in use.
type Estimate struct {
	Need  Need
	space *keyspace.Keyspace
	db    int
	// written has the keys that earlier calls will have changed. It is indexed by name
	// alone, so that it follows a key into another database.
	written map[string]sizeBound
	// resized has the strings of the selected database whose new array has been counted.
	resized map[string]bool
	// swapped marks the databases that earlier calls may have swapped, and that may so hold one another's keys.
	swapped [keyspace.Databases]bool
}

// Need is the memory that some calls need.
type Need struct {
	keptBytes    int // stays until the entry has been applied, or for good
	scratchBytes int // the most that any one call needs while it runs
	ReplyBytes   int // is charged to a client, and so is not part of the total
}

// Keep adds memory that is still in use after the call has run.
func (n *Need) Keep(sizeBytes int) { n.keptBytes = saturatingSum(n.keptBytes, sizeBytes) }

// TotalBytes is the most memory that is in use at once.
func (n *Need) TotalBytes() int { return n.keptBytes + n.scratchBytes }

// saturatingSum cannot overflow, even for a transaction that doubles a value again and again.
func saturatingSum(a, b int) int {
	const maxBytes = 1 << 56
	return min(a+b, maxBytes)
}

// An estimator adds what a command needs beyond its arguments. The arguments may be invalid.
type estimator func(e *Estimate, args [][]byte)

// estimatedBy declares the estimator for the calls that have at least fromArgs arguments.
func (d Definition) estimatedBy(estimate estimator, fromArgs int) Definition {
	d.estimator, d.estimateFromArgs = estimate, fromArgs
	return d
}

// DependsOnData reports whether a call can need far more memory than ArgumentsNeed says.
func (d *Definition) DependsOnData(args [][]byte) bool {
	return d.estimator != nil && len(args) >= d.estimateFromArgs
}

// NewEstimate starts with no need.
func NewEstimate(space *keyspace.Keyspace, db int) *Estimate {
	return &Estimate{space: space, db: db, written: map[string]sizeBound{}, resized: map[string]bool{}}
}

// Follow adds what a call needs beyond its arguments, and notes how it changes its keys.
func (e *Estimate) Follow(command *Definition, args [][]byte) {
	switch {
	case command.DependsOnData(args):
		command.estimator(e, args)
	case command.Flags&Selects != 0:
		if db, err := parseDatabase(args[1]); err == nil {
			e.Select(db)
		}
	case command.Flags&Write != 0:
		e.followWrite(command, args)
	}
}

// DB is the database that the calls so far have left selected.
func (e *Estimate) DB() int { return e.db }

// Select sets the database for the calls that follow.
func (e *Estimate) Select(db int) {
	e.db = db
	clear(e.resized)
}

// followWrite is for a write without an estimator. It assumes that each key of the call grows by
// all of the arguments. If the call moves data, each key may also get the largest value among them.
func (e *Estimate) followWrite(command *Definition, args [][]byte) {
	names, _ := command.KeysOf(args)
	added := sizeBound{members: len(args), sizeBytes: resp.ArgsBytes(args) + command.UnpackingNeed(args)}
	var moved sizeBound
	for _, name := range names {
		delete(e.resized, string(name))
		if command.Flags&Moves != 0 {
			moved = moved.atLeast(e.sizeBoundOf(name))
		}
	}
	if command.Flags&(Grows|Moves) == 0 {
		return
	}
	for _, name := range names {
		old := e.sizeBoundOf(name)
		value := old.atLeast(moved).plus(added)
		if command.Flags&Moves == 0 {
			value.addedTo = cmp.Or(old.board, old.addedTo)
		}
		e.write(name, value)
	}
}

func (e *Estimate) write(name []byte, value sizeBound) {
	e.written[string(name)] = value
	delete(e.resized, string(name))
}

// sizeBoundOf bounds the size that a value has after the calls so far.
func (e *Estimate) sizeBoundOf(name []byte) sizeBound {
	key := e.space.Find(e.db, name)
	found := sizeBound{members: sets.Board(&key).Len() + lists.Of(&key).Len(), sizeBytes: key.SizeBytes()}
	if sets.Board(&key).Len() > 0 {
		found.board = sets.Board(&key)
		found.sizeBytes = max(found.sizeBytes, found.board.LeastCopyBytes())
	}
	if written, changes := e.written[string(name)]; changes {
		found = found.atLeast(written)
		if written.addedTo == sets.Board(&key) {
			found.addedTo = written.addedTo
		}
	}
	for db, isSwapped := range e.swapped {
		if isSwapped && e.swapped[e.db] {
			found = found.atLeast((&Estimate{space: e.space, db: db}).sizeBoundOf(name))
		}
	}
	// The entry may end a season, which moves a board's members to its archive.
	if at := bytes.LastIndex(name, []byte(rules.ArchiveInfix)); at >= 0 && !key.Exists() {
		found = found.atLeast(e.seasonBoundOf(name[:at]))
		if untagged, hasUntagged := leaderboard.UntaggedBoard(e.space, name[:at]); hasUntagged {
			found = found.atLeast(e.seasonBoundOf(untagged))
		}
	}
	return found
}

func (e *Estimate) seasonBoundOf(boardName []byte) sizeBound {
	owner := e.space.Find(e.db, boardName)
	return sizeBound{members: sets.Board(&owner).Len(), sizeBytes: owner.SizeBytes()}.atLeast(e.written[string(boardName)])
}

// store notes that a call builds a new value under a name.
func (e *Estimate) store(name []byte, value sizeBound, scratchBytes int) {
	e.write(name, value.atLeast(e.sizeBoundOf(name)))
	e.Need.Keep(value.sizeBytes)
	e.Need.scratchBytes = max(e.Need.scratchBytes, scratchBytes)
}

// resize notes that a string grows. Its first change needs a whole new array, since a snapshot may be reading the old array.
func (e *Estimate) resize(name []byte, sizeBytes int) {
	oldBytes := e.sizeBoundOf(name).sizeBytes
	newBytes := max(oldBytes, sizeBytes)
	addedBytes := newBytes
	if e.resized[string(name)] {
		addedBytes -= oldBytes
		e.Need.scratchBytes = max(e.Need.scratchBytes, oldBytes)
	}
	if oldBytes > 0 && newBytes > oldBytes { // A string that grows gets spare room.
		addedBytes += addedBytes / 4
	}
	e.Need.Keep(addedBytes)
	e.written[string(name)], e.resized[string(name)] = sizeBound{sizeBytes: newBytes}, true
}
