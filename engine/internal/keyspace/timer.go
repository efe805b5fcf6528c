package keyspace

import (
	"bytes"
	"cmp"
	"iter"
)

// Timed is content that may need work at a certain time, as a board does when its season
// ends. The keyspace only indexes the timers. Package leaderboard does the work,
// and at present it takes every timer for the end of a season.
type Timed interface {
	Content
	// Timer is a Unix time in milliseconds, or 0 for none. To change it, record HeaderSet
	// first and call Key.IndexHeader afterwards.
	Timer() int
}

func (v *value) timer() int {
	if timed, ok := v.content.(Timed); ok {
		return timed.Timer()
	}
	return 0
}

// IndexHeader must be called after the timer of the key's content has changed, or whether it belongs to a spread board.
func (k *Key) IndexHeader() { k.database().indexHeader(k.name, k.value) }

// HasTimerDueBy reports whether a database has a timer at or before a time.
func (s *Keyspace) HasTimerDueBy(db, time int) bool {
	next := s.databases[db].nextTimer
	return next != 0 && next <= time
}

// Timers yields the keys of a database that have a timer, soonest first. It includes expired
// keys that have not been deleted yet. Nothing may be changed during the loop.
func (s *Keyspace) Timers(db int) iter.Seq2[[]byte, Content] {
	return func(yield func([]byte, Content) bool) {
		d := s.databases[db]
		for timer := range d.timers.all() {
			if !yield(timer.Member, d.values.get(timer.Member).content) {
				return
			}
		}
	}
}

// TimersBy is like Timers, for the timers at or before a time, and skips the first few. Under sharding
// it goes slot by slot.
func (s *Keyspace) TimersBy(db, time, skipped int) iter.Seq2[[]byte, Content] {
	return func(yield func([]byte, Content) bool) {
		d, left := s.databases[db], skipped
		for keys := range d.timers.boardsBelow(float64(time) + 1) {
			n := keys.CountBelow(float64(time), true)
			for timer := range keys.Range(min(left, n), n, false) {
				if !yield(timer.Member, d.values.get(timer.Member).content) {
					return
				}
			}
			left = max(0, left-n)
		}
	}
}

// FirstDue returns the name of a key of a database whose timer is due by the log time.
func (s *Keyspace) FirstDue(db int) (name []byte, found bool) {
	if !s.HasTimerDueBy(db, s.time) {
		return nil, false
	}
	return bytes.Clone(s.databases[db].timers.firstName()), true
}

// IsDueBy reports whether the key has a timer at or before a time. The key may have expired.
func (k *Key) IsDueBy(time int) bool {
	v := cmp.Or(k.value, k.expired)
	return v != nil && v.timer() != 0 && v.timer() <= time
}

// StoredContent is like Content, but includes a value that has expired and has not been deleted yet.
func (k *Key) StoredContent() Content {
	if v := cmp.Or(k.value, k.expired); v != nil {
		return v.content
	}
	return nil
}

// StartDueWork must be called for a key whose timer is due. If it returns true, the caller must move or
// clear the timer through this Key. A key that expired before its timer was due is deleted instead.
func (k *Key) StartDueWork() (exists bool) {
	if k.expired != nil && k.expired.outlivesTimer() { // The key expires only after the work is done.
		k.value, k.expired = k.expired, nil
	}
	k.deleteIfExpired()
	return k.Exists()
}

func (v *value) outlivesTimer() bool { return v.timer() != 0 && v.timer() <= v.deadline }
