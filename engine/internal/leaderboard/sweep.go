package leaderboard

import (
	"bytes"
	"slices"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// A ban, an unban or an erasure concerns every sorted set of a database, which may be far too many for
// one log entry. So it only joins the backlog, and takes O(1). Any key that a call names is swept before
// that call runs, and the leader logs calls that sweep all others. So every later call sees the change.
//
// The backlog is a sorted set. Each member is a database's label in one byte and a player's name, and its
// score is the serial of the latest change. Its payload lists the serial and the pattern of each erasure.
//
// The marks are a sorted set too. They give, for the serial of a sorted set, the serial up to which the
// backlog has been applied to it. That keeps an erasure from removing a row that was added afterwards,
// and spares a large board repeated checks. The mark with the empty name holds for all sorted sets.
var backlogKey, marksKey = []byte(keyspace.BacklogKey), []byte("sweep-marks")

// These numbers are part of the log's format.
const (
	// A database with at most this many keys is swept at once.
	maxKeysSweptAtOnce = 128
	// A sorted set with at most this many rows is quicker to check again than to mark.
	maxUnmarkedRows = 128
)

func findBacklog(space *keyspace.Keyspace) keyspace.Key {
	return space.Find(keyspace.InternalDB, backlogKey)
}

func backlogLabel(space *keyspace.Keyspace, db int) byte { return readBacklogSwaps(space).labels[db] }

func backlogName(buffer []byte, label byte, member []byte) []byte {
	return append(append(buffer[:0], label), member...)
}

func pendingErasureBytes(space *keyspace.Keyspace, db int, member []byte) int {
	backlog := findBacklog(space)
	sizeBytes := len(sets.Board(&backlog).Find(backlogName(nil, backlogLabel(space, db), member)).Detail)
	if a := readArrival(space); a.isExpected() {
		inherited := space.Find(keyspace.InternalDB, arrivalBacklogKey)
		sizeBytes = max(sizeBytes, len(sets.Board(&inherited).Find(backlogName(nil, 0, member)).Detail))
	}
	return sizeBytes
}

// addToBacklog takes a nil pattern for a change that erases nothing.
func addToBacklog(space *keyspace.Keyspace, db int, member, pattern []byte) {
	if a := readArrival(space); a.isExpected() {
		_ = ExpectChange(space, member, pattern) // Erase has checked that there is room.
	}
	backlog, name, serial := findBacklog(space), backlogName(nil, backlogLabel(space, db), member), space.TakeSerial()
	detail := append(board.StartDetail(nil, nil), sets.Board(&backlog).Find(name).Detail.Payload()...)
	if pattern != nil {
		detail = wire.AppendBytes(wire.AppendInt(detail, serial), pattern)
	}
	sets.Put(&backlog, board.Entry{Member: name, Score: float64(serial), Detail: detail})
	// A move may hide any number of keys, which a walk would have to pass over, and frozen ones need the backlog later.
	if table := space.Slots; space.Len(db) > maxKeysSweptAtOnce || table != nil && (table.Move != nil || table.Paused) {
		return
	}
	var names [][]byte
	for name := range space.All(db) {
		names = append(names, bytes.Clone(name))
	}
	slices.SortFunc(names, bytes.Compare)
	for _, name := range names {
		key := space.Find(db, name)
		Sweep(&key, false)
	}
	removeMember(&backlog, name)
	if IsSweepingArrival(space) { // The earlier changes must go with the arrival, or they would reach its boards again.
		FinishSweep(space, serial)
	}
	dropUnusedMarks(space)
}

func dropUnusedMarks(space *keyspace.Keyspace) {
	if !space.HasBacklog() {
		marks, swaps := space.Find(keyspace.InternalDB, marksKey), space.Find(keyspace.InternalDB, backlogSwapsKey)
		marks.Delete()
		swaps.Delete()
	}
}

// BacklogRange returns the serials of the oldest and the latest change in the backlog, or zeros if it is empty.
func BacklogRange(space *keyspace.Keyspace) (oldest, latest int) {
	backlog := findBacklog(space)
	if b := sets.Board(&backlog); b.Len() > 0 {
		return int(b.At(0).Score), int(b.At(b.Len() - 1).Score)
	}
	return 0, 0
}

// BacklogDatabases says which databases have changes in the backlog. A long backlog counts for all of them.
func BacklogDatabases(space *keyspace.Keyspace) (isListed [keyspace.Databases]bool) {
	const maxReadChanges = 4096
	backlog := findBacklog(space)
	b, swaps := sets.Board(&backlog), readBacklogSwaps(space)
	for db := range isListed {
		isListed[db] = b.Len() > maxReadChanges
	}
	for change := range b.Range(0, min(b.Len(), maxReadChanges), false) {
		isListed[swaps.labels.Number(change.Member[0])] = true
	}
	return isListed
}

// SweepSerial returns what a scan of all keys that starts now must give to FinishSweep, or 0 if there is no backlog.
// It is also 0 while keys are frozen, because no scan could finish.
func SweepSerial(space *keyspace.Keyspace) int {
	if HasFrozenKeys(space) {
		return 0
	}
	_, latest := BacklogRange(space)
	return max(latest, readBacklogSwaps(space).serial)
}

// FinishSweep drops the changes up to a serial. They must have been applied to all keys. It does nothing
// if databases have been swapped during the scan or keys have been frozen, and the scan must then be repeated.
func FinishSweep(space *keyspace.Keyspace, serial int) {
	if serial < readBacklogSwaps(space).serial || HasFrozenKeys(space) {
		return
	}
	if a := readArrival(space); 0 < a.serial && a.serial <= serial {
		dropArrival(space)
	}
	backlog, marks := findBacklog(space), space.Find(keyspace.InternalDB, marksKey)
	sets.RemoveRange(&backlog, 0, sets.Board(&backlog).CountBelow(float64(serial), true))
	dropUnusedMarks(space)
	if space.HasBacklog() && int(sets.Board(&marks).Find(nil).Score) < serial {
		sets.RemoveRange(&marks, 0, sets.Board(&marks).CountBelow(float64(serial), true))
		setInternal(&marks, nil, serial)
	}
}

// sweep is the part of the backlog that has not been applied to one sorted set.
type sweep struct {
	key     *keyspace.Key
	backlog *board.Board
	label   byte
	mark    int
	from    int // the rank of the first change after the mark
}

// startSweeps returns what is left to apply: of the backlog, and of the arrival if the key has come with one.
func startSweeps(key *keyspace.Key, buffer *[2]sweep) (sweeps []sweep) {
	space := key.Space()
	if !space.HasBacklog() || key.Kind() != sets.SortedSet || key.DB() == keyspace.InternalDB {
		return nil
	}
	sweeps = buffer[:0]
	add := func(backlogKey []byte, label byte, mark int) {
		backlog := space.Find(keyspace.InternalDB, backlogKey)
		b := sets.Board(&backlog)
		if from := b.CountBelow(float64(mark), true); from < b.Len() {
			sweeps = append(sweeps, sweep{key, b, label, mark, from})
		}
	}
	mark := findMark(key, marksKey)
	if a := readArrival(space); mark < a.serial && a.holds(slot.Of(key.Name())) {
		add(arrivalBacklogKey, 0, findMark(key, arrivalMarksKey))
		mark = a.serial
	}
	add(backlogKey, backlogLabel(space, key.DB()), mark)
	return sweeps
}

// findMark is at least the sorted set's own serial, because it is newer than the changes below that.
func findMark(key *keyspace.Key, marksKey []byte) int {
	found := key.Space().Find(keyspace.InternalDB, marksKey)
	marks, name := sets.Board(&found), markName(key)
	marked := max(marks.Find(nil).Score, marks.Find(name).Score)
	if fromBeforeSharding, _, hasSlot := bytes.Cut(name, []byte{markSeparator}); hasSlot {
		marked = max(marked, marks.Find(fromBeforeSharding).Score)
	}
	return max(sets.Serial(key), int(marked))
}

const markSeparator = ':'

// markName adds the slot if sharding is on, because boards that different groups have made can have one serial.
func markName(key *keyspace.Key) []byte {
	name := strconv.AppendInt(nil, int64(sets.Serial(key)), 10)
	if key.Space().Slots != nil {
		name = strconv.AppendInt(append(name, markSeparator), int64(slot.Of(key.Name())), 10)
	}
	return name
}

func (s *sweep) rows() int { return sets.CountRows(s.key) }

// changes yields each member of the key that has a change, with its erasures. It goes through the rows
// or the backlog, whichever is shorter.
func (s *sweep) changes(yield func(member, erasures []byte) bool) {
	visible, hidden, label := sets.Board(s.key), sets.Hidden(s.key), s.label
	if s.backlog.Len()-s.from <= s.rows() {
		for change := range s.backlog.Range(s.from, s.backlog.Len(), false) {
			member := change.Member[1:]
			isOnKey := change.Member[0] == label && (visible.Find(member).Found || hidden.Find(member).Found)
			if isOnKey && !yield(member, change.Detail.Payload()) {
				return
			}
		}
		return
	}
	var name []byte
	for entry := range board.Flatten(board.Concat(visible.Batches(), hidden.Batches())) {
		name = backlogName(name, label, entry.Member)
		if change := s.backlog.Find(name); int(change.Score) > s.mark && !yield(entry.Member, change.Detail.Payload()) {
			return
		}
	}
}

func (s *sweep) erases(erasures []byte) bool {
	for r := (wire.Reader{Data: erasures}); len(r.Data) > 0; {
		if serial, pattern := r.Int(), r.Bytes(); serial > s.mark && rules.MatchesKey(pattern, s.key.Name(), s.key.Space().Slots != nil) {
			return true
		}
	}
	return false
}

// NeedsSweep reports whether Sweep may change a key. It says so too if it would take long to find
// out, because the sweep leaves a mark that makes the next check quick.
func NeedsSweep(key *keyspace.Key) bool {
	var buffer [2]sweep
	return slices.ContainsFunc(startSweeps(key, &buffer), sweep.mayChangeKey)
}

func (s sweep) mayChangeKey() bool {
	key := s.key
	if min(s.rows(), s.backlog.Len()-s.from) > maxUnmarkedRows {
		return true
	}
	bans := BansOn(key, sets.Config(key))
	for member, erasures := range s.changes {
		if s.erases(erasures) || isMisplaced(key, bans, member) {
			return true
		}
	}
	return false
}

// Sweep applies the backlog to a key. mayWrite says that the key may get new members before the backlog is done.
func Sweep(key *keyspace.Key, mayWrite bool) {
	var buffer [2]sweep
	sweeps := startSweeps(key, &buffer)
	if len(sweeps) == 0 {
		return
	}
	var erased, others [][]byte
	for _, s := range sweeps {
		for member, erasures := range s.changes {
			if s.erases(erasures) {
				erased = append(erased, bytes.Clone(member))
			} else {
				others = append(others, bytes.Clone(member))
			}
		}
	}
	if len(sweeps) > 1 { // Both may list a member.
		slices.SortFunc(erased, bytes.Compare)
		erased = slices.CompactFunc(erased, bytes.Equal)
	}
	feed.WhileErasing(key.Space(), func() {
		for _, member := range erased {
			if found := removeMember(key, member); !found {
				sets.RemoveHidden(key, member)
			}
		}
	})
	if len(erased) > 0 {
		key.Notify(notify.SortedSet, "lb.erase")
		key.NotifyIfDeleted()
	}
	if len(others) > 0 {
		bans := BansOn(key, sets.Config(key))
		for _, member := range others {
			applyBan(key, bans, member)
		}
		Trim(key)
	}
	if key.Exists() && (mayWrite || sweeps[0].rows() > maxUnmarkedRows) {
		marks := key.Space().Find(keyspace.InternalDB, marksKey)
		_, latest := BacklogRange(key.Space())
		setInternal(&marks, markName(key), latest)
	}
}
