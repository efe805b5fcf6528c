package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// describeTree lists everything below dir except the lock files, with each file's time and digest.
func describeTree(t *testing.T, dir string) string {
	t.Helper()
	var tree strings.Builder
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Name() == "rankd.lock" || info.Name() == "LOCK" {
			return err
		}
		if info.IsDir() {
			fmt.Fprintln(&tree, path)
			return nil
		}
		content, err := os.ReadFile(path)
		fmt.Fprintf(&tree, "%s %v %x\n", path, info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return tree.String()
}

func expectRefusalWithoutChanges(t *testing.T, dir, words string) {
	t.Helper()
	before := describeTree(t, dir)
	launch(t, binary, dir).expectRefusal(words)
	if after := describeTree(t, dir); after != before {
		t.Fatalf("the refusal changed\n%s\ninto\n%s", before, after)
	}
}

// flipBitOf flips a bit of text in each file that matches the pattern and contains the text.
func flipBitOf(t *testing.T, pattern, text string) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	must(t, err)
	flipped := false
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		if at := bytes.Index(content, []byte(text)); at >= 0 {
			content[at] ^= 4
			must(t, os.WriteFile(path, content, 0o600))
			flipped = true
		}
	}
	if !flipped {
		t.Fatalf("none of %q holds %q", paths, text)
	}
}

func TestMissingLogStopsTheStart(t *testing.T) {
	written := t.TempDir()
	p := start(t, written)
	p.connect().expect("MSET a 1 b 2", "+OK")
	p.kill()

	for _, original := range []string{written, "testdata/format1"} {
		for _, lost := range [][]string{{"wal"}, {"wal/entries", "wal/state"}, {"wal", "snapshots"}} {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(original)))
			for _, name := range lost {
				must(t, os.RemoveAll(filepath.Join(dir, name)))
			}
			expectRefusalWithoutChanges(t, dir, "is missing")
		}
	}
}

func TestRefusingADamagedSnapshotChangesNoFile(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	c := p.connect()
	c.expect("SET a in-the-snapshot", "+OK")
	c.expect("SAVE", "+OK")
	c.expect("SET b in-the-log", "+OK")
	p.kill()

	flipBitOf(t, filepath.Join(dir, "snapshots", "*"), "in-the-snapshot")
	for _, leftover := range []string{"00000000000000000001.snapshot", "9-1.unfinished"} {
		must(t, os.WriteFile(filepath.Join(dir, "snapshots", leftover), nil, 0o600))
	}
	expectRefusalWithoutChanges(t, dir, "the snapshot is damaged")
}

func TestLeaderReplacesADamagedSnapshotAndTheJoinerSurvives(t *testing.T) {
	address := "127.0.0.1:" + freePort(t)
	c := startCluster(t, 1, "--http-addr", address)
	leader := c.nodes[0]
	leader.expectEventually("SET a in-the-snapshot", "+OK")
	leader.expectEventually("SAVE", "+OK")
	flipBitOf(t, filepath.Join(leader.dir, "snapshots", "*"), "in-the-snapshot")

	c.join().expectEventually("GET a", "in-the-snapshot")
	leader.awaitLog("the stored snapshot is damaged")
	expectContains(t, fetch(t, "http://"+address+"/metrics", http.StatusOK), "rankd_snapshots_damaged_total 1", "rankd_snapshot_damaged 0")
	expectEqualData(c.nodes)
}
