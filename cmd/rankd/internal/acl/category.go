package acl

import "slices"

// A category is a set of the classes of commands that rules such as +@read name.
type category uint32

// These are in the order of categoryNames.
const (
	catKeyspace category = 1 << iota
	catRead
	catWrite
	catSet
	catSortedSet
	catList
	catHash
	catString
	_
	_
	_
	_
	catStream
	catPubSub
	catAdmin
	catFast
	catSlow
	catBlocking
	catDangerous
	catConnection
	catTransaction
	catScripting
	catLeaderboard

	catBoard    = catLeaderboard | catSortedSet
	catOperator = catAdmin | catDangerous
)

// categoryNames has Redis's categories in Redis's order, and then rankd's own. Four of them have no commands here.
var categoryNames = []string{
	"keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "array", "bitmap", "hyperloglog", "geo", "stream",
	"pubsub", "admin", "fast", "slow", "blocking", "dangerous", "connection", "transaction", "scripting", "leaderboard",
}

// moduleCategories are those of the modules that come with Redis. A rule may name them, and has no effect.
var moduleCategories = []string{"bloom", "cms", "cuckoo", "json", "search", "tdigest", "timeseries", "topk"}

// CategoryNames lists the categories, without the @.
func CategoryNames() []string { return slices.Clone(categoryNames) }

// findCategory takes a name in lower case.
func findCategory(name string) (c category, found bool) {
	if i := slices.Index(categoryNames, name); i >= 0 {
		return 1 << i, true
	}
	return 0, slices.Contains(moduleCategories, name)
}

// Categories lists the command's categories, each with its @.
func (c *Command) Categories() (names []string) {
	for i, name := range categoryNames {
		if c.categories&(1<<i) != 0 {
			names = append(names, "@"+name)
		}
	}
	return names
}
