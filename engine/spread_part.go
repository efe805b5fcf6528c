package engine

import (
	"math"
	"strconv"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// These are the steps that a part logs. Each is harmless to repeat, and does nothing if it comes late.
var (
	fenceStep   = newSpreadStep("spread.fence", command.Upkeep, fencePart)
	publishStep = newSpreadStep("spread.publish", command.Upkeep, publishToPart)
	dropStep    = newSpreadStep("spread.drop", command.Upkeep, dropPart)
)

type fence struct {
	Attempt, Committed int
	// Remake is the head's config, from which a lost part is made anew.
	Remake       *sentConfig `json:",omitzero"`
	MeasuresTies bool        `json:",omitzero"`
}

type fenceReport struct {
	IsLost   bool        `json:",omitzero"`
	Ahead    *sentConfig `json:",omitzero"` // the config of a part that refuses the fence
	Census   command.Census
	Position []byte // in the feed
}

func fencePart(_ *executor, key keyspace.Key, f *fence) (report fenceReport) {
	switch spread := sets.Config(&key).Spread; {
	case spread == nil || spread.Phase == rules.Dormant:
		report.IsLost = true
		if f.Remake != nil && (spread == nil || spread.Version < f.Attempt) {
			remade := f.Remake.BoardConfig
			remade.Spread = &rules.Spread{Layout: remade.Spread.Layout, IsPart: true, Phase: rules.Dormant, Version: f.Attempt}
			feed.Silently(key.Space(), func() {
				key.Delete()
				sets.SetConfig(&key, remade)
			})
		}
	case hasFinished(spread, f.Attempt) || spread.Version > f.Committed:
		report.Ahead = sentConfigOf(&key)
	default:
		fenced := spread.With(rules.Fenced)
		fenced.Note = strconv.Itoa(f.Attempt)
		sets.SetSpread(&key, fenced)
		report.Census = takeCensus(&key, f.MeasuresTies)
	}
	feed.EndCall(key.Space()) // The position must be after the events of the part's catching up.
	report.Position = feed.Position(key.Space())
	return report
}

func takeCensus(key *keyspace.Key, measuresTies bool) command.Census {
	rows := sets.Board(key)
	census := command.Census{Visible: rows.Len(), Hidden: sets.Hidden(key).Len(), Largest: rows.Len(), Serial: key.Space().NextSerial()}
	if measuresTies && rows.Len() > 0 {
		census.LowTie, census.HighTie = math.MaxInt64, math.MinInt64
		for entry := range rows.All() {
			census.LowTie, census.HighTie = min(census.LowTie, entry.Tie), max(census.HighTie, entry.Tie)
		}
	}
	return census
}

// publication is the state of a head after a change. It is complete, so it also suits a part that has missed earlier changes.
type publication struct {
	Attempt                           int
	Config                            sentConfig // without a Spread
	Deadline, TieOffset, OldTokensEnd int
	// Staged is the last chunk of a copy that has just been committed.
	Staged int `json:",omitzero"`
	Note   headNote
	// OldestArchive is the season of the board's oldest archive, or 0.
	OldestArchive int
	Position      []byte `json:",omitzero"` // of the head, in the feed
	// Activates is the serial of the dormant part that may begin to serve.
	Activates int `json:",omitzero"`
}

type publishReport struct {
	Serves bool `json:",omitzero"`
	// Dormant is the serial of a part that would begin to serve if the publication named it.
	Dormant int `json:",omitzero"`
}

func publishToPart(x *executor, key keyspace.Key, p *publication) publishReport {
	source := x.fencedSource(&key, p.Note.Source)
	if p.Note.Effect.Renames && source != nil {
		feed.Silently(key.Space(), func() { source.MoveTo(&key) })
	}
	old := sets.Config(&key).Spread
	isNew := old != nil && old.Phase == rules.Dormant
	switch {
	case old == nil:
		return publishReport{}
	case isNew && (old.Version > p.Attempt || old.Version < p.Attempt && !p.Note.Rebuilt || old.Staged < p.Staged):
		return publishReport{} // The part is of another attempt or from an old backup, so it may lack rows.
	case isNew && sets.Serial(&key) != p.Activates:
		return publishReport{Dormant: sets.Serial(&key)}
	case !isNew && hasFinished(old, p.Attempt):
		return publishReport{Serves: true}
	}
	space := key.Space()
	leaderboard.Sweep(&key, p.Note.Effect.Load != nil) // No later sweep would reach the rows that go to an archive.
	feed.EndCall(space)
	feed.Follow(space, p.Position)

	config := p.Config.BoardConfig
	config.Spread = old.With(rules.Serving)
	config.Spread.Version, config.Spread.Note = p.Note.Committed, strconv.Itoa(p.Attempt)
	config.Spread.Deadline, config.Spread.TieOffset, config.Spread.OldTokensEnd = p.Deadline, p.TieOffset, p.OldTokensEnd
	feed.Silently(space, func() {
		x.alignPart(&key, config, p)
		if p.Note.Effect.Load != nil && source != nil {
			command.LoadPart(&x.ctx, &key, source, *p.Note.Effect.Load)
		}
	})
	if isNew {
		x.finishCopy(&key)
	}
	return publishReport{Serves: true}
}

// fencedSource returns the part that a change has fenced so that another can take its rows, or nil.
func (x *executor) fencedSource(key *keyspace.Key, source *headRef) *keyspace.Key {
	if source == nil {
		return nil
	}
	name, _ := part.Parse(key.Name())
	layout := part.Layout{ID: source.ID, Slots: make([]uint16, name.Index+1)}
	layout.Slots[name.Index] = uint16(slot.Of(key.Name()))
	found := key.Space().Find(key.DB(), layout.Key(source.Name, name.Index))
	if spread := sets.Config(&found).Spread; spread == nil || spread.Phase != rules.Fenced || attemptOf(spread) != source.Version {
		return nil
	}
	leaderboard.Sweep(&found, false)
	feed.EndCall(key.Space())
	return &found
}

// alignPart brings a part's rows to the season and the rules of a config, and gives it that config.
func (x *executor) alignPart(key *keyspace.Key, config rules.BoardConfig, p *publication) {
	old, effect := sets.CopyOfConfig(key), &p.Note.Effect
	if old.Season < config.Season {
		archived := 0
		if old.Season == effect.Ended {
			archived = effect.Archived
		} else if p.OldestArchive != 0 && old.Season >= p.OldestArchive && sets.CountRows(key) > 0 {
			archived = old.Season
		}
		x.ctx.Seasons().EndAtPart(key, config.Period-old.Period, archived)
	}
	if old.HasRules() && old.Rules != config.Rules {
		command.AlterPart(&x.ctx, key, config, effect.Rules)
	} else {
		sets.SetConfig(key, config)
	}
}

type drop struct {
	// DormantUpTo, unless 0, spares all but a dormant part of at most this Version.
	DormantUpTo int `json:",omitzero"`
}

func dropPart(_ *executor, key keyspace.Key, d *drop) (position []byte) {
	spread := sets.Config(&key).Spread
	if spread != nil && (d.DormantUpTo == 0 || spread.Phase == rules.Dormant && spread.Version <= d.DormantUpTo) {
		key.Delete()
		feed.EndCall(key.Space())
	}
	return feed.Position(key.Space())
}
