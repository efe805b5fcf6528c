package toplist

import (
	"encoding/hex"
	"encoding/json"
	"unicode/utf8"
)

// row is a line of a top list.
type row struct {
	member, score, data string
}

// jsonRow gives bytes that are not UTF-8 in hexadecimal and under another name, as an export does.
type jsonRow struct {
	Rank      int     `json:"rank,omitempty"`
	Member    *string `json:"member,omitempty"` // is a pointer, because a member may be empty
	MemberHex string  `json:"member_hex,omitempty"`
	Score     string  `json:"score,omitempty"`
	Data      string  `json:"data,omitempty"`
	DataHex   string  `json:"data_hex,omitempty"`
}

func (r row) toJSON(rank int) jsonRow {
	j := jsonRow{Rank: rank, Member: &r.member, Score: r.score, Data: r.data}
	if !utf8.ValidString(r.member) {
		j.Member, j.MemberHex = nil, hex.EncodeToString([]byte(r.member))
	}
	if !utf8.ValidString(r.data) {
		j.Data, j.DataHex = "", hex.EncodeToString([]byte(r.data))
	}
	return j
}

func listMessage(rows []row) []byte {
	list := struct {
		Type string    `json:"type"`
		Rows []jsonRow `json:"rows"`
	}{"list", make([]jsonRow, len(rows))}
	for i, r := range rows {
		list.Rows[i] = r.toJSON(i + 1)
	}
	message, _ := json.Marshal(list) // Encoding strings and numbers cannot fail.
	return message
}

// changesMessage returns nil if the lists are equal. It leaves out a row that has only been pushed up or
// down by others, since one jump to the top would otherwise repeat the whole list.
func changesMessage(before, after []row) []byte {
	changes := struct {
		Type    string    `json:"type"`
		Entered []jsonRow `json:"entered"`
		Moved   []jsonRow `json:"moved"`
		Left    []jsonRow `json:"left"`
	}{"changes", []jsonRow{}, []jsonRow{}, []jsonRow{}}
	formerPlaces := make(map[string]int, len(before))
	for place, r := range before {
		formerPlaces[r.member] = place
	}
	lastKept := -1
	for place, r := range after {
		former, wasListed := formerPlaces[r.member]
		delete(formerPlaces, r.member)
		switch {
		case !wasListed:
			changes.Entered = append(changes.Entered, r.toJSON(place+1))
		case before[former] != r || former < lastKept:
			changes.Moved = append(changes.Moved, r.toJSON(place+1))
		default:
			lastKept = former
		}
	}
	for _, r := range before {
		if _, hasLeft := formerPlaces[r.member]; hasLeft {
			changes.Left = append(changes.Left, row{member: r.member}.toJSON(0))
		}
	}
	if len(changes.Entered)+len(changes.Moved)+len(changes.Left) == 0 {
		return nil
	}
	message, _ := json.Marshal(changes) // Encoding strings and numbers cannot fail.
	return message
}
