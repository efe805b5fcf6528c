package router

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// A scan goes through the slots in stages. A stage walks the keys of one group on its leader, and keeps those of the
// stage's slots. The server keeps no state, so the cursor has a check of all that the walk so far depends on.
//
// While the check holds, a stage is all the slots of a group, and the groups follow each other by their lowest slots.
// After a move or a failover the scan goes on by ranges: a stage is then one run of consecutive slots, and starts
// again if it is disturbed. Either way all slots below the stage's first one are done, so the scan comes to an end.

// A cursor stays below 2^53, so that it is exact in clients that store it in a double.
const (
	// A group's own cursor is a position in hash order of this many bits. A scan that began before
	// sharding has such a cursor, and must start again, so the router's cursors are all larger.
	groupCursorBits = 48
	leastCursor     = 1 << groupCursorBits
	// The router keeps only the first bits of that position. Rounding it down repeats a few keys at worst.
	positionBits = 20
	// checks is the number of values that are left for the check, beside two modes and the slots: 253,952.
	checks = (1<<53 - leastCursor) >> positionBits / (2 * slot.Count)
)

type cursor struct {
	byRanges  bool
	firstSlot int
	check     uint64
	position  uint64
}

func decodeCursor(n uint64) cursor {
	if n < leastCursor {
		return cursor{}
	}
	rest := (n - leastCursor) >> positionBits
	return cursor{position: n % (1 << positionBits), check: rest % checks, firstSlot: int(rest / checks % slot.Count), byRanges: rest/checks >= slot.Count}
}

func (c cursor) encode() uint64 {
	n := uint64(c.firstSlot)
	if c.byRanges {
		n += slot.Count
	}
	return leastCursor + (n*checks+c.check)<<positionBits + c.position
}

// stage is the part of a scan that a cursor is in.
type stage struct {
	group *groups.Group // is nil if the first slot has no known owner
	slots slot.Set
	// nextSlot is the first slot of the next stage, or slot.Count after the last one.
	nextSlot int
	layout   []byte // changes with anything that decides which slots the stages so far have had
}

func stageOf(c cursor, view *groups.View) stage {
	s := stage{group: view.Owner(c.firstSlot), nextSlot: slot.Count}
	if s.group == nil {
		return s
	}
	if c.byRanges {
		s.nextSlot = c.firstSlot + 1
		for s.nextSlot < slot.Count && view.Owner(s.nextSlot) == s.group {
			s.nextSlot++
		}
		s.slots, s.layout = slot.Range(c.firstSlot, s.nextSlot-1), binary.AppendUvarint(nil, uint64(s.nextSlot))
		return s
	}
	s.slots = s.group.Slots
	seen := map[string]bool{}
	for _, claim := range view.Claims() {
		if !seen[claim.Owner] && claim.First > c.firstSlot {
			s.nextSlot = min(s.nextSlot, claim.First)
		}
		seen[claim.Owner] = true
		s.layout = append(append(binary.AppendUvarint(s.layout, uint64(claim.Last)), claim.Owner...), 0)
	}
	return s
}

// checkAt returns the check of a cursor. At the start of a stage it does not matter who leads.
func (s *stage) checkAt(position, reign uint64) uint64 {
	if position == 0 {
		reign = 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write(binary.LittleEndian.AppendUint64(slices.Clip(s.layout), reign)) // A hash takes any bytes.
	return hash.Sum64() % checks
}

// hasAllOwners reports whether each slot has an owner that the view knows.
func hasAllOwners(view *groups.View) bool {
	owned := 0
	for _, group := range view.Groups {
		owned += group.Slots.Len()
	}
	return owned == slot.Count
}

// scan is one call of SCAN.
type scan struct {
	*gathering
	cursor cursor
	count  int
	isOver bool
	names  [][]byte // encoded as replies
}

func scanKeys(g *gathering) error {
	// The engine reads a cursor in the same way, and it checks the options.
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(string(g.call.Args[1]), " "), "+"), 10, 64)
	if err != nil {
		return errors.New("ERR invalid cursor")
	}
	s := scan{gathering: g, cursor: decodeCursor(n), count: countOption(g.call.Args[2:])}
	if err := g.untilSettled(s.readPage); err != nil {
		return err
	}
	// A small installation is scanned in one call, as a small database is. The next call will meet any failure again.
	const maxStages = 16
	for stages := 1; stages < maxStages && !s.isOver && s.cursor.position == 0 && len(s.names) < s.count; stages++ {
		if isRead, _ := s.readPage(g.router.groups.View()); !isRead {
			break
		}
	}
	next := "0"
	if !s.isOver {
		next = strconv.FormatUint(s.cursor.encode(), 10)
	}
	header := resp.Writer{LimitBytes: len(next) + 64}
	header.Array(2)
	header.Text(next)
	header.Array(len(s.names))
	g.request.AddReply(g.call, slices.Insert(s.names, 0, header.Buffer)...)
	return nil
}

