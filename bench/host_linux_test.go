package main

import (
	"os"
	"testing"
	"time"
)

func TestCPUTimeIsUserPlusSystem(t *testing.T) {
	got, err := parseCPUTime("42 (odd) name) S 1 42 42 0 -1 4194304 900 0 0 0 150 25 7 7 20 0 4\n")
	if want := 1750 * time.Millisecond; err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := parseCPUTime("42 (short) S 1"); err == nil {
		t.Error("a short line was accepted")
	}
}

func TestOwnProcessHasResidentMemory(t *testing.T) {
	if got, err := processUsage(os.Getpid()); err != nil || got.residentBytes <= 0 {
		t.Errorf("got %+v, %v", got, err)
	}
}
