package rdbload

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"rankd/cmd/rankd/internal/rdb"
	"rankd/engine"
)

// Survey is what a first reading finds among the keys that a load takes.
type Survey struct {
	Keys      int
	Databases []int // as the source numbers them
	StreamDB  int
	Functions int // rankd leaves these behind

	// referenced has the IDs that each stream's groups and tokens refer to, by the number of keys that come before it.
	referenced map[int][]rdb.ID
}

// Check reads a whole snapshot and writes nothing. It fails if the snapshot is damaged or has a key that rankd cannot take.
func (l *Loader) Check(snapshot io.Reader) (*Survey, error) {
	reader, err := rdb.NewReader(snapshot)
	if err != nil {
		return nil, err
	}
	survey := &Survey{referenced: map[int][]rdb.ID{}}
	// A refusal waits for the checksum, because damage can look like a key that rankd lacks.
	var refusal error
	err = l.eachKey(reader, func(key rdb.Key, targetDB int) error {
		var value valueSurvey
		if err := reader.ReadValue(&value); err != nil {
			return fmt.Errorf("%w, in the key %.200q", err, key.Name)
		}
		if refusal == nil {
			refusal = l.checkKey(key, targetDB, &value)
		}
		survey.add(key, &value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	survey.Functions, survey.StreamDB = reader.Functions, reader.StreamDB
	return survey, refusal
}

func (s *Survey) add(key rdb.Key, value *valueSurvey) {
	if !slices.Contains(s.Databases, key.DB) && len(s.Databases) <= engine.Databases {
		s.Databases = append(s.Databases, key.DB)
	}
	if len(value.referenced) > 0 {
		s.referenced[s.Keys] = value.referenced
	}
	s.Keys++
}

func (l *Loader) checkKey(key rdb.Key, targetDB int, value *valueSurvey) error {
	var lack string
	switch {
	case targetDB > 0 && l.IsSharded:
		lack = ReasonOnlyDatabase0
	case targetDB >= engine.Databases:
		lack = fmt.Sprintf("rankd has only %d databases", engine.Databases)
	case key.Type == rdb.Module || key.Type == rdb.Array:
		lack = fmt.Sprintf("rankd lacks its type, %s", key.Type)
	case l.IsAtLevel1 && (key.Type == rdb.List || key.Type == rdb.Stream):
		lack = fmt.Sprintf("a %s needs feature level 2", key.Type)
	case value.hasFieldExpiry:
		lack = "some of its fields expire, and in rankd only keys do"
	default:
		return nil
	}
	return fmt.Errorf("cannot take the key %q in database %d: %s; to go on without it, give --exclude", key.Name, key.DB, lack)
}

// eachKey calls visit for each key that the load takes.
func (l *Loader) eachKey(reader *rdb.Reader, visit func(key rdb.Key, targetDB int) error) error {
	for {
		key, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if targetDB, isTaken := l.Place(key.DB, key.Name); isTaken {
			if err := visit(key, targetDB); err != nil {
				return err
			}
		}
	}
}

type valueSurvey struct {
	rdb.Discard
	hasFieldExpiry bool
	referenced     []rdb.ID // sorted once the stream has ended
}

func (v *valueSurvey) Field(_, _ []byte, deadline int64) error {
	v.hasFieldExpiry = v.hasFieldExpiry || deadline != rdb.NoDeadline
	return nil
}

func (v *valueSurvey) Group(group *rdb.Group) error {
	for _, pending := range group.Pending {
		v.referenced = append(v.referenced, pending.ID)
	}
	return nil
}

func (v *valueSurvey) StreamEnd(state rdb.StreamState) error {
	for _, token := range state.Tokens {
		v.referenced = append(v.referenced, token.ID)
	}
	slices.SortFunc(v.referenced, rdb.ID.Compare)
	v.referenced = slices.Compact(v.referenced)
	return nil
}
