package command

import "rankd/engine/internal/board"

func leaderboardCommands() []Definition {
	const style = " [STYLE ORDINAL|COMPETITION|DENSE]"
	return []Definition{
		declare("lb.create", -2, Write|Grows, oneKey, lbCreate,
			"key [ORDER DESC|ASC] [TIES MEMBER|FIRST|LAST] [KEEP BEST|LATEST|SUM] [CAP n] [RESET cron [TZ zone]] [ARCHIVE n]", "Sets a board's rules.").
			planningSeasons(planCreate),
		declare("lb.submit", -4, Write|Grows|Fast, oneKey, lbSubmit,
			"key member score [ID token]", "Applies the KEEP rule, and gives the score and the ranks before and after.").
			prefetching(prefetchRule{intent: board.Assign, memberAt: 2, scoreAt: 3, followsKeepRule: true}),
		declare("lb.rotate", 2, Write|Fast|Moves, oneKey, lbRotate, "key", "Ends the season, and gives the archive's key."),
		declare("lb.load", -3, Write|Grows|Copies, twoKeys, lbLoad,
			"destination source [REPLACE]", "Moves all members of a sorted set into a board, which keeps its rules.").estimatedBy(estimateLoad, 0).precomputedBy(planLoad, 0),
		declare("lb.tokens", -1, Write, noKeys, lbTokens, "[WINDOW seconds] [CAP n]", "Sets and gives the limits on the tokens of LB.SUBMIT."),

		declare("lb.rank", -3, ReadOnly|Fast, oneKey, lbRank, "key member"+style, "Gives a member's rank, score and top percent.").prefetching(looksUpMember),
		declare("lb.top", -3, ReadOnly, oneKey, lbTop, "key count [OFFSET n]"+style, "Lists rows, best first.").brief(),
		declare("lb.around", -4, ReadOnly, oneKey, lbAround, "key member n"+style, "Lists the 2n+1 rows around a member.").brief().prefetching(looksUpMember),
		declare("lb.among", -3, ReadOnly, oneKey, lbAmong, "key nummembers member [member ...]"+style, "Lists the rows of some members, best first.").brief(),
		declare("lb.cutoff", -3, ReadOnly|Fast, oneKey, lbCutoff, "key percent [percent ...]", "Gives the score that it takes to be in each top percent."),
		declare("lb.info", -2, ReadOnly, oneKey, lbInfo, "key [SHARDS]", "Gives a board's rules, size, season and archives, or lists its shards."),
	}
}
