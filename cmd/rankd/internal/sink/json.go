package sink

import (
	"strconv"

	"rankd/cmd/rankd/internal/rows"
)

// appendJSON appends an event as one object. A score is a string, since JSON has no infinity and most readers round a large integer.
func (e *Event) appendJSON(line []byte) []byte {
	line = append(append(append(line, `{"type":"`...), e.Type...), `",`...)
	line = e.appendIdentity(line)
	if !e.AllKeys {
		line = appendText(line, "key", e.Key)
	}
	line = appendNumber(appendNumber(line, "time", e.Time), "version", e.Version)
	for _, entry := range [...][2]string{{"score", e.Score}, {"previous", e.Previous}, {"data", e.Data}, {"archive", e.Archive}, {"erased", e.Erased}} {
		if entry[1] != "" {
			line = appendText(line, entry[0], entry[1])
		}
	}
	if e.Tie != 0 {
		line = appendNumber(line, "tie", e.Tie)
	}
	return append(line, '}')
}

// appendIdentity appends the entries that name the event's row, or else its board or its database.
func (e *Event) appendIdentity(line []byte) []byte {
	line = strconv.AppendInt(append(line, `"db":`...), int64(e.DB), 10)
	if !e.AllKeys {
		line = appendNumber(appendText(line, "board", e.Board()), "season", int64(e.Season))
	}
	if e.Type == typeSet || e.Type == typeRemove {
		line = appendText(line, "member", e.Member)
	}
	return line
}

func appendNumber(line []byte, name string, n int64) []byte {
	line = append(append(append(line, `,"`...), name...), `":`...)
	return strconv.AppendInt(line, n, 10)
}

func appendText(line []byte, name, text string) []byte {
	return append(append(line, ','), rows.JSONField(name, text)...)
}
