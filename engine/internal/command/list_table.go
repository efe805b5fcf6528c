package command

import "rankd/engine/internal/value/lists"

func listCommands() []Definition {
	const (
		pushed   = "key element [element ...]"
		moved    = "source destination LEFT|RIGHT LEFT|RIGHT"
		multiPop = "numkeys key [key ...] LEFT|RIGHT [COUNT count]"
	)
	beforeTimeout := Keys{First: 1, Last: -2, Step: 1}
	rows := []Definition{
		declare("lpush", -3, Write|Grows|Fast, oneKey, push(head), pushed, "Adds elements at the head."),
		declare("rpush", -3, Write|Grows|Fast, oneKey, push(tail), pushed, "Adds elements at the tail."),
		declare("lpushx", -3, Write|Grows|Fast, oneKey, pushIfExists(head), pushed, "Does what LPUSH does, if the list exists."),
		declare("rpushx", -3, Write|Grows|Fast, oneKey, pushIfExists(tail), pushed, "Does what RPUSH does, if the list exists."),
		declare("linsert", 5, Write|Grows, oneKey, linsert, "key BEFORE|AFTER pivot element", "Adds an element next to another."),
		declare("lset", 4, Write|Grows, oneKey, withKind(lists.List, lset), "key index element", "Replaces the element at an index."),

		declare("llen", 2, ReadOnly|Fast, oneKey, withKind(lists.List, llen), "key", "Counts the elements."),
		declare("lindex", 3, ReadOnly, oneKey, withKind(lists.List, lindex), "key index", "Gives the element at an index.").brief(),
		declare("lrange", 4, ReadOnly, oneKey, lrange, "key start stop", "Lists the elements between two indexes.").brief(),
		declare("lpos", -3, ReadOnly, oneKey, lpos, "key element [RANK rank] [COUNT count] [MAXLEN length]", "Finds the indexes of an element."),

		declare("lrem", 4, Write, oneKey, lrem, "key count element", "Removes the elements that equal the given one."),
		declare("ltrim", 4, Write, oneKey, ltrim, "key start stop", "Keeps only the elements between two indexes."),
		declare("lpop", -2, Write|Fast, oneKey, pop(head), "key [count]", "Takes elements from the head.").
			estimatedBy(estimateListPop(head), 3),
		declare("rpop", -2, Write|Fast, oneKey, pop(tail), "key [count]", "Takes elements from the tail.").
			estimatedBy(estimateListPop(tail), 3),
		declare("lmpop", -4, Write, Keys{CountAt: 1}, lmpop, multiPop, "Pops from the first key that has elements.").
			estimatedBy(estimateListMultiPop(1), 6),
		declare("lmove", 5, Write|Grows|Moves, twoKeys, lmove, moved, "Moves an element from an end of one list to an end of another."),
		declare("rpoplpush", 3, Write|Grows|Moves, twoKeys, lmove, "source destination", "Does the same as LMOVE with RIGHT LEFT."),

		declare("blpop", -3, Write, beforeTimeout, blockingPop(head), "key [key ...] timeout", "Waits for an element and takes it from the head.").
			blocking(Blocking{Parse: parseBlockingPop, Ready: countElements}),
		declare("brpop", -3, Write, beforeTimeout, blockingPop(tail), "key [key ...] timeout", "Waits for an element and takes it from the tail.").
			blocking(Blocking{Parse: parseBlockingPop, Ready: countElements}),
		declare("blmpop", -5, Write, Keys{CountAt: 2}, blmpop, "timeout "+multiPop, "Waits for elements and does what LMPOP does.").
			blocking(Blocking{Parse: parseBlockingListPop, Ready: countElements}).estimatedBy(estimateListMultiPop(2), 7),
		declare("blmove", 6, Write|Grows|Moves, twoKeys, blmove, moved+" timeout", "Waits for an element and does what LMOVE does.").
			blocking(Blocking{Parse: parseBlockingMove, Ready: countElements}),
		declare("brpoplpush", 4, Write|Grows|Moves, twoKeys, blmove, "source destination timeout", "Does the same as BLMOVE with RIGHT LEFT.").
			blocking(Blocking{Parse: parseBlockingMove, Ready: countElements}),
	}
	for i := range rows {
		rows[i] = rows[i].since(2)
	}
	return rows
}
