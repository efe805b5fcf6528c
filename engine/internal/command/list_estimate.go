package command

import "rankd/engine/internal/value/lists"

func estimateListPop(side listEnd) estimator {
	return func(e *Estimate, args [][]byte) {
		if count, err := parseAtLeast(args[2], 0, errNotPositive); err == nil {
			expectElementsReply(e, args[1], side, count)
		}
	}
}

func estimateListMultiPop(numkeysAt int) estimator {
	return func(e *Estimate, args [][]byte) {
		query, err := parseListPop(args[numkeysAt:])
		if err != nil {
			return
		}
		for _, name := range query.keys {
			expectElementsReply(e, name, query.side, query.count)
			if key := e.space.Find(e.db, name); key.Exists() {
				return
			}
		}
	}
}

// expectElementsReply is like expectPopReply, for a list. The elements that earlier calls add are taken to be of average size.
func expectElementsReply(e *Estimate, name []byte, side listEnd, count int) {
	source, key := e.sizeBoundOf(name), e.space.Find(e.db, name)
	elements := lists.Of(&key)
	from, to := side.indexes(elements.Len(), count)
	replyBytes := leastReplyBytes(elements, from, to)
	if added := source.members - elements.Len(); added > 0 {
		replyBytes += (source.sizeBytes - key.SizeBytes()) / added * min(count, added)
	}
	e.Need.ReplyBytes = saturatingSum(e.Need.ReplyBytes, replyBytes)
}
