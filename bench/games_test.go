package main

import (
	"strconv"
	"testing"
	"time"
)

func TestPipelinesContinueTheirStream(t *testing.T) {
	stream := &requestStream{request: func(n int) []string { return []string{"ECHO", strconv.Itoa(n)} }, sent: 7}
	pipeline := newPipelineTemplate(workload{pipeline: 2, names: numberedNames, stream: stream}, nil, 1)
	pipeline.draw()
	want := appendCommand(appendCommand(nil, "ECHO", "9"), "ECHO", "10")
	if got := pipeline.draw(); string(got) != string(want) || stream.sent != 11 {
		t.Errorf("got %q with %d sent, want %q with 11", got, stream.sent, want)
	}
}

func TestWindowSizeCountsThePlayersWithPoints(t *testing.T) {
	const members = 1234
	w := newWindowBoard(members)
	for turns := range maxAttempts + 2 {
		players := 0
		for id := range members {
			if w.sumAfter(turns, id) > 0 {
				players++
			}
		}
		if got := w.sizeAfter(turns); got != players {
			t.Errorf("after %d turns: got %d, want %d", turns, got, players)
		}
	}
}

func TestBoundaryIsTheNextSecondInUTC(t *testing.T) {
	boundary, cron := boundaryAfter(time.Date(2030, time.March, 1, 1, 4, 59, 5e8, time.FixedZone("", 2*3600)))
	if want := time.Date(2030, time.February, 28, 23, 5, 0, 0, time.UTC); !boundary.Equal(want) || cron != "0 5 23 28 2 *" {
		t.Errorf("got %v and %q", boundary, cron)
	}
}
