package groups

// This file relays snapshots and logs, so that a backup of all groups needs only one address.

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
	"rankd/raftfsm"
)

const (
	// On a stream of snapshotMethod the caller sends a byte that allows stale data or not. The node sends blanks while it
	// saves, and then a line of JSON. Each further byte of the caller asks for a piece, so the stream may rest for any time.
	snapshotMethod     = "groups.snapshot"
	snapshotPieceBytes = 512 << 10
	snapshotSilence    = 30 * time.Second

	logMethod Method[logQuestion, logAnswer] = "groups.log"
)

// ErrNeedsGroup refuses to give the data of one group to a caller that may take it for all data.
var ErrNeedsGroup = errors.New("the data is spread over groups")

// Listed is a group as a backup lists it. It is the JSON of SNAPSHOT GROUPS.
type Listed struct {
	Name    string   `json:"name"`
	ID      string   `json:"id"`
	IsFirst bool     `json:"first,omitempty"`
	Slots   slot.Set `json:"slots,omitzero"` // a hint
}

// List returns all groups.
func (v *View) List() (all []Listed) {
	for _, group := range v.Groups {
		all = append(all, Listed{Name: group.Name, ID: group.ID, IsFirst: group.IsFirst, Slots: group.Slots})
	}
	return all
}

// Snapshot is a snapshot of one group that is open for reading.
type Snapshot struct {
	io.ReadCloser `json:"-"`
	SizeBytes     int
	Index         uint64             // of the last log entry that it covers
	Table         *handover.Table    // the one in the snapshot, or nil without sharding
	SpreadKeys    []engine.SpreadKey // likewise
}

// snapshotHeader is the line that starts a relayed snapshot.
type snapshotHeader struct {
	Snapshot
	Error string
}

// OpenSnapshot has a group save a snapshot with every write that was answered before the call. With
// allowStale, a group without a leader gives what one of its nodes has. The name must be empty if sharding is off.
func (g *Groups) OpenSnapshot(ctx context.Context, group string, allowStale bool) (*Snapshot, error) {
	if group == "" && g.engine.Slots() != nil {
		return nil, ErrNeedsGroup
	}
	if !g.isOwn(group) {
		return g.openRemoteSnapshot(ctx, group, allowStale)
	}
	s, err := g.openOwnSnapshot(allowStale)
	if err == nil && group == "" && s.Table != nil {
		return nil, errors.Join(ErrNeedsGroup, s.Close())
	}
	return s, err
}

func (g *Groups) openOwnSnapshot(allowStale bool) (s *Snapshot, err error) {
	s = new(Snapshot)
	for {
		before, keysBefore := g.engine.Slots(), g.engine.SpreadKeys()
		s.ReadCloser, s.SizeBytes, s.Index, err = g.node.OpenIndexedSnapshot(allowStale)
		if err != nil {
			return nil, err
		}
		s.SpreadKeys = g.engine.SpreadKeys()
		if s.Table = g.engine.Slots(); s.Table == nil {
			return s, nil
		}
		// Only the file itself can say which of the steps in between it has.
		index, isSameTable := s.Index, before != nil && before.Version == s.Table.Version
		if !isSameTable {
			s.Table, index, err = g.node.SnapshotSlots()
		}
		isSameKey := func(a, b engine.SpreadKey) bool { return a.IsInStateOf(&b) }
		listsAllKeys := isSameTable && s.Table.Move == nil && !s.Table.Paused
		if err == nil && index == s.Index && (!listsAllKeys || !slices.EqualFunc(keysBefore, s.SpreadKeys, isSameKey)) {
			s.SpreadKeys, index, err = g.node.SnapshotSpreadKeys()
		}
		if err == nil && index == s.Index {
			return s, nil
		}
		if err := cmp.Or(err, s.Close()); err != nil {
			return nil, err
		}
	}
}

func (g *Groups) openRemoteSnapshot(ctx context.Context, name string, allowStale bool) (s *Snapshot, err error) {
	ask := func(groupID string, n Node) error {
		conn, err := g.node.DialGroup(ctx, n.RaftAddress, g.label(groupID, snapshotMethod))
		if err != nil {
			return classifyRefusal(err)
		}
		if s, err = requestSnapshot(conn, allowStale); err != nil {
			_ = conn.Close() // The request's failure is the error to report.
			return fmt.Errorf("%s of the group %s: %w", n.Name, name, err)
		}
		return nil
	}
	err = g.withLeader(ctx, name, func(to destination) error { return ask(to.groupID, to.node) })
	if _, isDown := errors.AsType[*DownError](err); isDown && allowStale {
		if group := g.View().Group(name); group != nil && slices.ContainsFunc(group.Nodes, func(n Node) bool { return ask(group.ID, n) == nil }) {
			return s, nil
		}
	}
	return s, err
}

