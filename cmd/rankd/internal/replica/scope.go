package replica

import (
	"slices"

	"rankd/engine"
)

// AllDatabases as a scope's SourceDB sends each database to the one of the same number.
const AllDatabases = -1

// Scope says which keys an import follows, and where they go.
type Scope struct {
	Match    string   `json:"match"`
	Exclude  []string `json:"exclude,omitempty"`
	SourceDB int      `json:"source_db"`
	// TargetDB also holds the position, so it is 0 for AllDatabases.
	TargetDB int `json:"target_db"`
}

func (s Scope) place(db int) (targetDB int, isTaken bool) {
	if s.SourceDB == AllDatabases {
		return db, true
	}
	return s.TargetDB, db == s.SourceDB
}

// TargetDatabases lists the databases of rankd that the import writes.
func (s Scope) TargetDatabases(isSharded bool) (databases []int) {
	if isSharded {
		return []int{0}
	}
	for db := range engine.Databases {
		if s.SourceDB == AllDatabases || db == s.TargetDB {
			databases = append(databases, db)
		}
	}
	return databases
}

func (s Scope) takesEveryName() bool { return s.Match == "*" && len(s.Exclude) == 0 }

// isWithin reports whether the earlier scope has taken every key that this one takes.
func (s Scope) isWithin(earlier Scope) bool {
	lacksExclusion := slices.ContainsFunc(earlier.Exclude, func(pattern string) bool { return !slices.Contains(s.Exclude, pattern) })
	return (s.Match == earlier.Match || earlier.Match == "*") && s.SourceDB == earlier.SourceDB && !lacksExclusion
}
