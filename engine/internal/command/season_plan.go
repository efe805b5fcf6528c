package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/schedule"
)

// SeasonPlan collects the season boundaries that the calls of one log entry will ask for.
// Boundaries depend on time zone data, which differs between versions. So the leader
// computes them before the entry is logged, and every node reads them from the entry.
type SeasonPlan struct {
	Space    *keyspace.Keyspace // must not be changed
	Calendar *schedule.Calendar // remembers each boundary that it is asked for
	// Now and LeaderTime are what a Context will hold when the next call runs.
	Now, LeaderTime int
}