func requestSnapshot(conn net.Conn, allowStale bool) (*Snapshot, error) {
	request := []byte{0}
	if allowStale {
		request[0] = 1
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(patientReader{conn})
	line, err := reader.ReadBytes('\n')
	var header snapshotHeader
	if err := cmp.Or(err, json.Unmarshal(line, &header)); err != nil {
		return nil, err
	} else if header.Error != "" {
		return nil, errors.New(header.Error)
	}
	header.ReadCloser = &remoteSnapshot{Conn: conn, reader: reader, leftBytes: header.SizeBytes}
	return &header.Snapshot, nil
}

// patientReader fails after snapshotSilence without a byte.
type patientReader struct{ conn net.Conn }

func (r patientReader) Read(buffer []byte) (int, error) {
	_ = r.conn.SetReadDeadline(time.Now().Add(snapshotSilence)) // If this fails, the read fails too.
	return r.conn.Read(buffer)
}

type remoteSnapshot struct {
	net.Conn
	reader                *bufio.Reader
	leftBytes, askedBytes int
}

func (r *remoteSnapshot) Read(buffer []byte) (int, error) {
	if r.leftBytes == 0 {
		return 0, io.EOF
	}
	if r.askedBytes == 0 {
		if _, err := r.Write([]byte{0}); err != nil {
			return 0, err
		}
		r.askedBytes = min(r.leftBytes, snapshotPieceBytes)
	}
	n, err := r.reader.Read(buffer[:min(len(buffer), r.askedBytes)])
	r.leftBytes -= n
	r.askedBytes -= n
	if errors.Is(err, io.EOF) {
		err = errors.New("the node that has it has stopped, or has found it damaged")
	}
	return n, err
}

func (g *Groups) serveSnapshot(_ context.Context, _ Caller, conn net.Conn) {
	request := make([]byte, 1)
	if _, err := io.ReadFull(conn, request); err != nil {
		return
	}
	opened := make(chan snapshotHeader, 1)
	go func() {
		if s, err := g.openOwnSnapshot(request[0] == 1); err != nil {
			opened <- snapshotHeader{Error: err.Error()}
		} else {
			opened <- snapshotHeader{Snapshot: *s}
		}
	}()
	header := awaitWithBlanks(conn, opened)
	err := json.NewEncoder(conn).Encode(header)
	if header.Error != "" {
		return
	}
	defer func() { _ = header.Close() }() // The file was only read.
	for err == nil {
		if _, err = io.ReadFull(conn, request); err == nil {
			_, err = io.CopyN(conn, header, snapshotPieceBytes)
		}
	}
}

func awaitWithBlanks(conn net.Conn, opened <-chan snapshotHeader) snapshotHeader {
	for ticks := time.Tick(time.Second); ; {
		select {
		case header := <-opened:
			return header
		case <-ticks:
			_, _ = conn.Write([]byte{' '}) // If this fails, so does the next write.
		}
	}
}

type logQuestion struct {
	Cursor   string
	MaxBytes int
}

type logAnswer struct {
	Page raftfsm.LogPage
	Gap  string // the rest of the text of a raftfsm.ErrLogGap, or empty
}

// ReadLog is like the method of raftfsm.Node, for any group. The name must be empty if sharding is off.
func (g *Groups) ReadLog(ctx context.Context, group, cursor string, maxBytes int) (raftfsm.LogPage, error) {
	if group == "" && g.engine.Slots() != nil {
		return raftfsm.LogPage{}, ErrNeedsGroup
	}
	if g.isOwn(group) {
		return g.node.ReadLog(cursor, maxBytes)
	}
	answer, err := logMethod.Ask(ctx, g, group, logQuestion{cursor, maxBytes})
	if answer.Gap != "" {
		err = fmt.Errorf("%w%s", raftfsm.ErrLogGap, answer.Gap)
	}
	return answer.Page, err
}

func (g *Groups) answerLog(_ context.Context, _ Caller, asked logQuestion) (logAnswer, error) {
	page, err := g.node.ReadLog(asked.Cursor, asked.MaxBytes)
	if errors.Is(err, raftfsm.ErrLogGap) {
		return logAnswer{Gap: strings.TrimPrefix(err.Error(), raftfsm.ErrLogGap.Error())}, nil
	}
	return logAnswer{Page: page}, err
}
