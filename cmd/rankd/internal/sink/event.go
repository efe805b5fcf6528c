package sink

import (
	"fmt"
	"slices"
)

// The types of the feed's events, and the two that a sink makes of a rescan.
const (
	typeSet    = "set"
	typeRemove = "remove"
	typeSeason = "season"
	typeDelete = "delete"
	typeRescan = "rescan"
	// typeScanned follows the rows of a scan, and says that any row with a lower version is gone.
	typeScanned = "scanned"
	// typeErase removes the row whose member has the digest Erased.
	typeErase = "erase"
)

// Event is an event of the feed, or a row that a scan has read. A string that does not apply is empty.
type Event struct {
	Type string
	DB   int
	Key  string
	// AllKeys says that the event is for the whole database.
	AllKeys                       bool
	Season                        int
	Time, Version, Tie            int64
	Member, Score, Previous, Data string
	Archive, Erased               string

	hasTwin bool
	naming  naming
}

// Board is the event's key, or for an archive the name of its board. A row so keeps its board and its
// season when the season ends, and a target need not move it.
func (e *Event) Board() string { return e.naming.board(e.Key, e.Season) }

// parseEvent ignores the entries that it does not know, which a newer server may send.
func parseEvent(reply any) (e Event, err error) {
	entries, isList := reply.([]any)
	if !isList || len(entries)%2 != 0 {
		return e, fmt.Errorf("the server sent %v as an event", reply)
	}
	for entry := range slices.Chunk(entries, 2) {
		text, _ := entry[1].(string)
		number, _ := entry[1].(int64)
		switch entry[0] {
		case "type":
			e.Type = text
		case "db":
			e.DB = int(number)
		case "key":
			e.Key, e.AllKeys = text, entry[1] == nil
		case "time":
			e.Time = number
		case "version":
			e.Version = number
		case "member":
			e.Member = text
		case "score":
			e.Score = text
		case "previous":
			e.Previous = text
		case "data":
			e.Data = text
		case "season":
			e.Season = int(number)
		case "tie":
			e.Tie = number
		case "archive":
			e.Archive = text
		case "erased":
			e.Erased = text
		}
	}
	return e, nil
}
