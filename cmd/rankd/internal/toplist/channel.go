package toplist

import (
	"fmt"
	"strconv"
	"strings"

	"rankd/engine"
)

const (
	channelPrefix = "__top@"
	// maxRows bounds what one list costs to read and to send ten times a second.
	maxRows = 1000
	// maxRowsInAll bounds the memory of a node's lists, and the work of a round.
	maxRowsInAll = 1_000_000
)

type boardKey struct {
	db   int
	name string
}

// IsChannel reports whether a channel's name asks for a top list.
func IsChannel(channel string) bool { return strings.HasPrefix(channel, channelPrefix) }

var errChannel = fmt.Errorf("ERR a top list is named __top@DB__:COUNT:KEY, with a DB below %d and a COUNT from 1 to %d", engine.Databases, maxRows)

func parseChannel(channel string) (board boardKey, rows int, err error) {
	dbText, rest, _ := strings.Cut(strings.TrimPrefix(channel, channelPrefix), "__:")
	rowsText, name, hasName := strings.Cut(rest, ":")
	db, errDB := strconv.Atoi(dbText)
	rows, errRows := strconv.Atoi(rowsText)
	if !hasName || errDB != nil || errRows != nil || db < 0 || db >= engine.Databases || rows < 1 || rows > maxRows {
		return board, 0, errChannel
	}
	return boardKey{db, name}, rows, nil
}
