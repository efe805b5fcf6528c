package command

import (
	"math/bits"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/probe"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/resp"
)

// partCursors makes the cursors of a scan that goes through a board's parts one after the other. Each part has an
// equal share of the checks, so a cursor names its part. A scan whose check fails starts again at the first
// part, because the cursor may be from another layout, or from before the board was spread.
type partCursors struct {
	layout        *part.Layout
	least, checks uint64
}

func scanCursors(layout *part.Layout) partCursors { return partCursors{layout, leastCheck, checks} }

// dumpCursors need not be exact in a double, so they have more checks, and none in common with an ordinary board's.
func dumpCursors(layout *part.Layout) partCursors {
	return partCursors{layout, leastCheck + checks, 1<<(64-positionBits) - leastCheck - checks}
}

func (c partCursors) checksPerPart() uint64 { return c.checks / uint64(len(c.layout.Slots)) }

func (c partCursors) partOf(cursor uint64) int {
	if check := cursor>>positionBits - c.least; check/c.checksPerPart() < uint64(len(c.layout.Slots)) {
		return int(check / c.checksPerPart())
	}
	return 0
}

func (c partCursors) check(index int, order uint64) uint64 {
	const spreadsBits = 0x9e3779b97f4a7c15 // The IDs of a board's archives are consecutive.
	offset, _ := bits.Mul64((c.layout.ID^order)*spreadsBits, c.checksPerPart())
	return c.least + uint64(index)*c.checksPerPart() + offset
}

// startOf returns the cursor of a part's first page, or 0 after the last part.
func (c partCursors) startOf(index int) uint64 {
	if index == len(c.layout.Slots) {
		return 0
	}
	return c.check(index, 0) << positionBits
}

// resume takes the ScanOrder of a part. It returns false if the scan must go back to the first part.
func (c partCursors) resume(index int, order, cursor uint64) (check cursorCheck, ok bool) {
	check = cursorCheck{check: c.check(index, order), end: c.startOf(index + 1)}
	return check, index == 0 || cursor == c.startOf(index) || cursor>>positionBits == check.check
}

func (q *SpreadQuery) askPart(index, kind int, args [][]byte) probe.Task {
	return &probe.Survey{Probes: []probe.Probe{probe.Custom(index, appendQuestion(kind, q.Out.RESP3, args...))}, Use: q.relay}
}

func (q *scanQuery) parseMemberScan(args [][]byte) error {
	if err := q.parseCursor(args[2]); err != nil {
		return err
	}
	return q.parseOptions(sets.SortedSet, args[3:])
}

func (q *SpreadQuery) planScan(args [][]byte) (probe.Task, error) {
	var scan scanQuery
	err := scan.parseMemberScan(args)
	const briefCount = 1000
	q.MayTakeLong = scan.count > briefCount || scan.pattern.Pattern != nil
	return q.askPart(scanCursors(q.Layout).partOf(scan.cursor), askScan, args), err
}

func answerScan(out *resp.Writer, key *keyspace.Key, index int, args [][]byte) error {
	var q scanQuery
	if err := q.parseMemberScan(args); err != nil {
		return err
	}
	b, cursors := sets.Board(key), scanCursors(sets.Config(key).Spread.Layout)
	check, ok := cursors.resume(index, b.ScanOrder(), q.cursor)
	if !ok {
		q.check.end = cursors.startOf(0)
		return replyScan(out, &q, func(uint64) uint64 { return 0 })
	}
	q.check, q.cursor = check, check.position(q.cursor)
	return replyMemberScan(out, &q, b, true)
}

func (q *SpreadQuery) planDump(args [][]byte) (probe.Task, error) {
	dump, err := parseDump(args)
	return q.askPart(dumpCursors(q.Layout).partOf(dump.cursor), askDump, args), err
}

// answerDump lists the visible rows of all parts before any hidden ones.
func answerDump(out *resp.Writer, key *keyspace.Key, index int, args [][]byte) error {
	q, err := parseDump(args)
	if err != nil {
		return err
	}
	cursors := dumpCursors(sets.Config(key).Spread.Layout)
	check, ok := cursors.resume(index, q.scanned(key).ScanOrder(), q.cursor)
	if !ok {
		q.count, q.cursor, check.end = 0, 0, cursors.startOf(0)
	}
	next := check.cursor(q.writePage(out, key, check.position(q.cursor)))
	if next == 0 {
		q.isInHidden = !q.isInHidden
	}
	q.writeCursor(out, next)
	return nil
}
