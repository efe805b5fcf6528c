package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestMissingPeerIsLeftOutWithInstallHint(t *testing.T) {
	for p, want := range map[peer]string{
		redisPeer:  "micromamba create -p DIR -c conda-forge redis-server=8.8",
		valkeyPeer: "micromamba create -p DIR -c conda-forge valkey-server=9.1",
	} {
		var l programSet
		l.addPeer(t.Context(), p, filepath.Join(t.TempDir(), "absent"))
		if len(l.servers) != 0 || len(l.warnings) != 1 || !strings.Contains(l.warnings[0], want) {
			t.Errorf("got %+v, want only a warning with %q", l, want)
		}
	}
}

func TestValkeyDoesNotPassForRedis(t *testing.T) {
	alias := program{path: "redis-server", version: "Valkey server v=9.1.0 bits=64"}
	if redisPeer.checkIdentity(alias) == nil {
		t.Error("accepted as Redis")
	}
	if err := valkeyPeer.checkIdentity(alias); err != nil {
		t.Errorf("refused as Valkey: %v", err)
	}
}

func TestOtherReleasesAreNoticed(t *testing.T) {
	for version, want := range map[string]bool{"8.8.3": true, "8.80.0": false, "7.0.15": false} {
		if got := redisPeer.isUsualRelease(program{version: "Redis server v=" + version}); got != want {
			t.Errorf("%s: got %v, want %v", version, got, want)
		}
	}
}
