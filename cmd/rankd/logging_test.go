package main

import (
	"encoding/json"
	"errors"
	"log/slog"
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

func TestACgroupLimitThatClientsCanPassIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		maxMemoryBytes int
		err            error
		want           string
	}{{0, nil, "maxmemory is not set"}, {513 << 20, nil, "above the cgroup's limit"}, {512 << 20, nil, ""}, {0, errors.New("no limit"), ""}} {
		var log strings.Builder
		warnOfCgroupLimit(slog.New(slog.NewTextHandler(&log, nil)), c.maxMemoryBytes, func() (int, error) { return 1 << 30, c.err })
		if got := log.String(); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v logged %q", c, got)
		}
	}
}
