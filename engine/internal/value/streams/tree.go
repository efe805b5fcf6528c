package streams

import (
	"iter"
	"strings"

	"github.com/RaduBerinde/btreemap"
)

type ordered[K any] interface{ compare(other K) int }

// name is the key of a group, a consumer or a producer.
type name string

func (n name) compare(other name) int { return strings.Compare(string(n), string(other)) }

// tree is an ordered map that can be cloned in O(1), because clones share their nodes until one of
// them changes. Its zero value is empty and holds no memory, since most streams use few of their trees.
type tree[K ordered[K], V any] struct{ items *btreemap.BTreeMap[K, V] }

func (t tree[K, V]) len() int {
	if t.items == nil {
		return 0
	}
	return t.items.Len()
}

func (t tree[K, V]) get(key K) (value V, found bool) {
	if t.items != nil {
		_, value, found = t.items.Get(key)
	}
	return value, found
}

func (t *tree[K, V]) set(key K, value V) {
	const degree = 16 // A node holds up to 31 items, so copying a shared one takes under 3 KiB.
	if t.items == nil {
		t.items = btreemap.NewWithFreeList(degree, K.compare, btreemap.NewFreeList[K, V](0))
	}
	t.items.ReplaceOrInsert(key, value)
}

func (t *tree[K, V]) delete(key K) {
	if t.items != nil {
		t.items.Delete(key)
	}
}

func (t tree[K, V]) first() (key K, value V, found bool) {
	if t.items == nil {
		return key, value, false
	}
	return t.items.Min()
}

func (t tree[K, V]) last() (key K, value V, found bool) {
	if t.items == nil {
		return key, value, false
	}
	return t.items.Max()
}

// The tree must not change while one of the following iterators runs.

func (t tree[K, V]) all() iter.Seq2[K, V] { return t.ascendFrom(btreemap.Min[K]()) }

func (t tree[K, V]) ascend(from K) iter.Seq2[K, V] { return t.ascendFrom(btreemap.GE(from)) }

func (t tree[K, V]) ascendFrom(bound btreemap.LowerBound[K]) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if t.items != nil {
			t.items.AscendFunc(bound, btreemap.Max[K](), yield)
		}
	}
}

func (t tree[K, V]) descend(from K) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if t.items != nil {
			t.items.DescendFunc(btreemap.LE(from), btreemap.Min[K](), yield)
		}
	}
}

func (t tree[K, V]) clone() tree[K, V] {
	if t.items == nil {
		return t
	}
	return tree[K, V]{t.items.Clone()}
}
