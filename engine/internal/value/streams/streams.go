// Package streams is the stream type.
package streams

import "rankd/engine/internal/keyspace"

// Stream is the kind of a stream.
const Stream keyspace.Kind = 8

// Type describes the type to the keyspace.
func Type() keyspace.Type { return keyspace.Type{Kind: Stream, Name: "stream"} }
