package command

import (
	"iter"
	"slices"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/lists"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// SORT goes through a dry run, as a script does, because its arguments do not name the keys that its
// patterns read. The leader then checks the memory against the very data that the call will see, and a
// call that stores nothing logs nothing.
func sortCommands() []Definition {
	const syntax = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]"
	return []Definition{
		declare("sort", -2, Write|Grows|Copies|LogsEffects, Keys{First: 1, Last: 1, Step: 1, AfterStore: true}, sortElements, syntax+" [STORE destination]",
			"Sorts a list, a set or a sorted set, and can join it with other keys.").estimatedBy(estimateSort, 4).since(2),
		declare("sort_ro", -2, ReadOnly, oneKey, sortElements, syntax, "Does what SORT does without STORE, as a read.").since(2),
	}
}

func appendSortDestination(keys, args [][]byte) [][]byte {
	if query, _ := parseSort(args[2:], true); query.stores {
		return append(keys, query.destination)
	}
	return keys
}

func sortElements(ctx *Context, args [][]byte) error {
	query, err := parseSort(args[2:], ctx.Command.Flags&Write != 0)
	if err != nil {
		return err
	}
	if ctx.Slots != nil && !query.staysInSlot(slot.Of(args[1])) {
		return errSortCrossSlot
	}
	key := *ctx.peekSortKey(args[1])
	if kind := key.Kind(); key.Exists() && kind != lists.List && kind != sets.Set && kind != sets.SortedSet {
		return errWrongType
	}
	// Redis orders a set whose order could reach the data. A set has the same order on every node here, so
	// a large one is spared that work unless it is stored.
	if key.Kind() == sets.Set && query.keepsOrder && (query.stores || ctx.Runtime.IsNested() && sortSourceLen(&key) < ctx.LongCost) {
		query.keepsOrder, query.alpha, query.by = false, true, nil
	}
	if query.stores {
		return storeSorted(ctx, &query, &key)
	}
	return replySorted(ctx, &query, &key)
}

// peekSortKey is like peek, but raises the event of a missing key even though SORT is a write.
func (ctx *Context) peekSortKey(name []byte) *keyspace.Key {
	key := ctx.peek(name)
	if ctx.Command.Flags&Write != 0 {
		notifyIfMissing(key)
	}
	return key
}

func sortSourceLen(key *keyspace.Key) int { return lists.Of(key).Len() + sets.Board(key).Len() }

// sortInput is the ranks [from, to) of the key that a call sorts.
type sortInput struct {
	key      *keyspace.Key
	from, to int
	reverse  bool
}

// input returns the elements that the call has to look at. If it keeps their order, those are only the ones in its limit.
func (q *sortQuery) input(key *keyspace.Key) sortInput {
	length := sortSourceLen(key)
	if !q.keepsOrder {
		return sortInput{key: key, to: length}
	}
	from, to := q.page(length)
	if q.descending && key.Kind() != sets.Set {
		return sortInput{key, length - to, length - from, true}
	}
	return sortInput{key, from, to, false}
}

func (in sortInput) len() int { return in.to - in.from }

// elements yields elements that stay valid until the key changes.
func (in sortInput) elements() iter.Seq[[]byte] {
	if in.key.Kind() == lists.List {
		return lists.Of(in.key).Range(in.from, in.to, in.reverse)
	}
	return func(yield func([]byte) bool) {
		for entry := range sets.Board(in.key).Range(in.from, in.to, in.reverse) {
			if !yield(entry.Member) {
				return
			}
		}
	}
}

