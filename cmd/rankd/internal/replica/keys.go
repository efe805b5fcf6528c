package replica

// This file has the walks over the keys in rankd.

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rdbload"
	"rankd/cmd/rankd/internal/rights"
)

// page is a part of the keys of one database.
type page struct {
	db        int
	keys      []string
	deadlines []int64 // negative for a key that has none
}

// eachPage visits all keys of a database. A cursor is valid only in one process, so a lost connection restarts the walk.
// It reads deadlines unless needsDeadline is nil. A key that the user may not read is an error only if needsDeadline says so.
func (t *target) eachPage(db int, needsDeadline func(key []byte) bool, visit func(page) error) error {
	var cursor uint64
	var owner *redis.Client
	for {
		p := page{db: db}
		err := t.retry(func(ctx context.Context) (err error) {
			if owner != t.client {
				owner, cursor = t.client, 0
			}
			cursor, err = t.readPage(ctx, &p, cursor, needsDeadline)
			return err
		})
		if err == nil && len(p.keys) > 0 {
			err = visit(p)
		}
		if err != nil || cursor == 0 {
			return err
		}
	}
}

func (t *target) readPage(ctx context.Context, p *page, cursor uint64, needsDeadline func(key []byte) bool) (next uint64, err error) {
	const keysPerPage = 4000
	inDatabase := func(queue func(redis.Pipeliner)) error {
		pipeline := t.connection.Pipeline()
		pipeline.Do(ctx, "SELECT", p.db)
		queue(pipeline)
		pipeline.Do(ctx, "SELECT", t.homeDB)
		_, err := pipeline.Exec(ctx)
		return err
	}
	var scan *redis.ScanCmd
	err = inDatabase(func(pipeline redis.Pipeliner) { scan = pipeline.Scan(ctx, cursor, "", keysPerPage) })
	p.keys, next = scan.Val()
	if err != nil || needsDeadline == nil || len(p.keys) == 0 {
		return next, err
	}
	replies := make([]*redis.Cmd, len(p.keys))
	err = inDatabase(func(pipeline redis.Pipeliner) {
		for i, key := range p.keys {
			replies[i] = pipeline.Do(ctx, "PEXPIRETIME", key)
		}
	})
	if err != nil && !rights.IsRefusal(err) {
		return next, err
	}
	p.deadlines = make([]int64, len(p.keys))
	for i, reply := range replies {
		p.deadlines[i], err = reply.Int64()
		if rights.IsRefusal(err) && !needsDeadline([]byte(p.keys[i])) {
			p.deadlines[i] = -1
		} else if err != nil {
			return next, err
		}
	}
	return next, nil
}

