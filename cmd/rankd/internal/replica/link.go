package replica

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/redcon"
)

// silenceLimit is Redis's own default. A source pings every 10 seconds, and sends a newline every second while it saves.
const silenceLimit = time.Minute

// linkError is a failure of the source or of the way to it, which waiting may cure.
type linkError struct{ error }

func (e linkError) Unwrap() error { return e.error }

// link is a connection on which the import is a replica.
type link struct {
	socket net.Conn
	input  *bufio.Reader
}

func dialLink(source *redis.Options) (*link, error) {
	ctx, cancel := context.WithTimeout(context.Background(), sourceTimeout)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if source.TLSConfig != nil {
		dial = (&tls.Dialer{Config: source.TLSConfig}).DialContext
	}
	socket, err := dial(ctx, source.Network, source.Addr)
	if err != nil {
		return nil, linkError{err}
	}
	l := &link{socket: socket}
	l.input = bufio.NewReaderSize(readFunc(l.read), 64<<10)
	return l, nil
}

type readFunc func([]byte) (int, error)

func (read readFunc) Read(data []byte) (int, error) { return read(data) }

func (l *link) close() { _ = l.socket.Close() } // The source needs nothing more from this side.

func (l *link) read(data []byte) (int, error) {
	_ = l.socket.SetReadDeadline(time.Now().Add(silenceLimit)) // If the socket is closed, the read says so.
	n, err := l.socket.Read(data)
	if errors.Is(err, io.EOF) {
		err = errors.New("it has closed the connection")
	}
	if err != nil {
		return n, linkError{err}
	}
	return n, nil
}

func (l *link) send(args ...string) error {
	request := redcon.AppendArray(nil, len(args))
	for _, arg := range args {
		request = redcon.AppendBulkString(request, arg)
	}
	_ = l.socket.SetWriteDeadline(time.Now().Add(silenceLimit)) // If the socket is closed, the write says so.
	if _, err := l.socket.Write(request); err != nil {
		return linkError{err}
	}
	return nil
}

// line skips the empty lines with which the source keeps the connection alive.
func (l *link) line() (string, error) {
	for {
		line, err := l.input.ReadSlice('\n')
		if text := strings.TrimSpace(string(line)); text != "" || err != nil {
			return text, err
		}
	}
}

func (l *link) call(args ...string) (reply string, err error) {
	if err := l.send(args...); err != nil {
		return "", err
	}
	return l.line()
}

func (l *link) greet(source *redis.Options) error {
	var logIn []string
	if source.Username != "" {
		logIn = []string{"AUTH", source.Username, source.Password}
	} else if source.Password != "" {
		logIn = []string{"AUTH", source.Password}
	}
	if logIn != nil {
		reply, err := l.call(logIn...)
		if err != nil {
			return err
		} else if reply != "+OK" {
			return fmt.Errorf("the source refuses the password: %s", reply)
		}
	}
	// Valkey writes its newest format only for a replica that names a version. Redis answers that with an error.
	if _, err := l.call("REPLCONF", "version", "9.1.0"); err != nil {
		return err
	}
	reply, err := l.call("REPLCONF", "capa", "eof", "capa", "psync2")
	if err == nil && reply != "+OK" {
		return refusal("REPLCONF", reply)
	}
	return err
}

func refusal(command, reply string) error {
	reply = strings.TrimPrefix(reply, "-")
	switch code, _, _ := strings.Cut(reply, " "); code {
	case "LOADING", "NOMASTERLINK", "MASTERDOWN", "BUSY":
		return linkError{errors.New(reply)}
	}
	return fmt.Errorf("the source refuses %s, which --follow needs; without --follow, the import needs only to read: %.200s", command, reply)
}

// syncStart is the source's answer to PSYNC.
type syncStart struct {
	hasSnapshot   bool
	replicationID string
	offset        int64
}

// sync asks for the stream after an offset. An empty replicationID asks for a snapshot.
func (l *link) sync(replicationID string, offset int64) (start syncStart, err error) {
	request := []string{"PSYNC", "?", "-1"}
	if replicationID != "" {
		request = []string{"PSYNC", replicationID, strconv.FormatInt(offset+1, 10)}
	}
	reply, err := l.call(request...)
	if err != nil {
		return start, err
	}
	switch fields := strings.Fields(reply); {
	case fields[0] == "+FULLRESYNC" && len(fields) == 3:
		offset, err = strconv.ParseInt(fields[2], 10, 64)
		return syncStart{true, fields[1], offset}, err
	case fields[0] == "+CONTINUE" && replicationID != "":
		if len(fields) > 1 { // The history has a new name after a failover.
			replicationID = fields[1]
		}
		return syncStart{false, replicationID, offset}, nil
	}
	return start, refusal("PSYNC", reply)
}

// receiveSnapshot copies the snapshot, which comes with its length if the source has saved it to disk first.
func (l *link) receiveSnapshot(file io.Writer) error {
	header, err := l.line()
	if err != nil {
		return err
	}
	if mark, isDiskless := strings.CutPrefix(header, "$EOF:"); isDiskless && mark != "" {
		return l.copyUntil(file, []byte(mark))
	}
	sizeBytes, err := strconv.ParseInt(strings.TrimPrefix(header, "$"), 10, 64)
	if err != nil {
		return linkError{fmt.Errorf("it sent %.200q in place of a snapshot", header)}
	}
	_, err = io.CopyN(file, l.input, sizeBytes)
	return err
}

func (l *link) copyUntil(file io.Writer, mark []byte) error {
	for {
		if _, err := l.input.Peek(len(mark)); err != nil {
			return err
		}
		data, _ := l.input.Peek(l.input.Buffered())
		data, _, isLast := bytes.Cut(data, mark)
		consumed := len(data) + len(mark)
		if !isLast { // The end of the data may be the start of the mark.
			data = data[:len(data)-len(mark)+1]
			consumed = len(data)
		}
		_, _ = l.input.Discard(consumed) // These bytes are buffered, and stay in place until the next read.
		if _, err := file.Write(data); err != nil || isLast {
			return err
		}
	}
}

// acknowledge tells the source the applied offset until ctx ends. The source shows it in INFO, and counts it for WAIT.
func (l *link) acknowledge(ctx context.Context, offset func() int64) {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for l.send("REPLCONF", "ACK", strconv.FormatInt(offset(), 10)) == nil { // The reader reports a failure.
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
