package engine

import (
	"bytes"
	"cmp"
	"math/rand/v2"

	"rankd/engine/internal/algebra"
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/resp"
)

// estimate follows calls without running them, and bounds the memory that they need.
// It errs on the high side. The engine must be locked.
type estimate struct {
	engine *Engine
	db     int
	need   need
	// written has the keys that earlier calls will have changed. It goes by name alone,
	// so that it follows a key into another database.
	written map[string]extent
	// resized has the strings of the present database whose new array has been counted.
	resized map[string]bool
}

type need struct {
	keptBytes    int // stays until the entry has been applied, or for good
	scratchBytes int // the most that any one call needs while it runs
	replyBytes   int // is charged to a client, and so is not part of the total
}

// sum saturates. A transaction can double a value again and again, and no total may overflow.
func sum(a, b int) int {
	const maxBytes = 1 << 56
	return min(a+b, maxBytes)
}

func (n *need) keep(sizeBytes int) { n.keptBytes = sum(n.keptBytes, sizeBytes) }

func (n *need) total() int { return n.keptBytes + n.scratchBytes }

// extent is the size of a value.
type extent struct {
	members, sizeBytes int
	board              *board.Board // nil unless the value is a board that exists as it is now
	// addedTo, unless nil, is a board that the value will differ from only by some members.
	addedTo *board.Board
}

func (a extent) plus(b extent) extent {
	return extent{members: min(a.members+b.members, board.MaxLen), sizeBytes: sum(a.sizeBytes, b.sizeBytes)}
}

func (a extent) atLeast(b extent) extent {
	return extent{members: max(a.members, b.members), sizeBytes: max(a.sizeBytes, b.sizeBytes)}
}

// resultBytes is the memory of an algebra.Result of this extent.
func (a extent) resultBytes() int {
	const orderBytes = 12 // A board holds a score and a handle for each member, and a result has rows instead.
	return a.sizeBytes + a.members*(algebra.RowBytes-orderBytes)
}

func extentOf(b *board.Board) extent {
	return extent{members: b.Len(), sizeBytes: b.SizeBytes(), board: b}
}

// An estimator adds what a command needs beyond its arguments. The arguments may be invalid.
type estimator func(m *estimate, args [][]byte)

// estimatedBy declares the estimator for calls that have at least some arguments.
func (c Command) estimatedBy(estimate estimator, fromArgs int) Command {
	c.estimate, c.estimateFromArgs = estimate, fromArgs
	return c
}

func newEstimate(e *Engine) *estimate {
	return &estimate{engine: e, written: map[string]extent{}, resized: map[string]bool{}}
}

func (m *estimate) follow(call *Call) {
	switch command := call.Command; {
	case call.Transaction != nil:
		for i := range call.Transaction.Calls {
			m.follow(&call.Transaction.Calls[i])
		}
	case call.dependsOnData():
		command.estimate(m, call.Args)
	case command.Name == "select":
		if db, err := parseDatabase(call.Args[1]); err == nil {
			m.selectDatabase(db)
		}
	case command.Flags&Write != 0:
		m.followWrite(call)
	}
}

func (m *estimate) selectDatabase(db int) {
	m.db = db
	clear(m.resized)
}

// followWrite assumes that a call gives each of its keys all of its arguments. One that
// moves data gives each the largest of their values too.
func (m *estimate) followWrite(call *Call) {
	names, _ := call.Command.KeysOf(call.Args)
	added := extent{members: len(call.Args), sizeBytes: resp.ArgsBytes(call.Args) + call.unpackingNeed()}
	var moved extent
	for _, name := range names {
		delete(m.resized, string(name))
		if call.Command.Flags&relocates != 0 {
			moved = moved.atLeast(m.extentOf(name))
		}
	}
	if call.Command.Flags&(Grows|relocates) == 0 {
		return
	}
	for _, name := range names {
		old := m.extentOf(name)
		value := old.atLeast(moved).plus(added)
		if call.Command.Flags&relocates == 0 {
			value.addedTo = cmp.Or(old.board, old.addedTo)
		}
		m.write(name, value)
	}
}

func (m *estimate) write(name []byte, value extent) {
	m.written[string(name)] = value
	delete(m.resized, string(name))
}

