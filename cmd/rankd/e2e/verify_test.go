package e2e

import (
	"bytes"
	encoding "encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// forgeSnapshot changes some text in a snapshot's last frame and recomputes the checksum. A fault in
// memory would have the same result.
func forgeSnapshot(t *testing.T, dir, from, to string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "snapshots", "*.snapshot"))
	content, err := os.ReadFile(paths[0])
	must(t, err)
	const lengthBytes, headerBytes = 8, 12
	start := bytes.Index(content, []byte(from))
	copy(content[start:], to)
	for int(encoding.LittleEndian.Uint64(content[start:])) != len(content)-start-headerBytes {
		start--
	}
	frame, table := content[start:], crc32.MakeTable(crc32.Castagnoli)
	encoding.LittleEndian.PutUint32(frame[lengthBytes:], crc32.Update(crc32.Checksum(frame[:lengthBytes], table), table, frame[headerBytes:]))
	must(t, os.WriteFile(paths[0], content, 0o600))
}

func TestVerifyNamesTheKeysThatDiffer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	victim := followers[0]
	leader.connect().fill("same", 1000)
	leader.expectEventually("ZADD board 1 the-right-member", ":1")
	leader.expectEventually("SET the-right-name 1", "+OK")
	c.verify()

	victim.expectEventually("SAVE", "+OK")
	victim.terminate()
	eventually(t, "verify reports the absent node", func() bool {
		output, succeeded := leader.clusterCommand("verify")
		return !succeeded && strings.Contains(output, victim.name+" could not be compared")
	})
	forgeSnapshot(t, victim.dir, "the-right-member", "the-wrong-member")
	forgeSnapshot(t, victim.dir, "the-right-name", "the-wrong-name")
	victim.start()
	output, succeeded := followers[1].clusterCommand("verify")
	expectContains(t, output, `key "board" of database 0 differs: one value on`, "rankd: the nodes differ after entry",
		`"the-right-name" of database 0 differs`, "; missing on "+victim.name, `"the-wrong-name" of database 0 differs: one value on `+victim.name+";")
	if succeeded || strings.Contains(output, `"same"`) {
		t.Errorf("verify succeeded (%v) with:\n%s", succeeded, output)
	}

	victim.terminate()
	victim.wipe()
	victim.start()
}

func TestVerifyRunsBesideWritesAndSnapshots(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leaderOf(c.nodes).connect().fill("board", 100_000)
	h, stop := recordHistory(t, c)
	defer stop()
	for range 5 {
		h.awaitProgress()
		for _, n := range c.nodes {
			n.ask("BGSAVE")
		}
		c.verify()
	}
	expectContains(t, runTool(t, "", binary, "cluster", "verify", "--addr", start(t, t.TempDir()).address()), "All nodes hold the same data")
}
