package tokens

import (
	"fmt"
	"runtime"
	"testing"

	"rankd/skiplist/slab"
)

// heldBytes is the memory that the process holds on the Go heap and outside it.
func heldBytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc) + int(slab.MappedBytes())
}

func TestTokensAreCompactAndTheirSizeIsHonest(t *testing.T) {
	const count, replyBytes = 100_000, 10
	space := newSpace()
	defer space.Close()
	key, before := tokenKey(space), heldBytes()
	fill(key, 0, count, 0, replyBytes)
	held, counted := heldBytes()-before, key.SizeBytes()
	if counted < held*95/100 || counted > held*105/100 {
		t.Errorf("the store counts %d bytes, and holds %d", counted, held)
	}
	if overhead := float64(counted)/count - replyBytes; overhead > 24 {
		t.Errorf("a token takes %.1f bytes beyond its reply", overhead)
	}
	for id := range count {
		if _, found := Find(key, digestOf(id), id); !found {
			t.Fatalf("token %d is missing", id)
		}
	}
}

func TestTokensOfALoweredWindowAreFreedBeforeOlderOnes(t *testing.T) {
	const older, newer, day = 1000, 50_000, 86_400_000
	space := newSpace()
	defer space.Close()
	key := tokenKey(space)
	fill(key, 0, older, day, 10)
	before := key.SizeBytes()
	fill(key, older, older+newer, 0, 10)
	if deleted := DeleteExpired(key, day, older+newer); deleted != newer {
		t.Errorf("%d tokens were deleted, want %d", deleted, newer)
	}
	if after := key.SizeBytes(); after > before*5/4 {
		t.Errorf("the older tokens took %d bytes, and now take %d", before, after)
	}
}

func TestSimilarDigestsDoNotShareAChain(t *testing.T) {
	space := newSpace()
	defer space.Close()
	key := tokenKey(space)
	fill(key, 0, 10_000, 0, 0)
	x, lengths := &storeOf(key).index, map[int]int{}
	for id := range 10_000 {
		bucket := x.bucketFor(digestOf(id))
		lengths[bucket]++
		if lengths[bucket] > 30 {
			t.Fatalf("bucket %d has over 30 tokens", bucket)
		}
	}
}

// BenchmarkFill reports the bytes that a token takes beyond its reply, over the growth from two to four million tokens.
func BenchmarkFill(b *testing.B) {
	const count, samples = 4_000_000, 100
	for _, replyBytes := range []int{10, 40} {
		b.Run(fmt.Sprintf("reply=%d", replyBytes), func(b *testing.B) {
			var mean, worst float64
			for b.Loop() {
				space := newSpace()
				key := tokenKey(space)
				fill(key, 0, count/2, 0, replyBytes)
				mean = 0
				for range samples {
					fill(key, Len(key), Len(key)+count/2/samples, 0, replyBytes)
					overhead := float64(key.SizeBytes())/float64(Len(key)) - float64(replyBytes)
					mean, worst = mean+overhead/samples, max(worst, overhead)
				}
				space.Close()
			}
			b.ReportMetric(mean, "mean-B/token")
			b.ReportMetric(worst, "max-B/token")
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/token")
		})
	}
}

// BenchmarkChurn looks up, adds and deletes one token in a store of two million.
func BenchmarkChurn(b *testing.B) {
	const count, perEntry = 2_000_000, 256
	space := newSpace()
	defer space.Close()
	key, reply := tokenKey(space), make([]byte, 10)
	fill(key, 0, count, count, len(reply))
	for now := count; b.Loop(); now++ {
		if now%perEntry == 0 {
			DeleteExpired(key, now, 2*perEntry)
		}
		if _, found := Find(key, digestOf(now), now); !found {
			Add(key, digestOf(now), now+count, reply)
		}
	}
	b.ReportMetric(float64(key.SizeBytes())/float64(Len(key))-float64(len(reply)), "B/token")
}