func (m *estimate) extentOf(name []byte) extent {
	key := m.engine.space.Find(m.db, name)
	found := extent{members: key.Board().Len(), sizeBytes: key.SizeBytes()}
	if key.Board().Len() > 0 {
		found.board = key.Board()
	}
	if written, changes := m.written[string(name)]; changes {
		found = found.atLeast(written)
		if written.addedTo == key.Board() {
			found.addedTo = written.addedTo
		}
	}
	// The entry may end a season, which moves a board's members to its archive.
	if at := bytes.LastIndex(name, []byte(keyspace.ArchiveInfix)); at >= 0 && !key.Exists() {
		owner := m.engine.space.Find(m.db, name[:at])
		found = found.atLeast(extent{members: owner.Board().Len(), sizeBytes: owner.SizeBytes()}).atLeast(m.written[string(name[:at])])
	}
	return found
}

func (m *estimate) store(name []byte, value extent, scratchBytes int) {
	m.write(name, value.atLeast(m.extentOf(name)))
	m.need.keep(value.sizeBytes)
	m.need.scratchBytes = max(m.need.scratchBytes, scratchBytes)
}

func estimateCopy(m *estimate, args [][]byte) { m.store(args[2], m.extentOf(args[1]), 0) }

func estimateLoad(m *estimate, args [][]byte) {
	target, source := m.extentOf(args[1]), m.extentOf(args[2])
	targetKey, sourceKey := m.engine.space.Find(m.db, args[1]), m.engine.space.Find(m.db, args[2])
	handsOver := (target.members == 0 || len(args) == 4) && (targetKey.IsTied() || source.board != nil && !sourceKey.IsTied())
	if !handsOver { // The target holds a copy before the source goes, with a tie for each member and blocks that are less full.
		m.need.keep(source.sizeBytes + source.sizeBytes/2)
	}
	m.write(args[1], target.plus(source))
}

func estimateAppend(m *estimate, args [][]byte) {
	m.resize(args[1], m.extentOf(args[1]).sizeBytes+len(args[2]))
}

func estimateSetRange(m *estimate, args [][]byte) {
	if offset, err := parseInt(args[2]); err == nil && offset >= 0 && offset <= maxStringBytes-len(args[3]) && len(args[3]) > 0 {
		m.resize(args[1], offset+len(args[3]))
	}
}

// resize counts a whole new array at the first change of a string, since a snapshot may be reading the old one.
func (m *estimate) resize(name []byte, sizeBytes int) {
	oldBytes := m.extentOf(name).sizeBytes
	newBytes := max(oldBytes, sizeBytes)
	addedBytes := newBytes
	if m.resized[string(name)] {
		addedBytes -= oldBytes
		m.need.scratchBytes = max(m.need.scratchBytes, oldBytes)
	}
	if oldBytes > 0 && newBytes > oldBytes { // A string that grows gets spare room.
		addedBytes += addedBytes / 4
	}
	m.need.keep(addedBytes)
	m.written[string(name)], m.resized[string(name)] = extent{sizeBytes: newBytes}, true
}

func estimateRangeStore(m *estimate, args [][]byte) {
	query, result := rangeQuery{takesMode: true, stores: true}, m.extentOf(args[2])
	bounds, err := query.parse(args[2:])
	switch {
	case err != nil:
		return
	case result.board != nil:
		from, to := query.ranks(&bounds, result.board)
		result = extentOfRange(result.board, from, to)
	case result.addedTo != nil:
		b := result.addedTo
		from, to := query.ranks(&bounds, b)
		result = extentOfRange(b, from, to).plus(extent{members: result.members - b.Len(), sizeBytes: result.sizeBytes - b.SizeBytes()})
	case query.by == byRank && bounds.min.rank >= 0 && bounds.max.rank >= 0:
		result = m.partOf(args[2], max(0, bounds.max.rank-bounds.min.rank))
	case query.limit >= 0:
		result = m.partOf(args[2], query.limit)
	}
	scratchBytes := 0
	if key := m.engine.space.Find(m.db, args[2]); key.IsTied() || m.extentOf(args[2]).board == nil {
		scratchBytes = result.resultBytes()
	}
	m.store(args[1], result, scratchBytes)
}

// partOf bounds some members of a key that earlier calls will change.
func (m *estimate) partOf(name []byte, members int) extent {
	const maxMemberBytes = board.LongMemberBytes + 64
	whole, key := m.extentOf(name), m.engine.space.Find(m.db, name)
	members = min(members, whole.members) + 1
	longBytes := key.Board().LongMembersBytes() + max(0, whole.sizeBytes-key.SizeBytes())
	return extent{members: members, sizeBytes: min(whole.sizeBytes, members*maxMemberBytes+longBytes)}
}