// countOption returns 0 if the option is not valid.
func countOption(options [][]byte) int {
	count := 10
	for ; len(options) >= 2; options = options[2:] {
		if resp.Is(options[0], "count") {
			count, _ = resp.ParseInt(options[1])
		}
	}
	return count
}

// readPage adds some names and moves the cursor on. It returns false if the stage's group does not serve all of its slots.
func (s *scan) readPage(view *groups.View) (isRead bool, err error) {
	if c := &s.cursor; !c.byRanges && !hasAllOwners(view) {
		*c = cursor{byRanges: true, firstSlot: c.firstSlot}
	}
	for count := s.count; ; {
		c, stage := s.cursor, stageOf(s.cursor, view)
		if stage.group == nil {
			return false, nil
		}
		leaderOnly := !s.router.node.Frozen // A frozen node takes no calls from groups, not even its own, and its keys keep their order.
		page := s.ask([]*groups.Group{stage.group}, s.pageCall(count, &stage), leaderOnly)[0]
		if page.failure != nil || stage.slots.Without(page.served) != (slot.Set{}) {
			return false, page.failure
		}
		dependsOnPast := c.position > 0 || !c.byRanges && c.firstSlot > 0
		if dependsOnPast && c.check != stage.checkAt(c.position, page.reign) {
			s.cursor = cursor{byRanges: true, firstSlot: c.firstSlot}
			continue
		}
		_, items := cutHeader(page.reply)
		text, names := cutString(items)
		next, err := strconv.ParseUint(string(text), 10, groupCursorBits)
		if err != nil {
			return false, errMalformed
		}
		position := next >> (groupCursorBits - positionBits)
		if next != 0 && position == c.position { // The group has so many keys that the page is less than one step of the cursor.
			count *= 2
			continue
		}
		s.keep(names, &stage.slots)
		if next == 0 {
			s.cursor.firstSlot, s.isOver = stage.nextSlot, stage.nextSlot == slot.Count
		}
		s.cursor.position, s.cursor.check = position, stage.checkAt(position, page.reign)
		return true, nil
	}
}

// pageCall asks for more keys if the stage keeps only a part of them, so that the client needs about as many calls.
func (s *scan) pageCall(count int, stage *stage) engine.Call {
	const maxRaisedCount = 10_000
	args := slices.Clone(s.call.Args)
	args[1] = strconv.AppendUint(nil, s.cursor.position<<(groupCursorBits-positionBits), 10)
	if 0 < count && count < maxRaisedCount {
		count = min(maxRaisedCount, count*stage.group.Slots.Len()/stage.slots.Len())
	}
	if count != s.count && len(args)%2 == 0 {
		args = append(args, []byte("count"), strconv.AppendInt(nil, int64(count), 10))
	}
	return engine.Call{Command: s.call.Command, Args: args}
}

// keep takes an array of names.
func (s *scan) keep(array []byte, slots *slot.Set) {
	_, rest := cutHeader(array)
	for len(rest) > 0 {
		name, after := cutString(rest)
		if slots.Has(slot.Of(name)) {
			s.names = append(s.names, rest[:len(rest)-len(after)])
		}
		rest = after
	}
}
