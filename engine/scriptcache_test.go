package engine

import (
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/script"
)

func TestScriptsOfEvalGiveWayAndLoadedOnesStay(t *testing.T) {
	c := newClient(t, tinyLayout())
	source := func(n int) string { return "return " + strconv.Itoa(n) }
	bySHA := func(n int) string { return "EVALSHA " + strings.ToUpper(script.SHA([]byte(source(n)))) + " 0" }
	const loaded, promoted, used, unused = 0, 1, 2, 3
	for _, n := range []int{promoted, used, unused} {
		c.call("EVAL", source(n), "0")
	}
	for _, n := range []int{loaded, promoted} {
		if _, err := c.engine.LoadScript([]byte(source(n))); err != nil {
			t.Fatal(err)
		}
		c.call("EVAL", source(n), "0")
	}
	for n := range maxEvalScripts {
		c.call("EVAL", source(10+n), "0")
		c.expect(bySHA(used), "2")
	}
	c.expect(bySHA(loaded), "0")
	c.expect(bySHA(promoted), "1")
	c.expect(bySHA(unused), "-"+string(errNoScript))
	if n := c.engine.CountScripts(); n != maxEvalScripts+2 {
		t.Errorf("%d scripts are cached", n)
	}
	c.engine.FlushScripts()
	c.expect(bySHA(loaded), "-"+string(errNoScript))
}

func TestScriptCacheIsBoundedInBytes(t *testing.T) {
	var cache scriptCache
	add := func(sha string, keep bool) error {
		return cache.add(&cachedScript{program: &script.Program{SHA: sha}, sizeBytes: maxScriptBytes/2 + 1}, keep)
	}
	if add("old", false) != nil || add("new", false) != nil || cache.find("old") != nil || cache.find("new") == nil {
		t.Error("a large script did not take the place of an older one")
	}
	if add("kept", true) != nil || add("refused", true) == nil || cache.find("kept") == nil {
		t.Error("loaded scripts are not refused at the limit")
	}
}
