package command

func streamCommands() []Definition {
	const (
		read, write, grow = ReadOnly | Fast, Write | Fast, Write | Grows | Fast

		references = "[KEEPREF|DELREF|ACKED]"
		trim       = "MAXLEN|MINID [=|~] threshold [LIMIT count]"
		ids        = "IDS numids id [id ...]"
		sources    = "STREAMS key [key ...] id [id ...]"
	)
	secondKey, streamKeys := Keys{First: 2, Last: 2, Step: 1}, Keys{AfterStreams: true}
	rows := []Definition{
		declare("xadd", -5, grow, oneKey, xadd,
			"key [NOMKSTREAM] "+references+" [IDMPAUTO producer] [IDMP producer token] ["+trim+"] id field value [field value ...]",
			"Appends an entry. The ID `*` takes the log time."),
		declare("xlen", 2, read, oneKey, xlen, "key", "Counts the entries."),
		declare("xrange", -4, ReadOnly, oneKey, xrange, "key start end [COUNT count]", "Lists entries by ID.").brief(),
		declare("xrevrange", -4, ReadOnly, oneKey, xrevrange, "key end start [COUNT count]", "Lists entries by ID, newest first.").brief(),
		declare("xread", -4, ReadOnly, streamKeys, xread, "[COUNT count] [BLOCK milliseconds] "+sources, "Lists the entries after an ID, or waits for one.").
			brief().blocking(streamBlocking(false)),
		declare("xdel", -3, write, oneKey, xdel, "key id [id ...]", "Removes entries."),
		declare("xdelex", -5, write, oneKey, xdelex, "key "+references+" "+ids, "Removes entries, with regard to the groups that refer to them."),
		declare("xtrim", -4, Write, oneKey, xtrim, "key "+trim+" "+references, "Removes the oldest entries."),
		declare("xsetid", -3, grow, oneKey, xsetid, "key id [ENTRIESADDED count] [MAXDELETEDID id]", "Sets a stream's last ID and counters."),
		declare("xcfgset", -2, write, oneKey, xcfgset, "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]", "Sets how long and how many IDMP tokens are kept."),
		declare("xidmprecord", 5, grow, oneKey, xidmprecord, "key producer token id", "Gives an existing entry an IDMP token."),

		declare("xgroup|create", -5, Write|Grows, secondKey, xgroupCreate, "key group id [MKSTREAM] [ENTRIESREAD count]", "Creates a consumer group."),
		declare("xgroup|setid", -5, Write, secondKey, xgroupSetID, "key group id [ENTRIESREAD count]", "Sets the ID after which a group reads on.").
			estimatedBy(estimateGroupMove, 0),
		declare("xgroup|destroy", 4, Write, secondKey, xgroupDestroy, "key group", "Removes a group.").estimatedBy(estimateGroupMove, 0),
		declare("xgroup|createconsumer", 5, Write|Grows, secondKey, xgroupCreateConsumer, "key group consumer", "Adds a consumer."),
		declare("xgroup|delconsumer", 5, Write, secondKey, xgroupDelConsumer, "key group consumer", "Removes a consumer and its pending entries."),
		declare("xreadgroup", -7, Write, streamKeys, xreadgroup,
			"GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] "+sources,
			"Delivers a group's new entries, or waits for one. An ID other than `>` lists the consumer's pending entries.").
			blocking(streamBlocking(true)).estimatedBy(estimateGroupRead, 0),
		declare("xack", -4, write, oneKey, xack, "key group id [id ...]", "Acknowledges pending entries."),
		declare("xackdel", -6, write, oneKey, xackdel, "key group "+references+" "+ids, "Acknowledges pending entries, and removes them from the stream."),
		declare("xnack", -7, write, oneKey, xnack, "key group SILENT|FAIL|FATAL "+ids+" [RETRYCOUNT count] [FORCE]",
			"Gives pending entries back, for any consumer to claim.").estimatedBy(estimateForcedDeliveries, manyIDs),
		declare("xpending", -3, ReadOnly, oneKey, xpending, "key group [[IDLE min-idle-time] start end count [consumer]]", "Sums up or lists the pending entries."),
		declare("xclaim", -6, write, oneKey, xclaim,
			"key group consumer min-idle-time id [id ...] [IDLE milliseconds] [TIME unix-time-milliseconds] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
			"Hands pending entries to another consumer.").estimatedBy(estimateForcedDeliveries, manyIDs),
		declare("xautoclaim", -6, write, oneKey, xautoclaim, "key group consumer min-idle-time start [COUNT count] [JUSTID]",
			"Finds idle pending entries, and hands them to a consumer."),

		declare("xinfo|stream", -3, ReadOnly, secondKey, xinfoStream, "key [FULL [COUNT count]]", "Describes a stream."),
		declare("xinfo|groups", 3, ReadOnly, secondKey, xinfoGroups, "key", "Describes the groups."),
		declare("xinfo|consumers", 4, ReadOnly, secondKey, xinfoConsumers, "key group", "Describes the consumers of a group."),
	}
	for i := range rows {
		rows[i] = rows[i].since(2)
	}
	return rows
}
