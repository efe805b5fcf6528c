package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestStartIsRefusedInOneLine(t *testing.T) {
	dir := t.TempDir()
	p := start(t, dir)
	launchOn(t, binary, p.port, t.TempDir()).expectRefusal("already in use")
	launch(t, binary, dir).expectRefusal("locked by another process")
	launch(t, binary, t.TempDir(), "--no-such-flag").expectRefusal("no-such-flag")
	launch(t, binary, t.TempDir(), "--client-output-limit", "lots").expectRefusal("must be a memory value")
	p.terminate()

	format := filepath.Join(dir, "FORMAT")
	launch(t, binary, format).expectRefusal("not a folder")
	must(t, os.WriteFile(format, []byte("rankd data format 99\n"), 0o600))
	launch(t, binary, dir).expectRefusal("newer rankd")
}

func TestFlippedBitStopsTheStart(t *testing.T) {
	original := t.TempDir()
	p := start(t, original)
	c := p.connect()
	c.expect("ZADD board 1 only-in-the-snapshot", ":1")
	c.expect("SAVE", "+OK")
	c.expect("ZADD board 2 early-in-the-log", ":1")
	c.expect("ZADD board 3 last-in-the-log", ":1")
	p.terminate()

	for _, member := range []string{"only-in-the-snapshot", "early-in-the-log", "last-in-the-log"} {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(original)))
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			must(t, err)
			if at := bytes.Index(content, []byte(member)); at >= 0 {
				content[at] ^= 4
			}
			return os.WriteFile(path, content, 0o600)
		}))
		expectRefusalWithoutChanges(t, dir, "damaged")
		launch(t, binary, dir).expectRefusal("damaged") // The first start must have left the damage in place.
	}

	must(t, os.RemoveAll(filepath.Join(original, "snapshots")))
	expectRefusalWithoutChanges(t, original, "neither the log nor a snapshot")
}
