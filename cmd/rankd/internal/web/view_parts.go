package web

import (
	"maps"
	"net/url"
	"slices"
)

// groupParts adds up the parts of a spread board that one group has.
type groupParts struct {
	Group   string `json:"group"` // empty for the parts whose owner is not known
	Parts   int    `json:"parts"`
	Members int64  `json:"members"`
	Bytes   int64  `json:"bytes"`
}

// partsByGroup lists the groups in the order of their names.
func (s *site) partsByGroup(query url.Values) (listed []groupParts, err error) {
	r, err := s.readBoard(query, []string{"lb.info", query.Get("key"), "parts"})
	if err != nil {
		return nil, err
	}
	sums := map[string]groupParts{}
	for _, described := range r[0].items() {
		cells := described.items()
		group := s.ownerOf(int(cells[0].Int()))
		sum := sums[group]
		sums[group] = groupParts{group, sum.Parts + 1, sum.Members + cells[1].Int(), sum.Bytes + cells[2].Int()}
	}
	for _, group := range slices.Sorted(maps.Keys(sums)) {
		listed = append(listed, sums[group])
	}
	return listed, nil
}

// partCount returns 0 unless this node knows the key as a spread board, as it does after a read of it.
func (s *site) partCount(key string) int {
	if s.sharding == nil {
		return 0
	}
	if layout := s.server.Router.Layout([]byte(key)); layout != nil {
		return len(layout.Slots)
	}
	return 0
}