// readUnlocked calls work without the lock, with the elements as they are now.
func (in sortInput) readUnlocked(ctx *Context, work func(elements iter.Seq[[]byte], retainedBytes func() int)) {
	if in.key.Kind() == lists.List {
		view := lists.Of(in.key).View(in.from, in.to)
		ctx.Runtime.Unlocked(func() { work(view.Range(0, view.Len(), in.reverse), view.RetainedBytes) })
		return
	}
	view := sets.Board(in.key).RangeView(ctx.Runtime.StepLock(), in.from, in.to, in.reverse)
	elements := func(yield func([]byte) bool) {
		for batch := range view.Batches() {
			for _, entry := range batch {
				if !yield(chunked.Clone(entry.Member)) { // The next batch reuses the memory.
					return
				}
			}
		}
	}
	ctx.Runtime.Unlocked(func() {
		defer view.Close()
		work(elements, view.RetainedBytes)
	})
}

func replySorted(ctx *Context, q *sortQuery, key *keyspace.Key) (err error) {
	in, length, join := q.input(key), sortSourceLen(key), &sortJoin{find: ctx.peekSortKey}
	from, to := q.page(length)
	if err := checkRange(ctx.Out, to-from); err != nil {
		return err
	}
	if err := ctx.Runtime.ReserveScratch(q.scratchBytes(key)); err != nil {
		return err
	}
	reply := func(elements iter.Seq[[]byte], goesOn func() bool) {
		elements, err = q.order(elements, length, join)
		if err == nil {
			writeSortedRows(ctx.Out, to-from, q, q.values(elements, join), goesOn)
		}
	}
	// No view covers the keys that a pattern names, so a call that reads any keeps the lock.
	switch {
	case ctx.LogIsBehind:
	case ctx.isLongRead(in.len()) && !q.readsOtherKeys():
		in.readUnlocked(ctx, func(elements iter.Seq[[]byte], retainedBytes func() int) {
			reply(elements, func() bool { return ctx.Runtime.SendOutput(retainedBytes()) })
		})
	default:
		reply(in.elements(), func() bool { return true })
	}
	return err
}

func writeSortedRows(out *resp.Writer, rows int, q *sortQuery, values iter.Seq2[[]byte, bool], goesOn func() bool) {
	const nullBytes = len("$-1\r\n")
	out.Array(rows * len(q.gets))
	for value, found := range values {
		replyFound(out, value, found)
		if !out.Fits(nullBytes) || !goesOn() {
			return
		}
	}
}

func storeSorted(ctx *Context, q *sortQuery, source *keyspace.Key) error {
	length, join := sortSourceLen(source), &sortJoin{find: ctx.peekSortKey}
	from, to := q.page(length)
	if stored := (to - from) * len(q.gets); len(q.gets) > 1 && stored > maxJoinedElements {
		return Errorf("ERR SORT would store %d elements, and with several GET patterns it can store at most %d", stored, maxJoinedElements)
	}
	elements, err := q.order(q.input(source).elements(), length, join)
	if err != nil {
		return err
	}
	destination := ctx.find(q.destination)
	if err := leaderboard.CheckReplacement(&destination, lists.List, &rules.BoardConfig{}); err != nil {
		return err
	}
	ctx.Out.Int((to - from) * len(q.gets))
	if from == to {
		if destination.Delete() {
			ctx.notify(genericEvents, "del", q.destination)
		}
		return nil
	}
	result := lists.NewBuilder(ctx.Space.Layout())
	for value := range q.values(elements, join) {
		result.Append(value)
	}
	result.Store(&destination)
	ctx.notify(listEvents, "sortstore", q.destination)
	return nil
}

// maxJoinedElements keeps a call with very many patterns from multiplying its work until a replay hangs. It is part of the log's format.
const maxJoinedElements = 1 << 28

// values yields what the GET patterns give for each element, and whether they found anything.
func (q *sortQuery) values(elements iter.Seq[[]byte], join *sortJoin) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for element := range elements {
			for i := range q.gets {
				if !yield(join.get(&q.gets[i], element)) {
					return
				}
			}
		}
	}
}

func (q *sortQuery) readsOtherKeys() bool {
	return q.by != nil || slices.ContainsFunc(q.gets, func(p sortPattern) bool { return p.namesKey })
}
