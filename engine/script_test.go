package engine

import (
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/script"
	"rankd/engine/internal/scriptcache"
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
	for n := range scriptcache.MaxEvalScripts {
		c.call("EVAL", source(10+n), "0")
		c.expect(bySHA(used), "2")
	}
	c.expect(bySHA(loaded), "0")
	c.expect(bySHA(promoted), "1")
	c.expect(bySHA(unused), "-"+scriptcache.ErrNoScript.Error())
	if n := c.engine.CountScripts(); n != scriptcache.MaxEvalScripts+2 {
		t.Errorf("%d scripts are cached", n)
	}
	c.engine.FlushScripts()
	c.expect(bySHA(loaded), "-"+scriptcache.ErrNoScript.Error())
}
