package engine

import "rankd/engine/internal/keyspace"

func epochOf(*keyspace.Keyspace, []byte) int { return 0 }
