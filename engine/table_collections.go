package engine

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

func hashCommands() []Command {
	const (
		hash   = keyspace.Hash
		grow   = Write | Grows | Fast
		pairs  = "key field value [field value ...]"
		fields = "field [field ...]"
	)
	return []Command{
		declare("hset", -4, grow, oneKey, hset, pairs, "Sets fields."),
		declare("hmset", -4, grow, oneKey, hmset, pairs, "Sets fields, and answers OK."),
		declare("hsetnx", 4, grow, oneKey, hsetnx, "key field value", "Sets a field if it is missing."),
		declare("hincrby", 4, grow, oneKey, hincrby, "key field increment", "Adds to a field."),
		declare("hincrbyfloat", 4, grow, oneKey, hincrbyfloat, "key field increment", "Adds a fraction to a field."),
		declare("hdel", -3, Write|Fast, oneKey, withKind(hash, hdel), "key "+fields, "Removes fields."),
		declare("hgetdel", -5, Write|Fast, oneKey, withKind(hash, hgetdel), "key FIELDS numfields "+fields, "Gives values and removes their fields."),
		declare("hget", 3, ReadOnly|Fast, oneKey, withKind(hash, hget), "key field", "Gives a field's value."),
		declare("hmget", -3, ReadOnly|Fast, oneKey, withKind(hash, hmget), "key "+fields, "Gives the values of several fields."),
		declare("hexists", 3, ReadOnly|Fast, oneKey, withKind(hash, hexists), "key field", "Tells whether a field exists."),
		declare("hstrlen", 3, ReadOnly|Fast, oneKey, withKind(hash, hstrlen), "key field", "Gives the length of a field's value."),
		declare("hlen", 2, ReadOnly|Fast, oneKey, withKind(hash, hlen), "key", "Counts the fields."),
		declare("hgetall", 2, ReadOnly, oneKey, hlist(true, true), "key", "Lists the fields with their values."),
		declare("hkeys", 2, ReadOnly, oneKey, hlist(true, false), "key", "Lists the fields."),
		declare("hvals", 2, ReadOnly, oneKey, hlist(false, true), "key", "Lists the values."),
		declare("hrandfield", -2, ReadOnly, oneKey, hrandfield, "key [count [WITHVALUES]]", "Picks fields at random."),
		declare("hscan", -3, ReadOnly, oneKey, hscan, "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Lists fields a few at a time."),
	}
}

func setCommands() []Command {
	const (
		plain   = keyspace.Set
		store   = Write | Grows | copying
		members = "key member [member ...]"
		keys    = "key [key ...]"
	)
	return []Command{
		declare("sadd", -3, Write|Grows|Fast, oneKey, withKind(plain, sadd), members, "Adds members.").warming(board.Look),
		declare("srem", -3, Write|Fast, oneKey, srem, members, "Removes members.").warming(board.Look),
		declare("smove", 4, Write|Fast|relocates, twoKeys, smove, "source destination member", "Moves a member to another set."),
		declare("spop", -2, Write|Fast, oneKey, spop, "key [count]", "Takes out members at random.").estimatedBy(estimatePop, 3),
		declare("scard", 2, ReadOnly|Fast, oneKey, withKind(plain, scard), "key", "Counts the members."),
		declare("sismember", 3, ReadOnly|Fast, oneKey, withKind(plain, sismember), "key member", "Tells whether a member exists.").warming(board.Look),
		declare("smismember", -3, ReadOnly|Fast, oneKey, withKind(plain, smismember), members, "Tells which of several members exist."),
		declare("smembers", 2, ReadOnly, oneKey, withKind(plain, smembers), "key", "Lists the members."),
		declare("srandmember", -2, ReadOnly, oneKey, srandmember, "key [count]", "Picks members at random."),
		declare("sscan", -3, ReadOnly, oneKey, scanMembers(plain), "key cursor [MATCH pattern] [COUNT count]", "Lists members a few at a time."),
		declare("sunion", -2, ReadOnly, allKeys, scombine(union), keys, "Lists the members of any of the sets."),
		declare("sinter", -2, ReadOnly, allKeys, scombine(intersection), keys, "Lists the members of all of the sets."),
		declare("sdiff", -2, ReadOnly, allKeys, scombine(difference), keys, "Lists the members of only the first set."),
		declare("sunionstore", -3, store, allKeys, scombinestore(union), "destination "+keys, "Stores what SUNION lists.").
			estimatedBy(estimateCombination(union, false), 0),
		declare("sinterstore", -3, store, allKeys, scombinestore(intersection), "destination "+keys, "Stores what SINTER lists.").
			estimatedBy(estimateCombination(intersection, false), 0),
		declare("sdiffstore", -3, store, allKeys, scombinestore(difference), "destination "+keys, "Stores what SDIFF lists.").
			estimatedBy(estimateCombination(difference, false), 0),
		declare("sintercard", -3, ReadOnly, Keys{CountAt: 1}, sintercard, "numkeys "+keys+" [LIMIT limit]", "Counts what SINTER lists."),
	}
}
