package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"rankd/engine"
)

const (
	scannedKeys  = 5000 // of one database in one request
	listedBoards = 100
)

// boardsView is one step of a walk through all keys. The page merges the steps.
type boardsView struct {
	Boards  []boardEntry `json:"boards"`  // the largest that the step has found
	Matches int          `json:"matches"` // how many it has found
	Exact   []boardEntry `json:"exact"`   // in the first step, those whose whole name is the filter
	Cursor  string       `json:"cursor"`  // for the next step, or empty after the last
	// OnlyExact says that the user may not list keys.
	OnlyExact bool `json:"onlyExact"`
}

type boardEntry struct {
	DB   int   `json:"db"`
	Name name  `json:"name"`
	Size int64 `json:"size"`
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// boards finds the boards that have the filter in their names. A step ends in the first database that
// has more keys than it looks at.
func (s *site) boards(query url.Values) (boardsView, error) {
	view, filter := boardsView{Boards: []boardEntry{}, Exact: []boardEntry{}}, query.Get("filter")
	db, cursor, err := parseWalkCursor(query.Get("cursor"))
	if err == nil && query.Get("cursor") == "" && filter != "" {
		view.Exact, err = s.boardsNamed(filter)
	}
	view.OnlyExact = !s.user.may("scan", "0")
	if err != nil || view.OnlyExact {
		return view, err
	}
	for ; db < engine.Databases && view.Cursor == ""; db++ {
		if !s.user.mayUse(db) {
			cursor = "0"
			continue
		}
		var found []boardEntry
		found, cursor, err = s.scanBoards(db, cursor, "*"+globEscaper.Replace(filter)+"*")
		if err != nil {
			return view, err
		}
		view.Boards = append(view.Boards, found...)
		if cursor != "0" {
			view.Cursor = fmt.Sprint(db, "-", cursor)
		}
	}
	slices.SortFunc(view.Boards, func(a, b boardEntry) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name.Text, b.Name.Text))
	})
	view.Matches = len(view.Boards)
	view.Boards = view.Boards[:min(view.Matches, listedBoards)]
	return view, nil
}

// parseWalkCursor returns a database and a cursor of SCAN.
func parseWalkCursor(text string) (db int, cursor string, err error) {
	dbText, cursor, _ := strings.Cut(cmp.Or(text, "0-0"), "-")
	db, dbErr := strconv.Atoi(dbText)
	_, cursorErr := strconv.ParseUint(cursor, 10, 64)
	if dbErr != nil || cursorErr != nil || db >= engine.Databases {
		return 0, "", errBadQuery
	}
	return db, cursor, nil
}

func (s *site) scanBoards(db int, cursor, pattern string) (boards []boardEntry, next string, err error) {
	r, err := s.read(db, []string{"scan", cursor, "match", pattern, "type", "zset", "count", strconv.Itoa(scannedKeys)})
	if err != nil {
		return nil, "", err
	}
	var keys []string
	for _, key := range r[0].items()[1].items() {
		if s.user.mayRead(key.String()) {
			keys = append(keys, key.String())
		}
	}
	boards, err = s.measureBoards(db, keys)
	return boards, r[0].items()[0].String(), err
}

// boardsNamed finds a board at once, however many keys the walk has yet to look at.
func (s *site) boardsNamed(key string) ([]boardEntry, error) {
	boards := []boardEntry{}
	for db := 0; db < engine.Databases && s.user.mayRead(key); db++ {
		if !s.user.mayUse(db) {
			continue
		}
		r, err := s.read(db, []string{"type", key})
		if err != nil {
			return nil, err
		}
		if r[0].String() != "zset" {
			continue
		}
		found, err := s.measureBoards(db, []string{key})
		if err != nil {
			return nil, err
		}
		boards = append(boards, found...)
	}
	return boards, nil
}

func (s *site) measureBoards(db int, keys []string) (boards []boardEntry, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var counts [][]string
	for _, key := range keys {
		counts = append(counts, []string{"zcard", key})
	}
	sizes, err := s.read(db, counts...)
	for i, size := range sizes {
		boards = append(boards, boardEntry{db, nameOf(keys[i]), size.Int()})
	}
	return boards, err
}
