package keyspace

import (
	"bytes"
)

// reapsPerEntry keeps an entry short when many keys expire together. It decides
// which tombstones exist, so it is part of the log's format.
const reapsPerEntry = 256

// A key that is overdue by the log's time is missing to every command, whether
// or not it has been reaped.
func (s *Keyspace) isOverdue(value *Value) bool {
	return value.deadline != 0 && value.deadline < s.time
}

// reap frees some overdue keys, and reports whether there may be more.
func (s *Keyspace) reap() (more bool) {
	budget := reapsPerEntry
	for db, d := range s.databases {
		for ; budget > 0 && d.deadlines.Len() > 0 && d.deadlines.At(0).Score < float64(s.time); budget-- {
			key := s.Find(db, bytes.Clone(d.deadlines.At(0).Member))
			key.reap()
		}
	}
	return budget == 0
}

func (k *Key) reap() {
	if k.overdue == nil {
		return
	}
	k.value, k.overdue = k.overdue, nil
	if k.Delete(); k.space.trial == nil {
		k.space.expiredKeys++
	}
}

// Deadline is the Unix time in milliseconds after which the key is gone, or 0.
func (k *Key) Deadline() int {
	if k.value == nil {
		return 0
	}
	return k.value.deadline
}

// SetDeadline changes the deadline of a key that exists. 0 removes it.
func (k *Key) SetDeadline(deadline int) {
	value, d := k.change(), k.database()
	if trial := k.space.trial; trial != nil {
		name, old := bytes.Clone(k.name), value.deadline
		trial.note(len(name), func() { d.setDeadline(name, value, old) })
	}
	d.setDeadline(k.name, value, deadline)
}

// ExpiresBefore reports whether moving the log's time forward would change the keys of a database.
func (s *Keyspace) ExpiresBefore(db, time int) bool {
	return s.ResetsBy(db, time) || s.databases[db].countOverdue(time) > s.databases[db].countOverdue(s.time)
}

// NextDeadline is the time after which an entry has keys or tokens to free, or a season to end.
func (s *Keyspace) NextDeadline() float64 {
	next := s.nextTokenDeadline()
	for _, d := range s.databases {
		if d.nextReset != 0 {
			next = min(next, float64(d.nextReset-1))
		}
		if d.deadlines.Len() > 0 {
			next = min(next, d.deadlines.At(0).Score)
		}
	}
	return next
}

// ExpiredKeys counts the keys that were reaped.
func (s *Keyspace) ExpiredKeys() int { return s.expiredKeys }

// ResetExpiredKeys starts that count again.
func (s *Keyspace) ResetExpiredKeys() { s.expiredKeys = 0 }

// Deadlines counts the keys of a database that have one, and estimates the mean.
func (s *Keyspace) Deadlines(db int) (count int, mean float64) {
	const samples = 32
	d := s.databases[db]
	overdue := d.countOverdue(s.time)
	count = d.deadlines.Len() - overdue
	for i := 0; i < samples && count > 0; i++ {
		mean += d.deadlines.At(overdue+(2*i+1)*count/(2*samples)).Score / samples
	}
	return count, mean
}
