package web

import (
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"rankd/engine"
	"rankd/engine/slot"
)

const (
	seasonInfix   = ":season:"
	listedSeasons = 24
)

type boardView struct {
	Name   name              `json:"name"`
	Info   map[string]string `json:"info"` // the plain values of LB.INFO
	Fields []field           `json:"fields"`
	// Parent is the board that lists this one as an archive, or nil.
	Parent *name `json:"parent"`
	// Orphan is set for a key that is named like an archive of a board which does not list it. It has that board's name.
	Orphan *season `json:"orphan"`
	// Seasons has the newest archives, or for an archive its neighbours, newest first.
	Seasons     []season `json:"seasons"`
	SeasonCount int      `json:"seasonCount"`
	// These are set only with sharding.
	Group string `json:"group,omitempty"`
	Slot  *int   `json:"slot,omitempty"`
	// Parts says where a spread board is, which has no group or slot of its own.
	Parts []groupParts `json:"parts,omitempty"`
}

type field struct {
	Name      string `json:"name"`
	Direction string `json:"direction"`
}

type season struct {
	Number string `json:"number"`
	Name   name   `json:"name"`
}

func (s *site) board(query url.Values) (boardView, error) {
	key := query.Get("key")
	r, err := s.readBoard(query, []string{"lb.info", key})
	if err != nil {
		return boardView{}, err
	}
	view := boardView{Name: nameOf(key), Info: r[0].fields(), Fields: []field{}}
	for _, item := range r[0].field("fields").items() {
		cells := item.items()
		view.Fields = append(view.Fields, field{textOf(cells[0].String()), cells[1].String()})
	}
	if view.Info["parts"] != "" {
		view.Parts, err = s.partsByGroup(query)
		if err != nil {
			return view, err
		}
	} else if s.sharding != nil {
		view.Group, view.Slot = s.groupOf(key), new(slot.Of([]byte(key)))
	}
	archives := s.archivesOf(r[0])
	if prefix, number := splitArchiveName(key); number != "" && len(archives) == 0 {
		parents := s.boardsWithPrefix(prefix)
		view.Parent, archives, err = s.findParent(query, parents)
		if err != nil {
			return view, err
		}
		if view.Parent == nil && view.Info["season"] == "" && strings.Trim(number, "0123456789") == "" {
			view.Orphan = &season{textOf(number), nameOf(string(parents[0]))}
		}
	}
	view.Seasons, view.SeasonCount = seasonsAround(archives, key), len(archives)
	return view, nil
}

// boardsWithPrefix returns the boards whose archives start with a prefix, the likeliest first.
func (s *site) boardsWithPrefix(prefix string) [][]byte {
	if boards := slot.Boards([]byte(prefix)); s.sharding != nil && len(boards) > 0 {
		return boards
	}
	return [][]byte{[]byte(prefix)}
}

// findParent returns the first of some boards that lists the query's key as an archive, and all archives of that board.
func (s *site) findParent(query url.Values, boards [][]byte) (parent *name, archives []string, err error) {
	for _, board := range boards {
		key := string(board)
		r, err := s.readBoard(url.Values{"db": query["db"], "key": {key}}, []string{"lb.info", key})
		if errors.Is(err, errNoBoard) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if archives := s.archivesOf(r[0]); slices.Contains(archives, query.Get("key")) {
			return new(nameOf(key)), archives, nil
		}
	}
	return nil, nil, nil
}

// archivesOf returns the archives in a reply of LB.INFO that the user may read, newest first.
func (s *site) archivesOf(info reply) (archives []string) {
	for _, item := range slices.Backward(info.field("archives").items()) {
		if s.user.mayRead(item.String()) {
			archives = append(archives, item.String())
		}
	}
	return archives
}

// splitArchiveName returns an empty number for a key that is not named like an archive.
func splitArchiveName(key string) (board, number string) {
	i := strings.LastIndex(key, seasonInfix)
	if i < 0 {
		return key, ""
	}
	return key[:i], key[i+len(seasonInfix):]
}

// seasonsAround centres a bounded list on the key, so that links lead to every season.
func seasonsAround(archives []string, key string) []season {
	from := max(0, min(slices.Index(archives, key)-listedSeasons/2, len(archives)-listedSeasons))
	seasons := []season{}
	for _, archive := range archives[from:min(from+listedSeasons, len(archives))] {
		_, number := splitArchiveName(archive)
		seasons = append(seasons, season{textOf(number), nameOf(archive)})
	}
	return seasons
}

func databaseOf(query url.Values) (int, error) {
	db, err := strconv.Atoi(query.Get("db"))
	if err != nil || db < 0 || db >= engine.Databases {
		return 0, errNoBoard
	}
	return db, nil
}

// readBoard runs commands on the board that the query names. It returns errNoBoard if the key is missing
// or is not a sorted set. The commands see the same moment, unless the board is spread.
func (s *site) readBoard(query url.Values, commands ...[]string) ([]reply, error) {
	db, err := databaseOf(query)
	if err != nil {
		return nil, err
	}
	checked := append(commands, []string{"exists", query.Get("key")})
	replies, err := s.read(db, checked...)
	if err != nil && strings.HasPrefix(err.Error(), "SPREAD") { // No transaction can name a spread board.
		replies, err = s.readEach(db, checked...)
	}
	if err == nil && replies[len(commands)].Int() == 0 || err != nil && strings.HasPrefix(err.Error(), "WRONGTYPE") {
		return nil, errNoBoard
	}
	return replies, err
}
