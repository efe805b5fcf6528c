package raftfsm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/await"
	"rankd/raftfsm/internal/cluster"
	"rankd/raftfsm/internal/datadir"
	"rankd/raftfsm/internal/raftlog"
	"rankd/raftfsm/internal/saver"
	"rankd/raftfsm/internal/snapstore"
	"rankd/wal"
)

// storage is an open data folder with its log and its snapshots.
type storage struct {
	cluster.Stores
	folder *datadir.Dir
	users  usersCopy
	saver  *saver.Saver
	logger *slog.Logger
	fatal  func(error)

	// retainLogFor returns the members for whose sake entries may outlive a snapshot.
	// It must be set before Raft starts.
	retainLogFor func() []raftlog.Member
	// snapshotLoaded is set once the engine holds the data of the stored snapshot, if there is one.
	snapshotLoaded atomic.Bool
}

func openStorage(options Options, fs vfs.FS, policy saver.Policy) (*storage, error) {
	folder, err := datadir.Open(fs, options.Dir)
	if err != nil {
		return nil, err
	}
	s := &storage{Stores: cluster.Stores{Dir: options.Dir, Readers: new(raftlog.Readers)}, folder: folder, logger: options.Logger, fatal: options.Fatal}
	if err := s.openStores(fs); err != nil {
		_ = folder.Close() // The failure to open is the error to report.
		return nil, err
	}
	s.saver = saver.New(s.Snapshots, policy, s.logger)
	logOptions := raftlog.Options{
		Snapshots: s.Snapshots,
		Members:   func() []raftlog.Member { return s.retainLogFor() },
		OnBarrier: func() { s.saver.NoteEntry(saver.Backlog{SizeBytes: raftlog.EntryOverheadBytes}) },
	}
	if options.Observer != nil {
		logOptions.OnSync = options.Observer.ObserveSync
	}
	s.Log = raftlog.New(s.WAL, logOptions)
	return s, nil
}

func (s *storage) openStores(fs vfs.FS) (err error) {
	if err := s.users.open(s.folder); err != nil {
		return err
	}
	s.Snapshots, err = snapstore.Open(fs, s.folder.SnapshotPath(), snapstore.Options{
		NewChecker: engine.NewSnapshotChecker, OnDamage: s.replaceDamagedSnapshot, OnRefusal: s.noteRefusedSnapshot,
	})
	if err != nil {
		return err
	}
	latest, _, _ := s.Snapshots.Latest()
	s.WAL, err = wal.Open(s.folder.LogPath(), wal.Options{
		FS: fs, Logger: s.logger, SnapshotIndex: latest.Index, Fatal: s.fatal,
		MustExist: !s.folder.IsNew(), BeforeWrite: s.prepareFirstWrite,
	})
	return err
}

func (s *storage) close() error { return errors.Join(s.WAL.Close(), s.folder.Close()) }

// prepareFirstWrite refuses the write if the snapshot is damaged, so that such a folder stays as
// it is. An ordinary start writes nothing until it has loaded the snapshot, and so reads it only once.
func (s *storage) prepareFirstWrite() error {
	if !s.snapshotLoaded.Load() {
		if err := s.Snapshots.Check(func(int) bool { return true }); err != nil {
			return s.cannotLoadSnapshot(err)
		}
	}
	if err := s.folder.FinishCreation(); err != nil {
		return err
	}
	return s.Snapshots.Prepare()
}

// loadSnapshot restores the stored snapshot, if there is one. Raft could do that
// itself, but it would not report the cause of a failure.
func (s *storage) loadSnapshot(ctx context.Context, into *engine.Engine) error {
	if meta, _, ok := s.Snapshots.Latest(); ok {
		_, file, err := s.Snapshots.Open(meta.ID)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // The file was only read.
		source := &progressReader{ctx: ctx, source: file}
		err = await.WithProgress(context.Background(), func() error { return into.Restore(source) }, func() {
			s.logger.Info("loading the snapshot", "percent", source.readBytes.Load()*100/max(meta.Size, 1))
		})
		if err != nil {
			return s.cannotLoadSnapshot(err)
		}
	}
	s.snapshotLoaded.Store(true)
	return nil
}

func (s *storage) cannotLoadSnapshot(cause error) error {
	meta, _, _ := s.Snapshots.Latest()
	return fmt.Errorf("cannot load the snapshot %s in %s: %w", meta.ID, s.folder.SnapshotPath(), cause)
}

// replaceDamagedSnapshot is called by whichever reader has met the damage.
func (s *storage) replaceDamagedSnapshot(path string, cause error) {
	if !s.snapshotLoaded.Load() {
		return // Memory holds no copy of the data, and the start is refused with the same error.
	}
	s.logger.Error("the stored snapshot is damaged or missing; saving a new one from memory", "file", path, "error", cause)
	s.saver.NoteDamage()
}

// noteRefusedSnapshot is called when a snapshot fails its check before it is published.
func (s *storage) noteRefusedSnapshot(cause error) {
	if errors.Is(cause, errors.ErrUnsupported) {
		// The node stops, because the leader would send the same snapshot again for ever.
		s.fatal(fmt.Errorf("the cluster needs a newer rankd: %w", cause))
	}
	s.logger.Error("refused a damaged snapshot; this node keeps the data that it has", "error", cause)
}

// progressReader counts the bytes that it reads, and fails once its context has ended.
type progressReader struct {
	ctx       context.Context
	source    io.Reader
	readBytes atomic.Int64
}

func (r *progressReader) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.source.Read(buffer)
	r.readBytes.Add(int64(n))
	return n, err
}
