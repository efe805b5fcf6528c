package command

import (
	"rankd/engine/internal/value/sets"
)

func sortedSetCommands() []Definition {
	const (
		limit   = " [LIMIT offset count]"
		inputs  = "numkeys key [key ...]"
		combine = inputs + " [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]"
	)
	beforeTimeout := Keys{First: 1, Last: -2, Step: 1}
	counted := Keys{CountAt: 1}
	stored := Keys{First: 1, Last: 1, Step: 1, CountAt: 2}
	return []Definition{
		declare("zadd", -4, Write|Grows|Fast, oneKey, zadd,
			"key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Sets the scores of members.").prefetching(assignsLast),
		declare("zincrby", 4, Write|Grows|Fast, oneKey, zincrby,
			"key increment member", "Adds to a member's score.").prefetching(incrementsLast),

		declare("zscore", 3, ReadOnly|Fast, oneKey, zscore, "key member", "Gives a member's score.").prefetching(looksUpMember),
		declare("zmscore", -3, ReadOnly|Fast, oneKey, zmscore, "key member [member ...]", "Gives the scores of several members."),
		declare("zrank", -3, ReadOnly|Fast, oneKey, zrank,
			"key member [WITHSCORE]", "Gives a member's rank, from 0 at the lowest score.").prefetching(ranksMember),
		declare("zrevrank", -3, ReadOnly|Fast, oneKey, zrevrank,
			"key member [WITHSCORE]", "Gives a member's rank, from 0 at the highest score.").prefetching(ranksMember),
		declare("zcard", 2, ReadOnly|Fast, oneKey, zcard, "key", "Counts the members."),
		declare("zcount", 4, ReadOnly|Fast, oneKey, zcount(byScore), "key min max", "Counts the members between two scores."),
		declare("zlexcount", 4, ReadOnly|Fast, oneKey, zcount(byLex), "key min max", "Counts the members between two names."),

		declare("zrange", -4, ReadOnly, oneKey, zrange(rangeQuery{takesMode: true}),
			"key start stop [BYSCORE|BYLEX] [REV]"+limit+" [WITHSCORES]", "Lists members by rank, score or name.").brief(),
		declare("zrevrange", -4, ReadOnly, oneKey, zrange(rangeQuery{reverse: true}),
			"key start stop [WITHSCORES]", "Lists members by rank, highest first.").brief(),
		declare("zrangebyscore", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byScore}),
			"key min max [WITHSCORES]"+limit, "Lists the members between two scores.").brief(),
		declare("zrevrangebyscore", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byScore, reverse: true}),
			"key max min [WITHSCORES]"+limit, "Lists the members between two scores, highest first.").brief(),
		declare("zrangebylex", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byLex}),
			"key min max"+limit, "Lists the members between two names.").brief(),
		declare("zrevrangebylex", -4, ReadOnly, oneKey, zrange(rangeQuery{by: byLex, reverse: true}),
			"key max min"+limit, "Lists the members between two names, last first.").brief(),
		declare("zrangestore", -5, Write|Grows|Copies, twoKeys, zrangestore,
			"destination source start stop [BYSCORE|BYLEX] [REV]"+limit, "Stores a range of members under another key.").
			estimatedBy(estimateRangeStore, 0).precomputedBy(planRangeStore, 0),
		declare("zrandmember", -2, ReadOnly, oneKey, zrandmember, "key [count [WITHSCORES]]", "Picks members at random."),
		declare("zscan", -3, ReadOnly, oneKey, scanMembers(sets.SortedSet), "key cursor [MATCH pattern] [COUNT count]", "Lists members a few at a time."),

		declare("zrem", -3, Write|Fast, oneKey, zrem, "key member [member ...]", "Removes members.").prefetching(looksUpMember),
		declare("zremrangebyrank", 4, Write, oneKey, zremrange(byRank), "key start stop", "Removes the members between two ranks.").
			precomputedBy(planRemoveRange(byRank), 0),
		declare("zremrangebyscore", 4, Write, oneKey, zremrange(byScore), "key min max", "Removes the members between two scores.").
			precomputedBy(planRemoveRange(byScore), 0),
		declare("zremrangebylex", 4, Write, oneKey, zremrange(byLex), "key min max", "Removes the members between two names.").
			precomputedBy(planRemoveRange(byLex), 0),
		declare("zpopmin", -2, Write|Fast, oneKey, zpop(lowest), "key [count]", "Takes out the lowest members.").
			estimatedBy(estimatePop, 3).precomputedBy(planPop(lowest), 3),
		declare("zpopmax", -2, Write|Fast, oneKey, zpop(highest), "key [count]", "Takes out the highest members.").
			estimatedBy(estimatePop, 3).precomputedBy(planPop(highest), 3),
		declare("zmpop", -4, Write, counted, zmpop, inputs+" MIN|MAX [COUNT count]", "Pops from the first key that has members.").
			estimatedBy(estimateMultiPop(1), 6).precomputedBy(planMultiPop, 6),
		declare("bzpopmin", -3, Write|Fast, beforeTimeout, bzpop(lowest), "key [key ...] timeout", "Waits for a member and takes out the lowest.").
			blocking(Blocking{Parse: parseBlockingPop, Ready: countPoppable}),
		declare("bzpopmax", -3, Write|Fast, beforeTimeout, bzpop(highest), "key [key ...] timeout", "Waits for a member and takes out the highest.").
			blocking(Blocking{Parse: parseBlockingPop, Ready: countPoppable}),
		declare("bzmpop", -5, Write, Keys{CountAt: 2}, bzmpop, "timeout "+inputs+" MIN|MAX [COUNT count]", "Waits for members and does what ZMPOP does.").
			blocking(Blocking{Parse: parseBlockingMultiPop, Ready: countPoppable}).estimatedBy(estimateMultiPop(2), 7),

		declare("zunion", -3, ReadOnly, counted, zcombine(union), combine+" [WITHSCORES]", "Lists the members of any of the keys."),
		declare("zinter", -3, ReadOnly, counted, zcombine(intersection), combine+" [WITHSCORES]", "Lists the members of all of the keys."),
		declare("zdiff", -3, ReadOnly, counted, zcombine(difference), inputs+" [WITHSCORES]", "Lists the members of only the first key."),
		declare("zunionstore", -4, Write|Grows|Copies, stored, storeCombination(parseZcombinestore(union)), "destination "+combine, "Stores what ZUNION lists.").
			estimatedBy(estimateCombination(union, true), 0).precomputedBy(planCombination(parseZcombinestore(union)), 0),
		declare("zinterstore", -4, Write|Grows|Copies, stored, storeCombination(parseZcombinestore(intersection)), "destination "+combine, "Stores what ZINTER lists.").
			estimatedBy(estimateCombination(intersection, true), 0).precomputedBy(planCombination(parseZcombinestore(intersection)), 0),
		declare("zdiffstore", -4, Write|Grows|Copies, stored, storeCombination(parseZcombinestore(difference)), "destination "+inputs, "Stores what ZDIFF lists.").
			estimatedBy(estimateCombination(difference, true), 0).precomputedBy(planCombination(parseZcombinestore(difference)), 0),
		declare("zintercard", -3, ReadOnly, counted, zintercard, inputs+" [LIMIT limit]", "Counts what ZINTER lists."),
	}
}
