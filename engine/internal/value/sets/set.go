package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
)

// set is the content of a set. Its scores keep the order of insertion, so that SPOP picks the same member on replay.
type set struct{ board.Board }

// Add adds a member that was looked up in Board and not found. The key must be missing or a set.
func Add(key *keyspace.Key, ref *board.Ref) {
	if !key.Exists() {
		key.Create(&set{board.New(key.Space().Layout())})
	}
	b, position := Board(key), 0.0
	if b.Len() > 0 {
		position = b.At(b.Len()-1).Score + 1
	}
	setMember(key, b, ref, &board.Entry{Member: ref.Member, Score: position})
}

func (s *set) Kind() keyspace.Kind { return Set }

func (s *set) Encoding() string {
	if s.IsPacked() {
		return "listpack"
	}
	return "hashtable"
}

func (s *set) Clone(*keyspace.Keyspace) keyspace.Content {
	return &set{s.Board.Clone()}
}
