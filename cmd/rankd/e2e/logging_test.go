package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestJSONLogHoldsOnlyJSON(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	p := start(t, dir, "--log-format", "json", "--log-level", "debug")
	locked := launch(t, binary, dir, "--log-format", "json")
	locked.expectRefusal(`"level":"ERROR"`)
	mistyped := launch(t, binary, dir, "--log-format", "json", "--log-level", "loud")
	mistyped.expectRefusal("--log-level")
	p.terminate()
	expectContains(t, p.output(), `"level":"DEBUG"`, `"msg":"stopping"`)
	for line := range strings.Lines(p.output() + locked.output() + mistyped.output()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("%q is not JSON", line)
		}
	}
}

func TestLogLevelHidesLesserLines(t *testing.T) {
	t.Parallel()
	p := spawn(t, binary, freePort(t), t.TempDir(), "--log-level", "warn")
	eventually(t, "the server listens", p.listens)
	p.connect().expect("CONFIG GET log-level", "[log-level warn]")
	p.terminate()
	if strings.Contains(p.output(), "level=INFO") {
		t.Errorf("the log is %q", p.output())
	}
}