// eachTakenKey calls visit with the keys in rankd that the import would also take from the source.
func (f *Follower) eachTakenKey(visit func(db int, keys [][]byte) error) error {
	for _, db := range f.Scope.TargetDatabases(f.Loader.IsSharded) {
		err := f.target.eachPage(db, nil, func(p page) error {
			var taken [][]byte
			for _, key := range p.keys {
				if f.Takes([]byte(key)) {
					taken = append(taken, []byte(key))
				}
			}
			if len(taken) == 0 {
				return nil
			}
			return visit(db, taken)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkMayClear refuses a new snapshot if that would delete keys which may not be the import's own.
func (f *Follower) checkMayClear() error {
	at := f.target.position
	if f.Replaces || at.Phase != "" && at.Phase != drained && at.Source == f.Source.Addr && f.Scope.isWithin(at.Scope) {
		return nil
	}
	return f.eachTakenKey(func(db int, keys [][]byte) error {
		return fmt.Errorf("the import must start from a snapshot, but rankd already has keys such as %q in database %d; "+
			"give --replace to delete all that match, or leave them out with --match or --exclude", keys[0], db)
	})
}

func (f *Follower) clear() error {
	deleted := 0
	defer func() {
		if deleted > 0 {
			f.Log.Warn("deleted the keys that match, to make way for the snapshot", "keys", deleted)
		}
	}()
	return f.eachTakenKey(func(db int, keys [][]byte) error {
		err := f.target.commit([]rdbload.Write{{DB: db, Key: keys[0], Args: rdbload.Command("UNLINK", keys...)}}, f.target.position)
		if err == nil {
			deleted += len(keys)
		}
		return err
	})
}

// changeDeadlines maps the deadlines of all keys, and notes in the position the earliest one that it has moved back.
func (f *Follower) changeDeadlines(change func(key []byte, deadline int64) int64) error {
	var keyspace map[string]map[string]string
	err := f.target.retry(func(ctx context.Context) (err error) {
		keyspace, err = f.target.connection.InfoMap(ctx, "keyspace").Result()
		return err
	})
	// The INFO of a sharded installation counts the keys of one group.
	hasCounts := !rights.IsRefusal(err) && !f.Loader.IsSharded
	if !hasCounts { // INFO only spares the walk through databases without deadlines.
		err = nil
	}
	for _, db := range f.Scope.TargetDatabases(f.Loader.IsSharded) {
		if err != nil || hasCounts && !hasDeadlines(keyspace["Keyspace"][fmt.Sprint("db", db)]) {
			continue
		}
		err = f.target.eachPage(db, f.Takes, func(p page) error {
			var writes []rdbload.Write
			next := f.target.position
			for i, deadline := range p.deadlines {
				key := []byte(p.keys[i])
				changed := change(key, deadline)
				if deadline < 0 || changed == deadline {
					continue
				}
				writes = append(writes, rdbload.Write{DB: db, Key: key, Args: rdbload.Command("PEXPIREAT", key, rdbload.Decimal(changed))})
				if changed < deadline && (next.FirstDeadline == 0 || changed < next.FirstDeadline) {
					next.FirstDeadline = max(changed, 1)
				}
			}
			if len(writes) == 0 {
				return nil
			}
			return f.target.commit(writes, next)
		})
	}
	return err
}

// hasDeadlines reads the line of INFO about a database.
func hasDeadlines(line string) bool {
	var keys, expiring int
	_, _ = fmt.Sscanf(line, "keys=%d,expires=%d", &keys, &expiring) // An empty database has no line.
	return expiring > 0
}

// release gives the keys their real deadlines.
func (f *Follower) release() error {
	next := f.target.position
	if next.Phase == following {
		next.Phase, next.FirstDeadline = drained, 0
	}
	// The commit also brings this node up to date, so that its INFO counts every deadline.
	if err := f.target.commit(nil, next); err != nil {
		return err
	}
	return f.changeDeadlines(func(_ []byte, deadline int64) int64 { return rdbload.Release(deadline) })
}

// hasLostKeys reports whether a released key may have expired. The source may have extended its deadline since.
func (f *Follower) hasLostKeys() (hasLost bool, err error) {
	const clockSkewMilliseconds = 1000
	first := f.target.position.FirstDeadline
	if f.target.position.Phase != drained || first == 0 {
		return false, nil
	}
	err = f.target.retry(func(ctx context.Context) error {
		now, err := f.target.connection.Time(ctx).Result()
		hasLost = now.UnixMilli()+clockSkewMilliseconds >= first
		return err
	})
	return hasLost, err
}

// holdAgain undoes release. If it comes too late for a key, it returns errNeedsSnapshot.
func (f *Follower) holdAgain() error {
	err := f.changeDeadlines(func(key []byte, deadline int64) int64 {
		if !f.Takes(key) {
			return deadline
		}
		return rdbload.Hold(deadline)
	})
	if err != nil {
		return err
	}
	hasLost, err := f.hasLostKeys()
	if err != nil || !hasLost {
		return err
	}
	if err := f.release(); err != nil {
		return err
	}
	return errNeedsSnapshot
}
