// Package value registers the value types. Each type is implemented in a package below this one.
package value

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/hashes"
	"rankd/engine/internal/value/lists"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/streams"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/value/tokens"
)

// Types returns the table of every type that a key can have.
func Types() *keyspace.Types {
	return keyspace.NewTypes(
		sets.SortedSetType(),
		sets.SetType(),
		texts.Type(),
		hashes.Type(),
		tokens.Type(),
		feed.Type(),
		lists.Type(),
		streams.Type(),
	)
}
