package web

import (
	"fmt"
	"hash/crc32"
	"net/url"
	"unicode/utf8"
)

// name represents a key or member in JSON, even if its bytes are not UTF-8.
type name struct {
	Text string `json:"text"`
	ID   string `json:"id"` // the exact bytes, escaped for a query string
}

func nameOf(raw string) name { return name{Text: textOf(raw), ID: url.QueryEscape(raw)} }

// textOf returns one short line by which people can tell some bytes from others. A long text keeps both
// of its ends, and a checksum stands for its middle.
func textOf(raw string) string {
	const maxShownBytes, endBytes = 200, 80
	if len(raw) <= maxShownBytes {
		return quoteIfUnclear(raw)
	}
	headEnd, tailStart := runeStart(raw, endBytes), runeStart(raw, len(raw)-endBytes)
	return quoteIfUnclear(fmt.Sprintf("%s…%08x…%s", raw[:headEnd], crc32.ChecksumIEEE([]byte(raw)), raw[tailStart:]))
}

// runeStart moves a position back to the start of its character.
func runeStart(text string, position int) int {
	for limit := position - utf8.UTFMax + 1; position > limit && !utf8.RuneStart(text[position]); {
		position--
	}
	return position
}
