package e2e

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite generated files")

// Every version must open the folder testdata/format1 and its backup, and give the answers in
// format1-reads.txt. The files of a released format must never change.
func TestFormat1Opens(t *testing.T) {
	const folder = "testdata/format1"
	if *update {
		must(t, os.RemoveAll(folder))
		p := start(t, folder)
		playScript(t, p.connect(), folder+"-writes.txt")
		p.terminate()
		copied := t.TempDir()
		must(t, os.CopyFS(copied, os.DirFS(folder)))
		start(t, copied).tool("", "backup", folder+".backup")
	}
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(folder)))
	p := start(t, dir)
	playScript(t, p.connect(), folder+"-reads.txt")

	p.connect().expect("SAVE", "+OK")
	p.kill()
	playScript(t, start(t, dir).connect(), folder+"-reads.txt")

	dir = t.TempDir()
	runTool(t, "", binary, "restore", "--dir", dir, folder+".backup")
	playScript(t, start(t, dir).connect(), folder+"-reads.txt")
}

// playScript runs a file of "command => reply" lines.
func playScript(t *testing.T, c *connection, path string) {
	t.Helper()
	script, err := os.ReadFile(path)
	must(t, err)
	for line := range strings.Lines(string(script)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			command, want, _ := strings.Cut(line, " => ")
			c.expect(command, want)
		}
	}
}
