// Package lists is the list type.
package lists

import "rankd/engine/internal/keyspace"

// List is the kind of a list.
const List keyspace.Kind = 7

// Type describes the type to the keyspace.
func Type() keyspace.Type { return keyspace.Type{Kind: List, Name: "list"} }
