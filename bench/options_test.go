package main

import (
	"io"
	"strings"
	"testing"
)

func TestOnlySelectsCasesByName(t *testing.T) {
	opts, err := parseOptions([]string{"--only", "^zincrby-p1$"}, io.Discard)
	if err != nil || len(opts.workloads) != 1 || opts.workloads[0].name != "zincrby-p1" {
		t.Errorf("got %+v, %v", opts.workloads, err)
	}
}

func TestOnlySelectsGameCases(t *testing.T) {
	opts, err := parseOptions([]string{"--only", "games-window"}, io.Discard)
	if err != nil || len(opts.workloads) != 0 || len(opts.gameCases) != 1 || opts.gameCases[0].name != "games-window" {
		t.Errorf("got %+v and %+v, %v", opts.workloads, opts.gameCases, err)
	}
}

func TestOnlySelectsChangeCases(t *testing.T) {
	opts, err := parseOptions([]string{"--only", "changes-drain"}, io.Discard)
	if err != nil || len(opts.gameCases) != 0 || len(opts.changeCases) != 1 || opts.changeCases[0].name != "changes-drain" {
		t.Errorf("got %+v and %+v, %v", opts.gameCases, opts.changeCases, err)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, args := range []string{"--members 0", "--group-members 0", "--spread-members 0", "--rounds 0", "--seconds 0", "--seconds NaN", "--only (", "--only nothing", "stray", "--suites none", "--names none"} {
		if _, err := parseOptions(strings.Fields(args), io.Discard); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
