package keyspace

import (
	"bytes"
	"iter"
)

// Timed is content that may need work at a certain time, as a board does when its season
// ends. The keyspace only indexes the timers. The code that starts a log entry does the work,
// and at present it takes every timer for the end of a season.
type Timed interface {
	Content
	// Timer is a Unix time in milliseconds, or 0 for none. To change it, record HeaderSet
	// first and call Key.IndexTimer afterwards.
	Timer() int
}

func (v *value) timer() int {
	if timed, ok := v.content.(Timed); ok {
		return timed.Timer()
	}
	return 0
}

// IndexTimer must be called after the timer of the key's content has changed.
func (k *Key) IndexTimer() { k.database().indexTimer(k.name, k.value.timer()) }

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
		for timer := range d.timers.All() {
			if !yield(timer.Member, d.values.get(timer.Member).content) {
				return
			}
		}
	}
}

// DueTimers yields each key whose timer is due by the log time. The loop must move or clear that
// timer. A key that expired before its timer was due is deleted instead.
func (s *Keyspace) DueTimers(yield func(Key) bool) {
	for db, d := range s.databases {
		for s.HasTimerDueBy(db, s.time) {
			key := s.Find(db, bytes.Clone(d.timers.At(0).Member))
			if key.expired != nil && key.expired.timer() <= key.expired.deadline {
				// The key was alive when its timer was due, so it expires only after the work is done.
				key.value, key.expired = key.expired, nil
			}
			key.deleteIfExpired()
			if key.Exists() && !yield(key) {
				return
			}
		}
	}
}
