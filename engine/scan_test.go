package engine

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// scannable is a collection of names with a command of the SCAN family.
type scannable struct {
	scan        argv // up to the cursor
	stride      int  // items of the reply for each name
	add, remove func(name string) argv
}

var scannables = map[string]scannable{
	"SCAN": {
		argv{"SCAN"}, 1,
		func(name string) argv { return argv{"ZADD", name, "1", "m"} },
		func(name string) argv { return argv{"DEL", name} },
	},
	"ZSCAN": {
		argv{"ZSCAN", "k"}, 2,
		func(name string) argv { return argv{"ZINCRBY", "k", "1", name} },
		func(name string) argv { return argv{"ZREM", "k", name} },
	},
	"HSCAN": {
		argv{"HSCAN", "k"}, 2,
		func(name string) argv { return argv{"HINCRBY", "k", name, "7"} },
		func(name string) argv { return argv{"HDEL", "k", name} },
	},
	"SSCAN": {
		argv{"SSCAN", "k"}, 1,
		func(name string) argv { return argv{"SADD", "k", name} },
		func(name string) argv { return argv{"SREM", "k", name} },
	},
}

// scanAll counts how often each name comes up, and calls between after each page.
func (c *client) scanAll(s scannable, between func(), options ...string) map[string]int {
	seen, cursor := map[string]int{}, "0"
	for range 10_000 {
		page := c.call(slices.Concat(s.scan, argv{cursor}, options)...)
		for items := range slices.Chunk(page.items[1].texts(), s.stride) {
			seen[items[0]]++
		}
		if cursor = page.items[0].text; cursor == "0" {
			return seen
		}
		between()
	}
	c.t.Fatalf("the scan does not end")
	return nil
}

func TestScanFindsWhatStaysWhileTheRestGrowsAndShrinks(t *testing.T) {
	for name, s := range scannables {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			c, random := newClient(t, drawLayout(t)), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
			staying, passing := rapid.IntRange(1, 40).Draw(t, "staying"), 0
			for i := range staying {
				c.pipeline(s.add("stay" + strconv.Itoa(i)))
			}
			resizesLeft := 8
			resize := func() {
				resizesLeft--
				if resizesLeft < 0 {
					return
				}
				commands := []argv{s.add("stay" + strconv.Itoa(random.IntN(staying)))} // A member that gets a new score must still be found.
				target := random.IntN(2) * random.IntN(300)
				for ; passing < target; passing++ {
					commands = append(commands, s.add("pass"+strconv.Itoa(passing)))
				}
				for ; passing > target; passing-- {
					commands = append(commands, s.remove("pass"+strconv.Itoa(passing-1)))
				}
				c.pipeline(commands...)
			}
			resize()
			seen := c.scanAll(s, resize, "COUNT", strconv.Itoa(rapid.IntRange(1, 20).Draw(t, "count")))
			for i := range staying {
				if n := seen["stay"+strconv.Itoa(i)]; n != 1 {
					t.Fatalf("stay%d came up %d times", i, n)
				}
			}
		}))
	}
}

func TestScanFiltersEveryPage(t *testing.T) {
	for name, s := range scannables {
		c := newClient(t, tinyLayout())
		for i := range 200 {
			c.pipeline(s.add(strconv.Itoa(i)))
		}
		pages := 1
		seen := c.scanAll(s, func() { pages++ }, "MATCH", "1?")
		if len(seen) != 10 || seen["10"] != 1 || seen["19"] != 1 {
			t.Errorf("%s found %v", name, seen)
		}
		// COUNT bounds the work of a call, so names that do not match count too.
		if pages < 5 {
			t.Errorf("%s passed 200 names in %d pages", name, pages)
		}
	}
}
