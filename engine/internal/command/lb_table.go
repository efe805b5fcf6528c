package command

import (
	"rankd/engine/internal/board"
)

func leaderboardCommands() []Definition {
	const (
		rowOptions = " [STYLE ORDINAL|COMPETITION|DENSE] [WITHDATA]"
		allRules   = "[ORDER DESC|ASC] [TIES MEMBER|FIRST|LAST] [KEEP BEST|LATEST|SUM] [CAP n] [RESET cron [TZ zone]] [ARCHIVE n] " +
			"[FIELDS n name ASC|DESC ...] [MIN score] [MAX score] [WINDOW n] [SEALED]"
		partsOptions = " [PARTS n|PARTSOF key]"
		// From this many arguments on, the copies of an LB.MSUBMIT's data can be far larger than the call.
		manyRowsArgs = 2 + usualSubmitRows*submitRowArgs + 4
	)
	return []Definition{
		declare("lb.create", -2, Write|Grows, oneKey, lbCreate, "key "+allRules+partsOptions, "Sets a board's rules.").
			reachingArchives().planningSeasons(planRules).estimatedBy(estimateRules, 0).withLBOptionsSince(2, 2, level2RuleKeywords...).
			withLBOptionsSince(2, 2, partsKeywords...).
			withUseSince(2, "NONE, ALL, or a schedule with 7, L or #, in the rules", usesLevel2RuleValues),
		declare("lb.alter", -3, Write|Grows, oneKey, lbAlter, "key [rule ...]"+partsOptions, "Changes some of a board's rules, and keeps its rows, season and tokens.").
			reachingArchives().planningSeasons(planRules).estimatedBy(estimateRules, 0).precomputedBy(planAlter, 0).since(2),
		declare("lb.template|set", -3, Write|Grows, noKeys, unlessSharded(lbTemplateSet), "pattern [rule ...]", "Sets the rules for new boards whose names match a pattern.").
			planningSeasons(planTemplate).since(2),
		declare("lb.template|del", 3, Write|Fast, noKeys, unlessSharded(lbTemplateDel), "pattern", "Deletes a template. Its boards keep their rules.").since(2),
		declare("lb.template|list", 2, ReadOnly, noKeys, lbTemplateList, "", "Lists the templates, longest pattern first.").since(2),

		declare("lb.submit", -4, Write|Grows|Fast, oneKey, lbSubmit,
			"key member score [ID token] [DATA bytes] [IFSEASON n] [NORANK]", "Applies the KEEP rule, and gives the score and the ranks before and after.").
			prefetching(prefetchRule{intent: board.Assign, memberAt: 2, scoreAt: 3, submits: true}).withLBOptionsSince(2, 4, "data", "ifseason", "norank"),
		declare("lb.msubmit", -5, Write|Grows|Fast, Keys{CountAt: 1, Tripled: true}, lbMultiSubmit,
			"numrows key member score [key member score ...] [ID token] [DATA bytes]", "Does LB.SUBMIT for all of the rows, or for none.").
			prefetching(prefetchRule{intent: board.Assign, submits: true, hasRows: true}).estimatedBy(estimateMultiSubmit, manyRowsArgs).since(2),
		declare("lb.setdata", 4, Write|Grows|Fast, oneKey, lbSetData, "key member bytes", "Changes the data of a member's row.").
			prefetching(looksUpMember).since(2),
		declare(RotateName, -2, Write|Fast|Moves, oneKey, lbRotate, "key [IFSEASON n]", "Ends the season, and gives the archive's key.").
			reachingArchives().estimatedBy(estimateRotate, 0).precomputedBy(planRotate, 0).
			withUseSince(2, "an option", func(args [][]byte) bool { return len(args) > 2 }),
		declare("lb.load", -3, Write|Grows|Copies, twoKeys, lbLoad,
			"destination source [REPLACE]", "Moves all members of a sorted set into a board, which keeps its rules.").estimatedBy(estimateLoad, 0).precomputedBy(planLoad, 0),
		declare("lb.tokens", -1, Write, noKeys, unlessSharded(lbTokens), "[WINDOW seconds] [CAP n]", "Sets and gives the limits on the tokens of LB.SUBMIT."),

		declare("lb.ban", 2, Write|Grows|Fast, noKeys, unlessSharded(lbBan), "member", "Takes a member off every board and archive of the database.").since(2),
		declare("lb.unban", 2, Write|Fast, noKeys, unlessSharded(lbUnban), "member", "Lifts a ban, and brings the member's rows back.").since(2),
		declare("lb.bans", -2, ReadOnly, noKeys, lbBans, "cursor [COUNT count]", "Lists the banned members a few at a time.").brief().since(2),
		declare("lb.erase", -2, Write|Fast, noKeys, unlessSharded(lbErase), "member [MATCH pattern]", "Removes a member from every sorted set of the database, for good.").since(2),

		declare("lb.rank", -3, ReadOnly|Fast, oneKey, lbRank, "key member"+rowOptions, "Gives a member's rank, score and top percent.").
			prefetching(looksUpMember).withLBOptionsSince(2, 3, "withdata"),
		declare("lb.top", -3, ReadOnly, oneKey, lbTop, "key count [OFFSET n]"+rowOptions, "Lists rows, best first.").
			brief().withLBOptionsSince(2, 3, "withdata"),
		declare("lb.page", -4, ReadOnly, oneKey, lbPage, "key cursor count"+rowOptions, "Walks a board, best first, and gives the next cursor and the rows.").
			brief().since(2),
		declare("lb.around", -4, ReadOnly, oneKey, lbAround, "key member n"+rowOptions, "Lists the 2n+1 rows around a member.").
			brief().prefetching(looksUpMember).withLBOptionsSince(2, 4, "withdata"),
		declare("lb.among", -3, ReadOnly, oneKey, lbAmong, "key nummembers member [member ...]"+rowOptions, "Lists the rows of some members, best first.").
			brief().withUseSince(2, "the option 'withdata'", amongWantsData),
		declare("lb.cutoff", -3, ReadOnly|Fast, oneKey, lbCutoff, "key percent [percent ...]", "Gives the score that it takes to be in each top percent."),
		declare("lb.info", -2, ReadOnly, oneKey, lbInfo, "key [SHARDS|PARTS]", "Gives a board's rules, size, season and archives, or lists its shards or its parts."),
	}
}
