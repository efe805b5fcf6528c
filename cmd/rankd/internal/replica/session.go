package replica

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/rdbload"
)

var errDrained = errors.New("the stream has reached the offset at which it ends")

// session is the life of one link.
type session struct {
	*Follower
	link  *link
	spool *spool
	// endOffset is the source's offset after the signal.
	endOffset atomic.Int64
}

// runSession returns nil once it has drained the stream.
func (f *Follower) runSession(signalled context.Context) error {
	s := &session{Follower: f, spool: newSpool()}
	s.endOffset.Store(math.MaxInt64)
	start, err := s.connect()
	if err != nil {
		return err
	}
	var tasks sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	defer func() {
		cancel()
		s.link.close()
		tasks.Wait()
		s.spool.close()
		f.Meter.noteStopped()
	}()
	f.Meter.start(start.offset)
	var snapshot *os.File
	if start.hasSnapshot {
		snapshot, err = s.receiveSnapshot()
		if err != nil {
			return err
		}
	}
	tasks.Go(s.receiveStream)
	tasks.Go(func() { s.link.acknowledge(ctx, func() int64 { return f.Meter.read().applied }) })
	tasks.Go(func() { s.awaitSignal(ctx, signalled) })
	if start.hasSnapshot {
		err = s.load(snapshot, start)
	} else {
		err = s.resume(start)
	}
	if err != nil {
		return err
	}
	return s.applyStream()
}

func (s *session) connect() (start syncStart, err error) {
	if err := s.source.check(context.Background()); err != nil {
		return start, err
	}
	at := s.target.position
	hasLostKeys, err := s.hasLostKeys()
	startsOver := at.Phase == "" || at.Phase == loading || at.Phase == drained && !s.Resumes
	if err == nil && (startsOver || hasLostKeys || !s.Scope.isWithin(at.Scope)) {
		at.ReplicationID, err = "", s.checkMayClear() // This spares the source a snapshot that would be refused.
	}
	if err != nil {
		return start, err
	}
	s.link, err = dialLink(s.Source)
	if err != nil {
		return start, err
	}
	err = s.link.greet(s.Source)
	if err == nil {
		s.Log.Info("asking the source for its stream", "address", s.Source.Addr)
		start, err = s.link.sync(at.ReplicationID, at.Offset)
	}
	if err != nil {
		s.link.close()
	}
	return start, err
}

func (s *session) receiveSnapshot() (*os.File, error) {
	s.Log.Info("receiving a snapshot")
	file, err := rdbload.NewTempFile()
	if err != nil {
		return nil, err
	}
	if err := s.link.receiveSnapshot(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (s *session) receiveStream() {
	_, err := io.Copy(s.spool, readFunc(func(data []byte) (int, error) {
		n, err := s.link.input.Read(data)
		s.Meter.noteReceived(n)
		return n, err
	}))
	s.spool.end(err)
}

// awaitSignal fixes the end of the stream, and wakes its reader if all of it has arrived.
func (s *session) awaitSignal(ctx, signalled context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-signalled.Done():
	}
	offset, err := s.source.offset(ctx)
	if err != nil {
		s.spool.end(err)
		return
	}
	s.endOffset.Store(offset)
	for ticks := time.Tick(5 * time.Millisecond); ; {
		if p := s.Meter.read(); p.isFollowing && p.applied >= offset {
			s.spool.end(errDrained)
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// load replaces the import's keys with those of a snapshot, and closes its file.
func (s *session) load(file *os.File, start syncStart) error {
	defer func() { _ = file.Close() }() // It has no name, so its data is gone anyway.
	survey, err := s.Loader.Check(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return fmt.Errorf("the source's snapshot: %w", err)
	}
	if err := s.checkMayClear(); err != nil {
		return err
	}
	// A source that has restarted without its data must not take the last copy with it.
	if at := s.target.position; at.Phase == following && survey.Keys == 0 && at.ReplicationID != start.replicationID {
		return errSourceIsEmpty
	}
	s.Log.Info("loading the snapshot", "keys", survey.Keys)
	if survey.Functions > 0 {
		s.Log.Warn("the source has functions, which rankd lacks", "libraries", survey.Functions)
	}
	next := position{Phase: loading, Source: s.Source.Addr, Scope: s.Scope, Load: rand.Text()}
	if err := s.target.commit(nil, next); err != nil {
		return err
	}
	if err := s.clear(); err != nil {
		return err
	}
	if _, err := s.Loader.Load(io.NewSectionReader(file, 0, math.MaxInt64), survey); err != nil {
		return err
	}
	next.Phase, next.ReplicationID, next.Offset, next.SelectedDB = following, start.replicationID, start.offset, survey.StreamDB
	s.Log.Info("loaded the snapshot", "offset", start.offset)
	return s.target.commit(nil, next)
}

func (s *session) resume(start syncStart) error {
	next := s.target.position
	if next.Phase == drained {
		if err := s.holdAgain(); err != nil {
			return err
		}
	}
	if !next.Scope.isWithin(s.Scope) {
		s.Log.Warn("the keys that are now left out stay in rankd as they are, and are no longer updated")
	}
	next.Phase, next.Source, next.ReplicationID, next.Scope, next.FirstDeadline = following, s.Source.Addr, start.replicationID, s.Scope, 0
	s.Log.Info("resuming without a snapshot", "offset", start.offset)
	return s.target.commit(nil, next)
}

// applyStream commits whenever a batch is full or it has read all that has arrived, so batches grow with the load.
func (s *session) applyStream() error {
	next := s.target.position
	reader := &commandReader{input: bufio.NewReaderSize(s.spool, 256<<10), offset: next.Offset}
	translator := newTranslator(s.Follower, next.SelectedDB)
	for s.Meter.noteApplied(next.Offset); next.Offset < s.endOffset.Load(); s.Meter.noteApplied(next.Offset) {
		arrived := s.Meter.read()
		translator.now = time.Now().Add(-arrived.lag).UnixMilli()
		writes, err := s.readBatch(reader, translator, &next)
		if errors.Is(err, errNeedsSnapshot) {
			s.Log.Info("starting again from a snapshot", "reason", err)
			next.Phase, writes = loading, nil
		}
		if next.Offset != s.target.position.Offset || next.Phase == loading {
			if err := s.target.commit(writes, next); err != nil {
				return err
			}
		}
		if errors.Is(err, errDrained) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readBatch advances next by whole commands and whole transactions of the source. Even with an error, it returns the
// writes up to next.
func (s *session) readBatch(reader *commandReader, t *translator, next *position) (writes []rdbload.Write, err error) {
	for whole := 0; ; {
		args, err := reader.next()
		if err == nil {
			err = t.translate(args)
		}
		if err != nil {
			return t.batch.Take()[:whole], err
		}
		if t.isInTransaction {
			continue
		}
		for i := whole; i < len(t.batch.Writes); i++ {
			t.batch.Writes[i].Offset = reader.offset
		}
		whole, next.Offset, next.SelectedDB = len(t.batch.Writes), reader.offset, t.db
		if t.batch.IsFull() || reader.offset >= s.endOffset.Load() || reader.input.Buffered() == 0 && reader.offset >= s.Meter.read().received {
			return t.batch.Take(), nil
		}
	}
}
