package engine

func keyCommands() []Command {
	return []Command{
		declare("del", -2, Write, allKeys, del, "key [key ...]", "Deletes keys, in O(1) whatever their size."),
		declare("unlink", -2, Write|Fast, allKeys, del, "key [key ...]", "Does the same as DEL."),
		declare("exists", -2, ReadOnly|Fast, allKeys, exists, "key [key ...]", "Counts the keys that exist."),
		declare("type", 2, ReadOnly|Fast, oneKey, keyType, "key", "Names the type of a key."),
		declare("rename", 3, Write, twoKeys, rename, "key newkey", "Renames a key, replacing any of the new name."),
		declare("renamenx", 3, Write|Fast, twoKeys, renamenx, "key newkey", "Renames a key unless the new name is taken."),
		declare("keys", 2, ReadOnly, noKeys, listKeys, "pattern", "Lists the keys that match a pattern."),
		declare("scan", -2, ReadOnly, noKeys, scan, "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Lists keys a few at a time."),
	}
}

func databaseCommands() []Command {
	return []Command{
		declare("dbsize", 1, ReadOnly|Fast, noKeys, dbsize, "", "Counts the keys of the database."),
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
