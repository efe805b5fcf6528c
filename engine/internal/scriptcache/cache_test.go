package scriptcache

import (
	"testing"

	"rankd/engine/internal/script"
)

func TestScriptCacheIsBoundedInBytes(t *testing.T) {
	var cache Cache
	add := func(sha string, isLoaded bool) error {
		return cache.add(&cachedScript{program: &script.Program{SHA: sha}, sizeBytes: maxBytes/2 + 1}, isLoaded)
	}
	if add("old", false) != nil || add("new", false) != nil || cache.find("old") != nil || cache.find("new") == nil {
		t.Error("a large script did not take the place of an older one")
	}
	if add("kept", true) != nil || add("refused", true) == nil || cache.find("kept") == nil {
		t.Error("loaded scripts are not refused at the limit")
	}
}