// extentOfRange scales a board's size, and adds what the names in the range are longer than the others.
func extentOfRange(b *board.Board, from, to int) extent {
	const leastBytes = 3 << 10
	share := float64(to-from) / float64(b.Len())
	memberBytes := b.SampleMemberBytes(from, to)
	if to-from > board.Samples { // The sample may have missed a few huge names.
		memberBytes = min(memberBytes+b.LongMembersBytes(), b.MembersBytes())
	}
	sizeBytes := int(share*float64(b.SizeBytes()-b.MembersBytes())) + memberBytes
	return extent{members: to - from, sizeBytes: max(sizeBytes, int(share*float64(b.SizeBytes()-b.LongMembersBytes())), min(leastBytes, b.SizeBytes()))}
}

// estimateCombination is for the commands that store a union, an intersection or a difference.
func estimateCombination(op operation, counted bool) estimator {
	return func(m *estimate, args [][]byte) {
		names := args[2:]
		if counted {
			n, err := parseInt(args[2])
			if err != nil || n < 1 || n > len(args)-3 {
				return
			}
			names = args[3:][:n]
		}
		inputs := make([]extent, len(names))
		for i, name := range names {
			inputs[i] = m.extentOf(name)
		}
		result, scratchBytes := combinedExtent(op, inputs)
		m.store(args[1], result, scratchBytes)
	}
}

func combinedExtent(op operation, inputs []extent) (result extent, scratchBytes int) {
	result = inputs[0]
	switch op {
	case union:
		result = unionExtent(inputs)
	case intersection:
		for _, input := range inputs {
			if input.sizeBytes < result.sizeBytes {
				result = input
			}
		}
	case difference:
		for _, input := range inputs[1:] { // The smaller ones are listed in a table.
			if input.board == nil || result.board == nil || input.board.Bulk() < result.board.Bulk() {
				scratchBytes = sum(scratchBytes, input.sizeBytes)
			}
		}
	}
	return result, scratchBytes + result.resultBytes()
}

// unionExtent samples how far the inputs overlap, since the boards of one game mostly
// hold the same players. The samples are random, so that no client can arrange them.
func unionExtent(inputs []extent) (total extent) {
	const (
		samples, maxProbed = 256, 8
		// The share of a sample is off by more than this about once in a thousand, and the limit has a margin.
		margin = 0.1
	)
	var probed []*board.Board
	counted := map[*board.Board]bool{}
	for _, input := range inputs {
		b := input.board
		if b == nil || input.members <= 16*samples {
			total = total.plus(input)
			continue
		}
		if counted[b] {
			continue
		}
		shared := 0
		for i := 0; i < samples && len(probed) > 0; i++ {
			member := b.At(rand.IntN(b.Len())).Member
			for _, other := range probed {
				if len(member) < board.LongMemberBytes && other.Find(member).Found {
					shared++
					break
				}
			}
		}
		fresh := min(1, 1-float64(shared)/samples+margin)
		if shared == samples {
			fresh = margin / 4
		}
		longBytes := b.LongMembersBytes()
		total = total.plus(extent{members: int(fresh * float64(input.members)), sizeBytes: int(fresh*float64(input.sizeBytes-longBytes)) + longBytes})
		counted[b] = true
		if len(probed) < maxProbed {
			probed = append(probed, b)
		}
	}
	return total
}

// A pop whose reply does not fit would lose its members, so that reply is checked first.

func estimatePop(m *estimate, args [][]byte) {
	if count, err := parseInt(args[2]); err == nil {
		m.pop(args[1], count)
	}
}

func estimateMultiPop(numkeysAt int) estimator {
	return func(m *estimate, args [][]byte) {
		query, _ := parseMultiPop(args[numkeysAt:])
		for _, name := range query.keys {
			m.pop(name, query.count)
			if m.extentOf(name).board != nil {
				return
			}
		}
	}
}

func (m *estimate) pop(name []byte, count int) {
	const framingBytes = 28 // for a member and a usual score
	source, key := m.extentOf(name), m.engine.space.Find(m.db, name)
	if count = min(count, source.members); count > 0 {
		memberBytes := key.Board().MembersBytes() + max(0, source.sizeBytes-key.SizeBytes())
		m.need.replyBytes = sum(m.need.replyBytes, count*(framingBytes+memberBytes/source.members))
	}
}
