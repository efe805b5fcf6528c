package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"strconv"
)

// startLosslessFeed gives the feed its largest size, so that it drops no event.
func (s *server) startLosslessFeed(ctx context.Context) error {
	return s.call(ctx, "LB.FEED", "ON", "MAXBYTES", strconv.FormatInt(64<<30, 10)).Err()
}

type feedInfo struct {
	sizeBytes, events int64
	cursor            string
}

func (s *server) describeFeed(ctx context.Context) (info feedInfo, err error) {
	reply, err := s.call(ctx, "LB.FEED", "INFO").Slice()
	for i := 0; i+1 < len(reply); i += 2 {
		switch reply[i] {
		case "bytes":
			info.sizeBytes, _ = reply[i+1].(int64)
		case "events":
			info.events, _ = reply[i+1].(int64)
		case "cursor":
			info.cursor, _ = reply[i+1].(string)
		}
	}
	if err == nil && info.cursor == "" {
		err = fmt.Errorf("LB.FEED INFO gave %v, want a feed that is on", reply)
	}
	return info, err
}

// A tally sums up some increments. It does not depend on their order, which the server decides.
type tally struct {
	events int
	// checksum adds up the points of each increment times a hash of its member.
	checksum uint64
}

func (t *tally) add(member []byte, points int) {
	t.events++
	t.checksum += uint64(points) * uint64(crc32.ChecksumIEEE(member))
}

func (t tally) expect(want tally) error {
	if t != want {
		return fmt.Errorf("the feed gave %d events with the checksum %x, want %d with %x", t.events, t.checksum, want.events, want.checksum)
	}
	return nil
}

// tally sums up the requests whose numbers are in [from, to).
func (i increments) tally(from, to int) (t tally) {
	for n := from; n < to; n++ {
		id, points := i.draw(n)
		t.add(i.names.appendName(nil, id), points)
	}
	return t
}

// tallyEvents reads the feed from a cursor to its end. It accepts only changes of the board's rows, in the
// order of their versions.
func tallyEvents(ctx context.Context, s *server, cursor string, newReader newPageReader) (t tally, err error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	readPage, err := newReader(ctx, s)
	var lastVersion int64
	visit := func(e *event) error {
		if string(e.kind) != "set" || string(e.key) != boardKey || e.version <= lastVersion {
			return fmt.Errorf("after version %d came a %q of %q with version %d", lastVersion, e.kind, e.key, e.version)
		}
		lastVersion = e.version
		t.add(e.member, int(e.score-e.previous))
		return nil
	}
	for previous := ""; err == nil && cursor != previous; {
		previous = cursor
		cursor, err = readPage(cursor, visit)
	}
	return t, err
}
