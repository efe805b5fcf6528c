package engine

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value"
)

// Digest hashes a snapshot instead of saving it. It calls visit for each key, with no
// lock held, and returns the hash of the state that belongs to no key. Nodes that have
// applied the same entries get the same hashes, in different orders. The tokens of
// LB.SUBMIT come as keys of the database numbered Databases. Digest calls stop
// after each step, and ends if that returns an error.
func (s *Snapshot) Digest(visit func(db int, key []byte, hash uint64), stop func() error) (state uint64, err error) {
	digester := keyspace.NewDigester(value.Types(), uint64(s.level), visit)
	err = s.eachStep(func(records []byte) error {
		if _, err := digester.Load(records); err != nil {
			return err
		}
		return stop()
	})
	return digester.State, err
}
