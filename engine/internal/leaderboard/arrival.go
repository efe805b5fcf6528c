package leaderboard

import (
	"bytes"
	"errors"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// A board moves to another group as it is stored, whether or not it has caught up with the backlog. The target's
// own backlog is of no use for it: that lacks what the target has finished, and holds erasures that must not reach the
// board a second time. So the target keeps a second backlog with its own marks, which are called the arrival.
//
// The arrival starts as a copy of the source's backlog and marks, in the source's serials. Every later ban and erasure
// joins it until the target has the slots. It then holds for the boards that came, until a sweep has reached them all.
var arrivalKey, arrivalBacklogKey, arrivalMarksKey = []byte("arrival"), []byte("arrival-backlog"), []byte("arrival-marks")

// afterFreeze is the serial of a change that no board of the arrival has seen. It is above all others, and exact as a score.
const afterFreeze = 1 << 52

type arrival struct {
	move []byte // names the move and its attempt, and is nil if there is no arrival
	// serial is 0 until the target has the slots. It is above that of each board that came, and below any that was made later.
	serial int
	slots  []byte // has one bit for each slot that came
}

func readArrival(space *keyspace.Keyspace) (a arrival) {
	if space.Slots == nil {
		return a
	}
	if key := space.Find(keyspace.InternalDB, arrivalKey); key.Exists() {
		r := wire.Reader{Data: texts.Get(&key)}
		a = arrival{r.Bytes(), r.Int(), r.Bytes()}
	}
	return a
}

func (a *arrival) write(space *keyspace.Keyspace) {
	key := space.Find(keyspace.InternalDB, arrivalKey)
	texts.Set(&key, wire.AppendBytes(wire.AppendInt(wire.AppendBytes(nil, a.move), a.serial), a.slots))
}

func (a *arrival) isExpected() bool { return a.move != nil && a.serial == 0 }

func (a *arrival) holds(n int) bool { return a.serial > 0 && a.slots[n/8]&(1<<(n%8)) != 0 }

func dropArrival(space *keyspace.Keyspace) {
	for _, name := range [...][]byte{arrivalKey, arrivalBacklogKey, arrivalMarksKey} {
		key := space.Find(keyspace.InternalDB, name)
		key.Delete()
	}
}

// IsSweepingArrival reports whether boards that have come may still be behind. The group cannot finish another move meanwhile.
func IsSweepingArrival(space *keyspace.Keyspace) bool { return readArrival(space).serial > 0 }

// BacklogLen counts the changes and the marks, which a move would have to send while its slots are frozen.
func BacklogLen(space *keyspace.Keyspace) int {
	backlog, marks := findBacklog(space), space.Find(keyspace.InternalDB, marksKey)
	return sets.Board(&backlog).Len() + sets.Board(&marks).Len()
}

// Departure encodes the backlog and the marks of some slots, in at least one piece of about pieceBytes.
func Departure(space *keyspace.Keyspace, slots *slot.Set, pieceBytes int) [][]byte {
	pieces := make([][]byte, 1)
	add := func(isMark bool, name []byte, entry *board.Entry) {
		if len(pieces[len(pieces)-1]) >= pieceBytes {
			pieces = append(pieces, nil)
		}
		piece := &pieces[len(pieces)-1]
		*piece = wire.AppendBytes(wire.AppendInt(wire.AppendBytes(wire.AppendFlag(*piece, isMark), name), int(entry.Score)), entry.Detail.Payload())
	}
	backlog, marks, label := findBacklog(space), space.Find(keyspace.InternalDB, marksKey), backlogLabel(space, 0)
	for entry := range sets.Board(&backlog).All() {
		if entry.Member[0] == label {
			add(false, entry.Member[1:], &entry)
		}
	}
	for entry := range sets.Board(&marks).All() {
		_, slotText, hasSlot := bytes.Cut(entry.Member, []byte{markSeparator})
		if n, _ := strconv.Atoi(string(slotText)); !hasSlot || slots.Has(n) {
			add(true, entry.Member, &entry)
		}
	}
	return pieces
}

// ExpectArrival starts the arrival of a move, unless that has been done.
func ExpectArrival(space *keyspace.Keyspace, move []byte) (isNew bool, err error) {
	switch a := readArrival(space); {
	case a.serial > 0:
		return false, errors.New("ERR the bans and erasures of the previous move have not reached every board yet")
	case bytes.Equal(a.move, move):
		return false, nil
	}
	dropArrival(space)
	(&arrival{move: move}).write(space)
	return true, nil
}

// ExpectChange adds a ban, an unban or an erasure to the arrival. The pattern is nil unless the change erases.
func ExpectChange(space *keyspace.Keyspace, member, pattern []byte) error {
	var erasures []byte
	if pattern != nil {
		erasures = wire.AppendBytes(wire.AppendInt(nil, afterFreeze), pattern)
	}
	return mergeChange(space, member, afterFreeze, erasures)
}

// Inherit adds a piece of the source's Departure to the arrival. It is harmless to repeat.
func Inherit(space *keyspace.Keyspace, piece []byte) error {
	for r := (wire.Reader{Data: piece}); len(r.Data) > 0; {
		isMark, name, serial, erasures := r.Flag(), r.Bytes(), r.Int(), r.Bytes()
		switch {
		case r.Err != nil:
			return r.Err
		case isMark:
			marks := space.Find(keyspace.InternalDB, arrivalMarksKey)
			setInternal(&marks, name, serial)
		default:
			if err := mergeChange(space, name, serial, erasures); err != nil {
				return err
			}
		}
	}
	return nil
}

func mergeChange(space *keyspace.Keyspace, member []byte, serial int, erasures []byte) error {
	backlog, name := space.Find(keyspace.InternalDB, arrivalBacklogKey), backlogName(nil, 0, member)
	old := sets.Board(&backlog).Find(name)
	detail := append(board.StartDetail(nil, nil), old.Detail.Payload()...)
	for r := (wire.Reader{Data: erasures}); len(r.Data) > 0; {
		erasure := r.Data
		r.Int()
		r.Bytes()
		if erasure = keyspace.ReadSince(&r, erasure); !listsErasure(old.Detail.Payload(), erasure) {
			detail = append(detail, erasure...)
		}
	}
	if len(detail) > board.MaxDetailBytes {
		return ErrTooManyErasures
	}
	sets.Put(&backlog, board.Entry{Member: name, Score: max(old.Score, float64(serial)), Detail: detail})
	return nil
}

func listsErasure(erasures, wanted []byte) bool {
	for r := (wire.Reader{Data: erasures}); len(r.Data) > 0; r.Bytes() {
		if bytes.HasPrefix(r.Data, wanted) {
			return true
		}
		r.Int()
	}
	return false
}

// ForgetArrival drops an arrival that is expected of any other move than the given one, which may be nil.
func ForgetArrival(space *keyspace.Keyspace, move []byte) {
	if a := readArrival(space); a.isExpected() && !bytes.Equal(a.move, move) {
		dropArrival(space)
	}
}

// Arrive must be called once the group serves the slots of a move, and has raised its serial to the source's.
func Arrive(space *keyspace.Keyspace, slots *slot.Set) {
	if inherited := space.Find(keyspace.InternalDB, arrivalBacklogKey); !inherited.Exists() && !space.HasBacklog() {
		dropArrival(space)
		return
	}
	a := arrival{move: readArrival(space).move, serial: space.TakeSerial(), slots: make([]byte, slot.Count/8)}
	for n := range slots.All() {
		a.slots[n/8] |= 1 << (n % 8)
	}
	a.write(space)
	// Keys catch up, and the leader sweeps, only while there is a backlog. Checking one member's ban again changes nothing.
	addToBacklog(space, 0, nil, nil)
}

// HasFrozenKeys reports whether the group has keys that no sweep can reach for now, but that it may serve again.
func HasFrozenKeys(space *keyspace.Keyspace) bool {
	return space.Slots != nil && space.Slots.Owned() != space.Slots.Served
}

// RestartSweep must be called when frozen keys are served again, because the running scan may have missed them.
// It notes a swap that changes no label, which has the same effect on a scan.
func RestartSweep(space *keyspace.Keyspace) {
	if space.HasBacklog() {
		swaps, key := readBacklogSwaps(space), space.Find(keyspace.InternalDB, backlogSwapsKey)
		texts.Set(&key, wire.AppendInt(wire.AppendBytes(nil, swaps.labels[:]), space.TakeSerial()))
	}
}
