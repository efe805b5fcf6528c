package web

import (
	"net/url"
	"slices"
	"strconv"
)

// searchedBans bounds the search for one ban, since no command looks a ban up by name.
const searchedBans = 10_000

type playerView struct {
	Name   name   `json:"name"`
	Rank   int64  `json:"rank"` // 0 for a player who is not on the board
	Total  int64  `json:"total"`
	Data   string `json:"data"` // whole
	Around []row  `json:"around"`
	// IsBanned is nil if that is not known.
	IsBanned *bool `json:"isBanned"`
}

func (s *site) player(query url.Values) (playerView, error) {
	key, member := query.Get("key"), query.Get("member")
	r, err := s.readBoard(query, s.withData("lb.rank", key, member), s.withData("lb.around", key, member, "3"))
	if err != nil {
		return playerView{}, err
	}
	view := playerView{Name: nameOf(member), Rank: r[0].field("rank").Int(), Total: r[0].field("total").Int(), Around: rowsOf(r[1])}
	if data := r[0].field("data").String(); data != "" {
		view.Data = quoteIfUnclear(data)
	}
	if view.Rank == 0 && s.user.may("lb.bans", "0", "count", strconv.Itoa(searchedBans)) {
		banned, cursor, err := s.readBans(query, "0", searchedBans)
		if isBanned := slices.Contains(banned, member); err == nil && (isBanned || cursor == "0") {
			view.IsBanned = &isBanned
		}
	}
	return view, nil
}
