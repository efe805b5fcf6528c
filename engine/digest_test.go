package engine

import (
	"fmt"
	"strings"
	"testing"
)

// digest maps each key to its hash, and "" to the rest of the state.
func (c *client) digest(stepBytes int) map[string]uint64 {
	c.t.Helper()
	snapshot, hashes := c.engine.Snapshot(), map[string]uint64{}
	defer snapshot.Close()
	snapshot.stepBytes = stepBytes
	state, err := snapshot.Digest(func(db int, key []byte, hash uint64) { hashes[fmt.Sprint(db, " ", string(key))] = hash }, func() error { return nil })
	if err != nil {
		c.t.Fatalf("Digest: %v", err)
	}
	hashes[""] = state
	return hashes
}

func TestDigestTellsEveryPartOfAValueApart(t *testing.T) {
	long := strings.Repeat("x", 5000)
	seen := map[uint64]string{}
	for _, lines := range []string{
		"SET k a", "SET k b", "SET k a PX 5", "SET k " + long + "a", "SET k " + long + "b", "SADD k a b", "SADD k b a",
		"ZADD k 0 a 1 b", "ZADD k 0 a 2 b", "ZADD k 0 a 1 c", "HSET k a b", "HSET k b a", "HSET k a 1 b 2", "HSET k a 2 b 1",
		"LB.CREATE k", "LB.CREATE k CAP 5", "ZADD k 1 a 2 b 3 c 4 d 5 e 6 f", "ZADD k 1 a 2 b 3 c 4 d 5 e 7 f",
	} {
		c := newClient(t, tinyLayout())
		c.runAll(lines)
		hash := c.digest(50)["0 k"]
		if other, found := seen[hash]; found || hash != c.digest(9000)["0 k"] {
			t.Errorf("%.40s has the hash of %.40q, or one that depends on the steps", lines, other)
		}
		seen[hash] = lines
	}
}
