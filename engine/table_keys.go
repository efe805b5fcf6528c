package engine

func keyCommands() []Command {
	secondKey := Keys{First: 2, Last: 2, Step: 1}
	return []Command{
		declare("del", -2, Write, allKeys, del, "key [key ...]", "Deletes keys, in O(1) whatever their size."),
		declare("unlink", -2, Write|Fast, allKeys, del, "key [key ...]", "Does the same as DEL."),
		declare("exists", -2, ReadOnly|Fast, allKeys, exists, "key [key ...]", "Counts the keys that exist."),
		declare("touch", -2, ReadOnly|Fast, allKeys, exists, "key [key ...]", "Does the same as EXISTS."),
		declare("type", 2, ReadOnly|Fast, oneKey, keyType, "key", "Names the type of a key."),
		declare("rename", 3, Write|relocates, twoKeys, rename, "key newkey", "Renames a key, replacing any of the new name."),
		declare("renamenx", 3, Write|Fast|relocates, twoKeys, renamenx, "key newkey", "Renames a key unless the new name is taken."),
		declare("copy", -3, Write|Grows|copying, twoKeys, copyKey, "source destination [DB index] [REPLACE]", "Copies a key, with its deadline.").estimatedBy(estimateCopy, 0),
		declare("move", 3, Write|Fast|relocates, oneKey, moveKey, "key index", "Moves a key to another database."),
		declare("object|encoding", 3, ReadOnly, secondKey, objectEncoding, "key", "Gives Redis's name for the form that a value is in."),
		declare("memory|usage", -3, ReadOnly, secondKey, memoryUsage, "key [SAMPLES count]", "Gives the bytes that a key takes."),
		declare("randomkey", 1, ReadOnly, noKeys, randomKey, "", "Picks a key at random."),
		declare("keys", 2, ReadOnly, noKeys, listKeys, "pattern", "Lists the keys that match a pattern."),
		declare("scan", -2, ReadOnly, noKeys, scan, "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Lists keys a few at a time."),
	}
}

func databaseCommands() []Command {
	return []Command{
		declare("dbsize", 1, ReadOnly|Fast, noKeys, dbsize, "", "Counts the keys of the database."),
		declare("time", 1, Fast, noKeys, tellTime, "", "Gives the server's time, in seconds and microseconds."),
		declare(rewindName, 2, Write|Admin|NoScript|schedules, noKeys, clockRewind, "",
			"Moves the log's time back to the leader's clock, and gives the milliseconds that it was ahead.").since(2),
		declare("flushdb", -1, Write, noKeys, flushdb, "[ASYNC|SYNC]", "Empties the database."),
		declare("flushall", -1, Write, noKeys, flushall, "[ASYNC|SYNC]", "Empties every database."),
	}
}

func connectionCommands() []Command {
	return []Command{
		declare("select", 2, Fast|logged, noKeys, selectDatabase, "index", "Switches to one of the 16 databases."),
		declare("ping", -1, Fast, noKeys, ping, "[message]", "Answers PONG, or the message."),
		declare("echo", 2, Fast, noKeys, echo, "message", "Answers with the message."),
	}
}

func expiryCommands() []Command {
	const when = " [NX|XX|GT|LT]"
	return []Command{
		declare("expire", -3, Write|Fast|addsDeadline, oneKey, expire(inSeconds), "key seconds"+when, "Makes a key expire after some seconds."),
		declare("pexpire", -3, Write|Fast|addsDeadline, oneKey, expire(inMilliseconds), "key milliseconds"+when, "Makes a key expire after some milliseconds."),
		declare("expireat", -3, Write|Fast|addsDeadline, oneKey, expire(atSecond), "key unix-seconds"+when, "Makes a key expire at a time."),
		declare("pexpireat", -3, Write|Fast|addsDeadline, oneKey, expire(atMillisecond), "key unix-milliseconds"+when, "Makes a key expire at a time in milliseconds."),
		declare("persist", 2, Write|Fast, oneKey, persist, "key", "Removes a key's deadline."),
		declare("ttl", 2, ReadOnly|Fast, oneKey, ttl(inSeconds), "key", "Gives the seconds that a key has left."),
		declare("pttl", 2, ReadOnly|Fast, oneKey, ttl(inMilliseconds), "key", "Gives the milliseconds that a key has left."),
		declare("expiretime", 2, ReadOnly|Fast, oneKey, ttl(atSecond), "key", "Gives a key's deadline."),
		declare("pexpiretime", 2, ReadOnly|Fast, oneKey, ttl(atMillisecond), "key", "Gives a key's deadline in milliseconds."),
	}
}

func scriptCommands() []Command {
	const inputs = " numkeys [key ...] [arg ...]"
	keys := Keys{CountAt: 2}
	return []Command{
		declare("eval", -3, NoScript|rehearsed, keys, eval(scriptCall{}), "script"+inputs, "Runs a Lua script atomically."),
		declare("evalsha", -3, NoScript|rehearsed, keys, eval(scriptCall{bySHA: true}), "sha1"+inputs, "Runs a script from the cache."),
		declare("eval_ro", -3, NoScript|ReadOnly, keys, eval(scriptCall{readOnly: true}), "script"+inputs, "Runs a script that only reads."),
		declare("evalsha_ro", -3, NoScript|ReadOnly, keys, eval(scriptCall{bySHA: true, readOnly: true}), "sha1"+inputs, "Runs a cached script that only reads."),
	}
}

func transactionCommands() []Command {
	// WATCH is not Fast, which keeps it out of log entries: it notes the state between two.
	return []Command{declare("watch", -2, NoScript|ReadOnly, allKeys, watch, "key [key ...]", "Makes the next EXEC fail if any of the keys changes.")}
}

func publishCommands() []Command {
	return []Command{declare("publish", 3, Fast|logged|publishes, noKeys, publish, "channel message", "Sends a message to a channel's subscribers.")}
}
