package keyspace

import (
	"bytes"
	"math"
)

// maxExpiredPerEntry keeps an entry short when many keys expire together. It decides
// which tombstones exist, so it is part of the log's format.
const maxExpiredPerEntry = 256

// isExpired reports whether a value is past its deadline by the log time. Its key is then
// missing to every command, whether or not it has been deleted yet.
func (s *Keyspace) isExpired(v *value) bool { return v.deadline != 0 && v.deadline < s.time }

// DeleteExpired deletes as many expired keys as one log entry may, and reports whether there may be more.
func (s *Keyspace) DeleteExpired() (more bool) {
	budget := maxExpiredPerEntry
	for db, d := range s.databases {
		for ; budget > 0 && d.deadlines.hasTimeBelow(s.time); budget-- {
			key := s.Find(db, bytes.Clone(d.deadlines.firstName()))
			if key.expired.outlivesTimer() { // Its timer is due, and the work for that comes first.
				break
			}
			key.deleteIfExpired()
		}
	}
	return budget == 0
}

func (k *Key) deleteIfExpired() {
	if k.expired == nil {
		return
	}
	k.value, k.expired = k.expired, nil
	k.space.Discard(k.detach(Expired).content)
	if k.space.undoLog == nil {
		k.space.expiredKeys++
		k.notifyExpired()
	}
}

// Deadline is the Unix time in milliseconds after which the key expires, or 0.
func (k *Key) Deadline() int {
	if k.value == nil {
		return 0
	}
	return k.value.deadline
}

// SetDeadline changes the deadline of a key that exists. A deadline of 0 is none.
func (k *Key) SetDeadline(deadline int) {
	k.Record(&Change{Op: DeadlineSet, Deadline: deadline})
	k.database().setDeadline(k.name, k.value, deadline)
}

// ChangesBy reports whether moving the log time forward would expire a key of a database, or make a timer due.
func (s *Keyspace) ChangesBy(db, time int) bool {
	d := s.databases[db]
	return s.HasTimerDueBy(db, time) || d.deadlines.countBelow(time) > d.deadlines.countBelow(s.time)
}

// NextTimes returns the earliest deadline and the earliest timer of all databases. They are
// +Inf and math.MaxInt if there is none. A deadline is indexed as a float, and the latest
// possible deadline would overflow on its way back to an int.
func (s *Keyspace) NextTimes() (deadline float64, timer int) {
	deadline, timer = math.Inf(1), math.MaxInt
	for _, d := range s.databases {
		if earliest := d.deadlines.earliest(); earliest != 0 {
			deadline = min(deadline, earliest)
		}
		if d.nextTimer != 0 {
			timer = min(timer, d.nextTimer)
		}
	}
	return deadline, timer
}

// ExpiredKeys counts the keys that were deleted because they had expired.
func (s *Keyspace) ExpiredKeys() int { return s.expiredKeys }

// ResetExpiredKeys sets that count to zero.
func (s *Keyspace) ResetExpiredKeys() { s.expiredKeys = 0 }

// Deadlines counts the keys of a database that have a deadline, and estimates the mean deadline.
func (s *Keyspace) Deadlines(db int) (count int, mean float64) {
	index := &s.databases[db].deadlines
	samples := 32
	if index.bySlot != nil { // Each slot gives a sample.
		samples = 1
	}
	sum := 0.0
	for keys := range index.boardsBelow(math.Inf(1)) {
		expired := keys.CountBelow(float64(s.time), false)
		n := keys.Len() - expired
		for i := 0; i < samples && n > 0; i++ {
			sum += keys.At(expired+(2*i+1)*n/(2*samples)).Score / float64(samples) * float64(n)
		}
		count += n
	}
	return count, sum / float64(max(count, 1))
}
