package web

import (
	"cmp"
	"net/url"
	"strconv"

	"rankd/cmd/rankd/internal/toplist"
)

// topRows is the length of the console's top list, and of each later page.
const topRows = 100

type row struct {
	Rank   int64  `json:"rank"`
	Member name   `json:"member"`
	Score  string `json:"score"`
	Data   string `json:"data,omitempty"` // shortened to one line
}

// rows returns the page that starts at the rank `from`.
func (s *site) rows(query url.Values) ([]row, error) {
	from, err := strconv.ParseInt(cmp.Or(query.Get("from"), "1"), 10, 32)
	if err != nil || from < 1 {
		return nil, errBadQuery
	}
	r, err := s.readBoard(query, s.withData("lb.top", query.Get("key"), strconv.Itoa(topRows), "offset", strconv.FormatInt(from-1, 10)))
	if err != nil {
		return nil, err
	}
	return rowsOf(r[0]), nil
}

// hasGameFeatures reports whether the feature level allows row data, bans and the feed.
func (s *site) hasGameFeatures() bool { return s.node.Engine().Level() >= toplist.DataLevel }

func (s *site) withData(command ...string) []string {
	if s.hasGameFeatures() {
		return append(command, "withdata")
	}
	return command
}

func newRow(rank int64, member, score, data string) row {
	shown := row{Rank: rank, Member: nameOf(member), Score: score}
	if data != "" {
		shown.Data = textOf(data)
	}
	return shown
}

func rowsOf(r reply) []row {
	rows := []row{}
	for _, item := range r.items() {
		cells, data := item.items(), ""
		if len(cells) > 3 {
			data = cells[3].String()
		}
		rows = append(rows, newRow(cells[0].Int(), cells[1].String(), cells[2].String(), data))
	}
	return rows
}
