package command

// transferCommands are what `rankd import` uses to copy a sorted set exactly, a piece at a time.
func transferCommands() []Definition {
	const header = "BOARD|ARCHIVE|PLAIN season period next-reset [rule ...]"
	return []Definition{
		declare("lb.dump", 4, ReadOnly, oneKey, lbDump, "key cursor count", "Gives a sorted set's header, some of its rows for LB.STAGE, and the next cursor.").
			brief().since(2),
		declare("lb.stage", -8, Write|Grows, oneKey, lbStage,
			"key NEW|MORE numrows [member score tie history data ...] "+header, "Adds rows from LB.DUMP to a staging key.").
			planningSeasons(planStage).since(2),
		declare("lb.restore", -9, Write|Grows|Moves, twoKeys, lbRestore,
			"staging destination NX|REPLACE numarchives [archive ...] "+header, "Gives a staging key its real name, and starts its schedule.").
			planningSeasons(planRestore).since(2),
	}
}
