package command

import (
	"rankd/engine/internal/value/hashes"
)

func hashCommands() []Definition {
	const (
		hash   = hashes.Hash
		grow   = Write | Grows | Fast
		pairs  = "key field value [field value ...]"
		fields = "field [field ...]"
	)
	return []Definition{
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
		declare("hgetall", 2, ReadOnly, oneKey, hlist(true, true), "key", "Lists the fields with their values.").brief(),
		declare("hkeys", 2, ReadOnly, oneKey, hlist(true, false), "key", "Lists the fields.").brief(),
		declare("hvals", 2, ReadOnly, oneKey, hlist(false, true), "key", "Lists the values.").brief(),
		declare("hrandfield", -2, ReadOnly, oneKey, hrandfield, "key [count [WITHVALUES]]", "Picks fields at random."),
		declare("hscan", -3, ReadOnly, oneKey, hscan, "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", "Lists fields a few at a time."),
	}
}
