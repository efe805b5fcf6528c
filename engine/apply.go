package engine

import (
	"math"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/wire"
)

// Apply runs a batch whose entry is durable, and answers its requests. The data
// ends up as Replay of that entry would leave it. It returns false, and runs nothing,
// only if another entry came between a dry run and its effects, or between the batch's parts.
func (e *Engine) Apply(batch *Batch) (applied bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.releaseAdmitted()
	defer e.publishStats()
	if batch.lastPart != (partHeader{}) && !e.assembly.isFollowedBy(batch.lastPart) {
		e.assembly = assembly{}
		return false
	}
	applies := e.startEntry(batch)
	defer e.endEntry()
	if !applies {
		return false
	}
	for done := 0; done < len(batch.Requests); {
		done += e.writer.runSome(batch.Requests[done:])
		if batch.Answered != nil && done < len(batch.Requests) {
			e.publishStats() // The clients that are answered now may ask for the statistics next.
			batch.Answered(done)
		}
	}
	return true
}

// runSome runs the first few requests, and returns how many.
func (x *executor) runSome(requests []*Request) (n int) {
	n = x.prefetchRequests(requests)
	for _, request := range requests[:n] {
		x.run(request, math.MaxInt)
		x.engine.groups.EndChanges()
	}
	return n
}

func (e *Engine) startEntry(batch *Batch) (applies bool) {
	if e.EntryStarted != nil {
		e.EntryStarted()
	}
	e.assembly = assembly{}
	e.raiseLevel(batch.level())
	e.space.StartEntry(batch.Time)
	feed.StartEntry(e.space)
	// Seasons end first, so that a board which expired after its boundary still leaves an archive.
	e.writer.startEntry(e.space, batch, batch.calendar)
	e.space.DeleteExpired()
	leaderboard.DeleteExpiredTokens(e.space)
	leaderboard.SiftTokens(e.space)
	feed.EndCall(e.space)
	return batch.requiredNumber == 0 || batch.requiredNumber == e.space.Entries()
}

func (e *Engine) endEntry() {
	e.countNoOpEntry()
	e.groups.EndChanges()
	if latest := feed.EndEntry(e.space); latest != e.feedWaits.latest {
		e.feedWaits.latest = latest
		e.feedWaits.wakeAll()
	}
}

// Replay applies an entry that nobody is waiting for, or takes in a part of one.
// After an error the data is incomplete and must not be served.
func (e *Engine) Replay(entry []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.publishStats()
	return e.replay(entry)
}

func (e *Engine) replay(entry []byte) error {
	d := decoder{Reader: wire.Reader{Data: entry}}
	header := Batch{Level: d.Int()}
	if err := checkFormat("entry", header.Level); err != nil {
		return err
	}
	if header.Level >= partsLevel {
		tag := d.IntBelow(entryTagCount)
		if tag == partTag {
			return e.replayPart(header.Level, &d.Reader)
		}
	}
	header.Time, header.requiredNumber = d.Int(), d.Int()
	if header.Level >= boundariesLevel {
		header.calendar = schedule.Read(&d.Reader)
	}
	defer e.releaseAdmitted()
	applies := e.startEntry(&header)
	defer e.endEntry()
	for applies && len(d.Data) > 0 {
		for requests := d.requests(); len(requests) > 0; {
			requests = requests[e.writer.runSome(requests):]
		}
	}
	return d.Err
}

func (e *Engine) replayPart(level int, r *wire.Reader) error {
	e.raiseLevel(level)
	entry := e.assembly.add(level, r)
	if entry != nil {
		return e.replay(entry)
	}
	if e.EntryStarted != nil {
		e.EntryStarted()
	}
	return r.Err
}
