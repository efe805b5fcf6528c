package main

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

const pageOfTwoEvents = "*2\r\n$3\r\na-b\r\n*2\r\n" +
	"*10\r\n$4\r\ntype\r\n$3\r\nset\r\n$7\r\nversion\r\n:7\r\n$6\r\nmember\r\n$4\r\na\r\nb\r\n$5\r\nscore\r\n$2\r\n12\r\n$8\r\nprevious\r\n$1\r\n5\r\n" +
	"*4\r\n$4\r\ntype\r\n$6\r\ndelete\r\n$3\r\nkey\r\n$1\r\nk\r\n"

func parseText(page string) (next string, events []string, err error) {
	next, err = parsePage(bufio.NewReaderSize(iotest.OneByteReader(strings.NewReader(page)), 32), func(e *event) error {
		events = append(events, fmt.Sprintf("%s %q %q %d %v %v", e.kind, e.key, e.member, e.version, e.score, e.previous))
		return nil
	})
	return next, events, err
}

func TestAPageIsParsedFromAnyPieces(t *testing.T) {
	want := []string{`set "" "a\r\nb" 7 12 5`, `delete "k" "" 0 0 0`}
	if next, events, err := parseText(pageOfTwoEvents); next != "a-b" || !slices.Equal(events, want) || err != nil {
		t.Errorf("got %q and %q, %v", next, events, err)
	}
}

func TestACutOrRefusedPageIsAnError(t *testing.T) {
	for length := range len(pageOfTwoEvents) {
		if _, _, err := parseText(pageOfTwoEvents[:length]); err == nil {
			t.Errorf("the first %d bytes were accepted", length)
		}
	}
	if _, _, err := parseText("-FEEDGAP scan again\r\n"); err == nil || !strings.Contains(err.Error(), "FEEDGAP") {
		t.Errorf("got %v", err)
	}
}

func TestATallyNoticesAMissingOrOtherEvent(t *testing.T) {
	writes := increments{numberedNames, 1000}
	want := writes.tally(0, 50)
	for _, other := range []tally{writes.tally(0, 49), writes.tally(1, 51), increments{uuidNames, 1000}.tally(0, 50)} {
		if other.expect(want) == nil {
			t.Errorf("%+v passed for %+v", other, want)
		}
	}
}

func TestEveryBurstOfAStallGetsItsOwnLag(t *testing.T) {
	s := schedule{time.Unix(1_800_000_000, 0)}
	lags := s.appendLags(nil, s.marker(-1), s.due(0))
	lags = s.appendLags(lags, s.marker(0), s.due(2))
	lags = s.appendLags(lags, s.marker(0), s.due(100))
	lags = s.appendLags(lags, s.marker(2), s.due(201))
	if want := []float64{0.01, 1, 0.995}; !slices.Equal(lags, want) {
		t.Errorf("got %v, want %v", lags, want)
	}
}

func TestMessagesAreCountedInAnyPieces(t *testing.T) {
	message := appendCommand(nil, "message", "channel", "*3\r\n")
	var scanner replyScanner
	for piece := range slices.Chunk(slices.Repeat(message, 3), 5) {
		if _, err := scanner.scan(piece); err != nil {
			t.Fatal(err)
		}
	}
	if scanner.arrays != 3 {
		t.Errorf("got %d, want 3", scanner.arrays)
	}
}

func TestARunWithoutMessagesIsAnError(t *testing.T) {
	g := gameRun{table: newTable("Case", "Result")}
	if g.notePushes("case", []sample{{messagesPerSecond: 9}, {}, {messagesPerSecond: 9}}) == nil {
		t.Error("it was accepted")
	}
}
