package command

func keyCommands() []Definition {
	secondKey := Keys{First: 2, Last: 2, Step: 1}
	return []Definition{
		declare("del", -2, Write, allKeys, del, "key [key ...]", "Deletes keys, in O(1) whatever their size.").splitting(),
		declare("unlink", -2, Write|Fast, allKeys, del, "key [key ...]", "Does the same as DEL.").splitting(),
		declare("exists", -2, ReadOnly|Fast, allKeys, exists, "key [key ...]", "Counts the keys that exist.").splitting(),
		declare("touch", -2, ReadOnly|Fast, allKeys, exists, "key [key ...]", "Does the same as EXISTS.").splitting(),
		declare("type", 2, ReadOnly|Fast, oneKey, keyType, "key", "Names the type of a key."),
		declare("rename", 3, Write|Moves, twoKeys, rename, "key newkey", "Renames a key, replacing any of the new name.").reachingArchives(),
		declare("renamenx", 3, Write|Fast|Moves, twoKeys, renamenx, "key newkey", "Renames a key unless the new name is taken.").reachingArchives(),
		declare("copy", -3, Write|Grows|Copies, twoKeys, copyKey, "source destination [DB index] [REPLACE]", "Copies a key, with its deadline.").
			estimatedBy(estimateCopy, 0).precomputedBy(planCopy, 0),
		declare("move", 3, Write|Fast|Moves, oneKey, moveKey, "key index", "Moves a key to another database."),
		declare("object|encoding", 3, ReadOnly, secondKey, objectEncoding, "key", "Gives Redis's name for the form that a value is in."),
		declare("memory|usage", -3, ReadOnly, secondKey, memoryUsage, "key [SAMPLES count]", "Gives the bytes that a key takes."),
		declare("randomkey", 1, ReadOnly, noKeys, randomKey, "", "Picks a key at random.").scoped(CoversGroup),
		declare("keys", 2, ReadOnly, noKeys, listKeys, "pattern", "Lists the keys that match a pattern.").scoped(CoversGroup),
		declare("scan", -2, ReadOnly, noKeys, scan, "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Lists keys a few at a time.").scoped(CoversGroup),
	}
}
