package command

func stringCommands() []Definition {
	const (
		times   = "EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds"
		matches = "IFEQ value | IFNE value | IFDEQ digest | IFDNE digest"
		pairs   = "key value [key value ...]"
		store   = Write | Grows | StoresString
		grow    = store | Fast
	)
	everyOther := Keys{First: 1, Last: -1, Step: 2}
	return []Definition{
		declare("set", -3, store, oneKey, set, "key value [NX | XX | "+matches+"] [GET] ["+times+" | KEEPTTL]", "Sets a string."),
		declare("setnx", 3, grow, oneKey, msetnx, "key value", "Sets a string if the key is missing."),
		declare("setex", 4, store, oneKey, setex(inSeconds), "key seconds value", "Sets a string that expires."),
		declare("psetex", 4, store, oneKey, setex(inMilliseconds), "key milliseconds value", "Sets a string that expires after some milliseconds."),
		declare("getset", 3, grow, oneKey, getset, "key value", "Sets a string and gives the old one."),
		declare("mset", -3, store, everyOther, mset, pairs, "Sets several strings.").splitting(),
		declare("msetnx", -3, store, everyOther, msetnx, pairs, "Sets several strings if all the keys are missing."),
		declare("msetex", -4, store, Keys{CountAt: 1, Paired: true}, msetex,
			"numkeys "+pairs+" [NX|XX] ["+times+" | KEEPTTL]", "Sets several strings with one deadline."),
		declare("append", 3, grow, oneKey, withString(appendString), "key value", "Adds to the end of a string.").estimatedBy(estimateAppend, 0),
		declare("setrange", 4, store, oneKey, setrange, "key offset value", "Overwrites part of a string.").
			copying(setRangeGap).estimatedBy(estimateSetRange, 0),
		declare("delex", -2, Write|Fast, oneKey, delex, "key ["+matches+"]", "Deletes a string if it matches."),

		declare("get", 2, ReadOnly|Fast, oneKey, withString(get), "key", "Gives a string."),
		declare("mget", -2, ReadOnly|Fast, allKeys, mget, "key [key ...]", "Gives several strings.").splitting(),
		declare("getdel", 2, Write|Fast, oneKey, withString(getdel), "key", "Gives a string and deletes it."),
		declare("getex", -2, Write|Fast|AddsDeadline, oneKey, getex, "key ["+times+" | PERSIST]", "Gives a string and changes its deadline."),
		declare("getrange", 4, ReadOnly, oneKey, getrange, "key start stop", "Gives part of a string.").brief(),
		declare("substr", 4, ReadOnly, oneKey, getrange, "key start stop", "Does the same as GETRANGE.").brief(),
		declare("strlen", 2, ReadOnly|Fast, oneKey, withString(strlen), "key", "Gives the length of a string."),
		declare("digest", 2, ReadOnly|Fast, oneKey, withString(digest), "key", "Gives the XXH3 hash of a string.").notBrief(),

		declare("incr", 2, grow, oneKey, incr(1), "key", "Adds 1 to a counter."),
		declare("decr", 2, grow, oneKey, incr(-1), "key", "Takes 1 from a counter."),
		declare("incrby", 3, grow, oneKey, incr(1), "key increment", "Adds to a counter."),
		declare("decrby", 3, grow, oneKey, incr(-1), "key decrement", "Takes from a counter."),
		declare("incrbyfloat", 3, grow, oneKey, withString(incrbyfloat), "key increment", "Adds a fraction to a counter."),
		declare("increx", -2, grow, oneKey, increx,
			"key [BYINT increment | BYFLOAT increment] [SATURATE] [LBOUND min] [UBOUND max] ["+times+" | PERSIST] [ENX]",
			"Adds to a counter within bounds, and sets its deadline."),
	}
}
