package groups

// This file is for a group whose data is older than what it has told the others. The group only pauses here. The
// driver of moves then compares the tables of all groups, and ends the pause.

import (
	"context"
	"encoding/json"
	"time"

	"rankd/engine"
	"rankd/engine/handover"
)

// reincarnate returns once this node's Raft cluster has the group's place in the directory. It has work
// to do only after `cluster recover` or a restore, which both make a new cluster.
func (g *Groups) reincarnate(ctx context.Context) error {
	for {
		stored, _, err := g.readStored()
		g.syncLocal()
		d := g.currentDirectory()
		if err != nil || stored.Installation != d.Installation || stored.Cluster == g.node.ClusterStatus().Cluster || d.byID(stored.Self).Removed {
			return err
		}
		if g.leadership() != nil && g.takePlace() == nil {
			g.exchangeWithAll(ctx)
		} else if !Sleep(ctx, retryInterval) {
			return ctx.Err()
		}
	}
}

// takePlace pauses before it logs the directory, so that a crash between the two only repeats both.
func (g *Groups) takePlace() error {
	if err := g.pause(); err != nil {
		return err
	}
	g.storing.Lock()
	defer g.storing.Unlock()
	g.mu.Lock()
	own := g.ownRecord()
	// The time also outranks the incarnations that this data has never heard of.
	own.Cluster, own.Incarnation, own.Leaving = g.cluster, max(own.Incarnation+1, int(time.Now().UnixMilli())), false
	g.mu.Unlock()
	return g.store(engine.Always, own)
}

func (g *Groups) pause() error {
	_, err := g.Log(engine.StepCall(&handover.Step{Kind: handover.Pause}))
	if err == nil {
		g.options.Logger.Warn("this group has come back from older data, and serves its slots once it has compared them with all other groups")
	}
	return err
}

// pauseIfOutdated catches a data folder that has been copied back from an earlier day, and so is still of the same cluster.
func (g *Groups) pauseIfOutdated() error {
	if g.leadership() == nil || !g.servesOthersSlots() {
		return nil
	}
	// A leader that has been replaced may simply be behind.
	if err := g.node.CatchUp(); err != nil || !g.servesOthersSlots() {
		return err
	}
	return g.pause()
}

func (g *Groups) servesOthersSlots() bool {
	// The view is read first. An owner gives a slot up before anyone hears of a higher epoch, so a table that is read later shows that.
	v := g.View()
	table := g.engine.Slots()
	if v == nil || table == nil {
		return false
	}
	for _, claim := range v.claims {
		for n := claim.First; n <= claim.Last && claim.Owner != table.Group; n++ {
			if table.Serves(n) && table.Claims.Of(n).Epoch < claim.Epoch {
				return true
			}
		}
	}
	return false
}

// RestoredDirectory is the directory for one of the groups of a new installation that is restored from a backup.
// It has no addresses, so that those groups never call the ones that the backup was taken of.
func RestoredDirectory(installation string, all []Listed, self Listed) []byte {
	stored := storedDirectory{directory: directory{Installation: installation}, Self: self.ID}
	for _, group := range all {
		stored.directory, _ = stored.merge(record{ID: group.ID, Name: group.Name, First: group.IsFirst})
	}
	data, _ := json.Marshal(stored) // It cannot fail.
	return data
}

// Known is what a stored directory says.
type Known struct {
	Self    Listed // zero for a moment after sharding is enabled
	Present []Listed
	Removed []string // IDs
}

// ReadDirectory decodes what Engine.Directory returns.
func ReadDirectory(data []byte) (known Known, err error) {
	var stored storedDirectory
	if len(data) > 0 {
		err = json.Unmarshal(data, &stored)
	}
	for _, r := range stored.Groups {
		listed := Listed{Name: r.Name, ID: r.ID, IsFirst: r.First}
		if r.ID == stored.Self {
			known.Self = listed
		}
		if r.Removed {
			known.Removed = append(known.Removed, r.ID)
		} else {
			known.Present = append(known.Present, listed)
		}
	}
	return known, err
}
