package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/redcon"

	"rankd/engine"
)

const (
	scannedKeys  = 5000 // of one database, or of all groups, in one request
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
	// MissingGroups names the groups of which the step could not read all slots.
	MissingGroups []string `json:"missingGroups,omitempty"`
}

type boardEntry struct {
	DB    int    `json:"db"`
	Name  name   `json:"name"`
	Size  int64  `json:"size"` // unknownSize for a spread board of which a part cannot be read
	Group string `json:"group,omitempty"`
	Parts int    `json:"parts,omitempty"` // of a spread board, which has no group
}

const unknownSize = -1

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// boards finds the boards that have the filter in their names.
func (s *site) boards(query url.Values) (view boardsView, err error) {
	view = boardsView{Boards: []boardEntry{}, Exact: []boardEntry{}}
	filter, cursor := query.Get("filter"), query.Get("cursor")
	if cursor == "" && filter != "" {
		view.Exact, err = s.boardsNamed(filter)
	}
	view.OnlyExact = !s.user.may("scan", "0")
	if s.sharding != nil && !view.OnlyExact && isOutage(err) { // The walk will name the group that is missing.
		view.Exact, err = []boardEntry{}, nil
	}
	if err != nil || view.OnlyExact {
		return view, err
	}
	scan := s.scanDatabases
	if s.sharding != nil {
		scan = s.scanGroups
	}
	err = scan(&view, cursor, "*"+globEscaper.Replace(filter)+"*")
	slices.SortFunc(view.Boards, func(a, b boardEntry) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name.Text, b.Name.Text))
	})
	view.Matches = len(view.Boards)
	view.Boards = view.Boards[:min(view.Matches, listedBoards)]
	return view, err
}

// scanDatabases takes one step, which ends in the first database that has more keys than it looks at.
func (s *site) scanDatabases(view *boardsView, cursor, pattern string) error {
	db, cursor, err := parsePlace(cmp.Or(cursor, "0-0"), engine.Databases)
	if err != nil {
		return err
	}
	for ; db < engine.Databases && view.Cursor == ""; db++ {
		if !s.user.mayUse(db) {
			cursor = "0"
			continue
		}
		r, err := s.read(db, scanCommand(cursor, pattern, scannedKeys))
		if err != nil {
			return err
		}
		var found []boardEntry
		found, cursor, err = s.boardsOfPage(db, r[0])
		if err != nil {
			return err
		}
		view.Boards = append(view.Boards, found...)
		if cursor != "0" {
			view.Cursor = fmt.Sprint(db, "-", cursor)
		}
	}
	return nil
}

// parsePlace returns the number of a database or a group, which is below a limit, and a cursor of SCAN.
func parsePlace(text string, limit int) (number int, cursor string, err error) {
	numberText, cursor, _ := strings.Cut(text, "-")
	number, numberErr := strconv.Atoi(numberText)
	_, cursorErr := strconv.ParseUint(cursor, 10, 64)
	if numberErr != nil || cursorErr != nil || number >= limit {
		return 0, "", errBadQuery
	}
	return number, cursor, nil
}

func scanCommand(cursor, pattern string, count int) []string {
	return []string{"scan", cursor, "match", pattern, "type", "zset", "count", strconv.Itoa(count)}
}

// boardsOfPage takes a reply of SCAN.
func (s *site) boardsOfPage(db int, page reply) (boards []boardEntry, next string, err error) {
	var keys []string
	for _, key := range page.items()[1].items() {
		if s.user.mayRead(key.String()) {
			keys = append(keys, key.String())
		}
	}
	boards, err = s.measureBoards(db, keys)
	return boards, page.items()[0].String(), err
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
	sizes, err := s.runWithErrors(db, "", counts, slices.Clone)
	for i, size := range sizes {
		board := boardEntry{DB: db, Name: nameOf(keys[i]), Size: size.Int(), Parts: s.partCount(keys[i])}
		if board.Parts == 0 {
			board.Group = s.groupOf(keys[i])
		}
		if size.Type == redcon.Error && board.Parts == 0 {
			return nil, errors.New(size.String())
		} else if size.Type == redcon.Error { // One group that is down must not hide the boards of the others.
			board.Size = unknownSize
		}
		boards = append(boards, board)
	}
	return boards, err
}
