package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"rankd/cmd/rankd/internal/groups"
)

const listedBans = 50

type bansView struct {
	Members []name `json:"members"`
	Cursor  string `json:"cursor"` // for the next page, or "0" after the last
}

func (s *site) bans(query url.Values) (bansView, error) {
	cursor := cmp.Or(query.Get("cursor"), "0")
	if _, err := strconv.ParseUint(cursor, 10, 63); err != nil {
		return bansView{}, errBadQuery
	}
	members, cursor, err := s.readBans(query, cursor, listedBans)
	view := bansView{Members: []name{}, Cursor: cursor}
	for _, member := range members {
		view.Members = append(view.Members, nameOf(member))
	}
	return view, err
}

// readBans lists some bans of the database that the query names, oldest first.
func (s *site) readBans(query url.Values, cursor string, count int) (members []string, next string, err error) {
	db, err := databaseOf(query)
	if err != nil || !s.hasGameFeatures() {
		return nil, "0", err
	}
	r, err := s.readOn(s.groupForBans(), db, []string{"lb.bans", cursor, "count", strconv.Itoa(count)})
	if err != nil {
		return nil, "0", err
	}
	for _, member := range r[0].items()[1].items() {
		members = append(members, member.String())
	}
	return members, r[0].items()[0].String(), nil
}

// groupForBans names another group if this node's own is down. All groups have the same bans.
func (s *site) groupForBans() string {
	if s.sharding != nil && s.sharding.Self.Down {
		if i := slices.IndexFunc(s.sharding.Groups, func(g *groups.Group) bool { return !g.Down }); i >= 0 {
			return s.sharding.Groups[i].Name
		}
	}
	return ""
}
