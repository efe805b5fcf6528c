// Package rdbload turns a snapshot of Redis into transactions for rankd.
package rdbload

import (
	"errors"
	"io"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rdb"
)

// Loader loads snapshots. Each value but a short string is built in a staging key, which gets its real name only in a
// later transaction. So a key appears whole or not at all, even if rankd refuses one of its writes.
type Loader struct {
	// Place returns the database of rankd that a key goes to, or false if the key is left out.
	Place func(db int, key []byte) (targetDB int, isTaken bool)
	// Commit applies writes as one transaction.
	Commit          func([]Write) error
	NewStagingKey   func(destination string) string
	StagingLifetime time.Duration
	// OnExisting, unless nil, hears of each key that exists in rankd, and that key is left as it is.
	OnExisting func(db int, key []byte)
	// IsLive says that the source's writes will follow, so deadlines are held.
	IsLive     bool
	IsAtLevel1 bool
	// IsSharded says that rankd has only database 0, and that Commit makes a transaction for each slot.
	IsSharded bool
}

// Counts says what became of the keys.
type Counts struct{ Loaded, Existing, Expired int }

type load struct {
	*Loader
	counts Counts
	batch  Batch
	// moves give the staging keys that the batch completes their names. They start the next batch.
	moves []Write
	// staged has the staging keys that may exist, and building is the one that is being filled.
	staged   map[string]int
	building *Write
}

var errStagingLost = errors.New("the part that was already loaded has expired or was deleted")

// Load reads a snapshot that Check has surveyed.
func (l *Loader) Load(snapshot io.Reader, survey *Survey) (Counts, error) {
	reader, err := rdb.NewReader(snapshot)
	if err != nil {
		return Counts{}, err
	}
	job, n := &load{Loader: l, staged: map[string]int{}}, 0
	err = l.eachKey(reader, func(key rdb.Key, targetDB int) error {
		n++
		return job.loadKey(reader, key, targetDB, survey.referenced[n-1])
	})
	for err == nil && len(job.batch.Writes) > 0 {
		err = job.flush()
	}
	if err != nil {
		job.removeStaged()
	}
	return job.counts, err
}

func (l *load) removeStaged() {
	var writes []Write
	for name, db := range l.staged {
		writes = append(writes, Write{DB: db, Key: []byte(name), Args: Command("UNLINK", []byte(name))})
	}
	if len(writes) > 0 && !l.IsLive {
		_ = l.Commit(writes) // If this fails too, the keys expire.
	}
}

func (l *load) loadKey(reader *rdb.Reader, key rdb.Key, db int, referenced []rdb.ID) error {
	now := time.Now().UnixMilli()
	switch {
	case key.Deadline == rdb.NoDeadline:
	case l.IsLive:
		key.Deadline = Hold(key.Deadline)
	case key.Deadline <= now:
		l.counts.Expired++
		return nil
	}
	staging, isStaged := []byte(l.NewStagingKey(string(key.Name))), false
	value := &valueWriter{name: staging, valueType: key.Type, referenced: referenced}
	value.emit = func(args [][]byte) error {
		l.batch.Add(Write{DB: db, Key: key.Name, Args: args})
		if !isStaged {
			isStaged, l.staged[string(staging)] = true, db
			l.building = &Write{DB: db, Key: key.Name, Args: Command("PEXPIRE", staging, Decimal(l.StagingLifetime.Milliseconds())), Judge: requireKey}
			l.batch.Add(*l.building)
		}
		return l.flushIfFull()
	}
	value.setString = func(text []byte) { l.batch.Add(l.setString(key, db, text)) }
	if err := value.readFrom(reader); err != nil {
		return err
	}
	l.building = nil
	if isStaged {
		l.planMove(key, db, staging)
	} else if key.Type != rdb.String { // All fields of the hash have expired.
		l.counts.Expired++
	}
	return l.flushIfFull()
}

func requireKey(exists bool, err error) error {
	if err == nil && !exists {
		return errStagingLost
	}
	return err
}

func (l *load) setString(key rdb.Key, db int, text []byte) Write {
	args := Command("SET", key.Name, text)
	if key.Deadline != rdb.NoDeadline {
		args = append(args, []byte("PXAT"), Decimal(key.Deadline))
	}
	if l.OnExisting != nil {
		args = append(args, []byte("NX"))
	}
	return Write{DB: db, Key: key.Name, Args: args, Judge: func(isSet bool, err error) error { return l.count(db, key.Name, isSet, err) }}
}

func (l *load) count(db int, key []byte, isLoaded bool, err error) error {
	switch {
	case err != nil:
	case isLoaded:
		l.counts.Loaded++
	default:
		l.counts.Existing++
		l.OnExisting(db, key)
	}
	return err
}

func (l *load) planMove(key rdb.Key, db int, staging []byte) {
	deadline, rename := Command("PERSIST", staging), Command("RENAME", staging, key.Name)
	if key.Deadline != rdb.NoDeadline {
		deadline = Command("PEXPIREAT", staging, Decimal(key.Deadline))
	}
	if l.OnExisting != nil {
		rename = Command("RENAMENX", staging, key.Name)
	}
	judge := func(isMoved bool, err error) error {
		if err == nil || redis.HasErrorPrefix(err, "no such key") {
			delete(l.staged, string(staging))
		}
		if redis.HasErrorPrefix(err, "no such key") && key.Deadline != rdb.NoDeadline && !l.IsLive {
			l.counts.Expired++
			return nil
		}
		return l.count(db, key.Name, isMoved, err)
	}
	l.moves = append(l.moves, Write{DB: db, Key: key.Name, Args: deadline, Judge: requireKey}, Write{DB: db, Key: key.Name, Args: rename, Judge: judge})
	// A staging key that was not renamed has lost its own deadline by now.
	l.moves = append(l.moves, Write{DB: db, Key: key.Name, Args: Command("UNLINK", staging)})
}

func (l *load) flushIfFull() error {
	if !l.batch.IsFull() {
		return nil
	}
	return l.flush()
}

func (l *load) flush() error {
	if err := l.Commit(l.batch.Take()); err != nil {
		return err
	}
	for _, move := range l.moves {
		l.batch.Add(move)
	}
	l.moves = nil
	if l.building != nil {
		l.batch.Add(*l.building)
	}
	return nil
}

// Restore returns the writes that have the effect of RESTORE with REPLACE.
func (l *Loader) Restore(key rdb.Key, targetDB int, payload []byte) (writes []Write, err error) {
	var survey valueSurvey
	reader, valueType, err := rdb.NewPayloadReader(payload)
	if err == nil {
		key.Type, err = valueType, reader.ReadValue(&survey)
	}
	if err != nil {
		return nil, err
	}
	if err := l.checkKey(key, targetDB, &survey); err != nil {
		return nil, err
	}
	add := func(args [][]byte) { writes = append(writes, Write{DB: targetDB, Key: key.Name, Args: args}) }
	value := &valueWriter{
		name: key.Name, valueType: key.Type, referenced: survey.referenced,
		emit:      func(args [][]byte) error { add(args); return nil },
		setString: func(text []byte) { add(Command("SET", key.Name, text)) },
	}
	add(Command("UNLINK", key.Name))
	reader, _, _ = rdb.NewPayloadReader(payload) // It has succeeded above.
	err = value.readFrom(reader)
	if key.Deadline != rdb.NoDeadline {
		add(Command("PEXPIREAT", key.Name, Decimal(Hold(key.Deadline))))
	}
	return writes, err
}
