package main

import "testing"

func TestBackgroundWorkIsReadFromInfo(t *testing.T) {
	for info, wantIdle := range map[string]bool{
		"# Persistence\r\nloading:0\r\nrdb_bgsave_in_progress:0\r\naof_enabled:1\r\n": true,
		"# Persistence\r\nloading:0\r\nrdb_bgsave_in_progress:1\r\n":                  false,
		"loading:1\r\n": false,
	} {
		if err := checkIdle(info); (err == nil) != wantIdle {
			t.Errorf("%q: got %v, want idle %v", info, err, wantIdle)
		}
	}
}

func TestNoPortIsGivenTwice(t *testing.T) {
	given := map[string]bool{}
	for range 1000 {
		port, err := freePort()
		if err != nil || given[port] {
			t.Fatalf("got port %s and error %v after %d others", port, err, len(given))
		}
		given[port] = true
	}
}
