package logging

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestAnUnreadLogDropsLinesAndSaysSo(t *testing.T) {
	reader, writer := io.Pipe()
	defer func() { _ = reader.Close() }()
	log, filler := New(writer, "info", "text"), strings.Repeat("x", 1000)
	const lines = 4 * maxQueuedBytes / 1000
	for range lines {
		log.Info(filler)
	}
	kept := 0
	for scanner := bufio.NewScanner(reader); scanner.Scan() && !strings.Contains(scanner.Text(), "dropped"); {
		kept++
	}
	if kept == 0 || kept > lines*3/4 {
		t.Errorf("%d of %d lines were kept", kept, lines)
	}
}
