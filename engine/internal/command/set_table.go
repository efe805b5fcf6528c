package command

import (
	"rankd/engine/internal/value/sets"
)

func setCommands() []Definition {
	const (
		plain   = sets.Set
		store   = Write | Grows | Copies
		members = "key member [member ...]"
		keys    = "key [key ...]"
	)
	return []Definition{
		declare("sadd", -3, Write|Grows|Fast, oneKey, withKind(plain, sadd), members, "Adds members.").prefetching(looksUpMember),
		declare("srem", -3, Write|Fast, oneKey, srem, members, "Removes members.").prefetching(looksUpMember),
		declare("smove", 4, Write|Fast|Moves, twoKeys, smove, "source destination member", "Moves a member to another set."),
		declare("spop", -2, Write|Fast, oneKey, spop, "key [count]", "Takes out members at random.").estimatedBy(estimatePop, 3),
		declare("scard", 2, ReadOnly|Fast, oneKey, withKind(plain, scard), "key", "Counts the members."),
		declare("sismember", 3, ReadOnly|Fast, oneKey, withKind(plain, sismember), "key member", "Tells whether a member exists.").prefetching(looksUpMember),
		declare("smismember", -3, ReadOnly|Fast, oneKey, withKind(plain, smismember), members, "Tells which of several members exist."),
		declare("smembers", 2, ReadOnly, oneKey, withKind(plain, smembers), "key", "Lists the members.").brief(),
		declare("srandmember", -2, ReadOnly, oneKey, srandmember, "key [count]", "Picks members at random."),
		declare("sscan", -3, ReadOnly, oneKey, scanMembers(plain), "key cursor [MATCH pattern] [COUNT count]", "Lists members a few at a time."),
		declare("sunion", -2, ReadOnly, allKeys, scombine(union), keys, "Lists the members of any of the sets."),
		declare("sinter", -2, ReadOnly, allKeys, scombine(intersection), keys, "Lists the members of all of the sets."),
		declare("sdiff", -2, ReadOnly, allKeys, scombine(difference), keys, "Lists the members of only the first set."),
		declare("sunionstore", -3, store, allKeys, storeCombination(parseScombinestore(union)), "destination "+keys, "Stores what SUNION lists.").
			estimatedBy(estimateCombination(union, false), 0).precomputedBy(planCombination(parseScombinestore(union)), 0),
		declare("sinterstore", -3, store, allKeys, storeCombination(parseScombinestore(intersection)), "destination "+keys, "Stores what SINTER lists.").
			estimatedBy(estimateCombination(intersection, false), 0).precomputedBy(planCombination(parseScombinestore(intersection)), 0),
		declare("sdiffstore", -3, store, allKeys, storeCombination(parseScombinestore(difference)), "destination "+keys, "Stores what SDIFF lists.").
			estimatedBy(estimateCombination(difference, false), 0).precomputedBy(planCombination(parseScombinestore(difference)), 0),
		declare("sintercard", -3, ReadOnly, Keys{CountAt: 1}, sintercard, "numkeys "+keys+" [LIMIT limit]", "Counts what SINTER lists."),
	}
}
