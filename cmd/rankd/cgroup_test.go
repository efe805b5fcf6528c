package main

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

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
