package verify

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rankd/raftfsm/internal/cluster"
)

// Verification compares the data of all members after one entry of the log.
type Verification struct {
	Entries int // how many log entries the data reflected
	Nodes   []NodeDigest
	// Keys has some of the keys that differ. It can be empty although the digests
	// differ, if no key is the cause or if the key has been overwritten since.
	Keys []DifferentKey
}

// NodeDigest is one member's part in a Verification.
type NodeDigest struct {
	Name, Digest string
	Keys         int
	Error        string // why the member could not be compared
}

// DifferentKey is a key that is not the same on all nodes.
type DifferentKey struct {
	DB      int
	Name    []byte
	Groups  [][]string // the names of the nodes, grouped by the value that they hold
	Missing []string   // the names of the nodes that lack the key
}

type memberDigest struct {
	cluster.Member
	digest
	err error
}

func (m *memberDigest) summary() NodeDigest {
	if m.err != nil {
		return NodeDigest{Name: m.Name, Error: m.err.Error()}
	}
	sum := m.State
	for _, bucket := range m.Buckets {
		sum += bucket
	}
	return NodeDigest{Name: m.Name, Digest: fmt.Sprintf("%016x", sum), Keys: m.Keys}
}

// withDigests returns the members that have delivered a whole digest.
func withDigests(members []*memberDigest) []*memberDigest {
	return slices.DeleteFunc(slices.Clone(members), func(m *memberDigest) bool { return m.err != nil || len(m.Buckets) != digestBuckets })
}

func differentBuckets(members []*memberDigest) (buckets []int) {
	members = withDigests(members)
	for i := range digestBuckets {
		if slices.ContainsFunc(members, func(m *memberDigest) bool { return m.Buckets[i] != members[0].Buckets[i] }) {
			buckets = append(buckets, i)
		}
	}
	return buckets
}

func differentKeys(members []*memberDigest) (keys []DifferentKey) {
	const maxKeys = 20
	members = withDigests(members)
	byName := map[uint64]map[string]keyDigest{}
	for _, m := range members {
		for _, key := range m.Listed {
			if byName[key.NameHash] == nil {
				byName[key.NameHash] = map[string]keyDigest{}
			}
			byName[key.NameHash][m.Name] = key
		}
	}
	for _, byNode := range byName {
		var key DifferentKey
		groups := map[uint64][]string{}
		for _, m := range members {
			if held, found := byNode[m.Name]; found {
				key.DB, key.Name = held.DB, held.Name
				groups[held.Hash] = append(groups[held.Hash], m.Name)
			} else {
				key.Missing = append(key.Missing, m.Name)
			}
		}
		if len(groups) > 1 || key.Missing != nil {
			key.Groups = slices.SortedFunc(maps.Values(groups), slices.Compare)
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b DifferentKey) int { return cmp.Or(a.DB-b.DB, bytes.Compare(a.Name, b.Name)) })
	return keys[:min(len(keys), maxKeys)]
}
