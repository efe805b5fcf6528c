package conn

import (
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// maxSendBytes bounds what one client sends before the other clients of its loop get their turn.
const maxSendBytes = 256 << 10

// rawSocket is a non-blocking socket that Go's own poller does not watch. If both pollers watched
// it, each packet would also wake an idle thread of the runtime for nothing.
//
// The queue's lock guards the descriptor too, so that a closed descriptor is never used after
// the kernel has given its number to another file.
type rawSocket struct {
	outputQueue
	fd   int      // is -1 once the socket is closed
	file *os.File // owns the descriptor once the client has ended

	remoteAddress, localAddress string
}

// takeOver moves a connection out of Go's poller, by duplicating its descriptor and closing the original.
func (s *rawSocket) takeOver(tcp *net.TCPConn) error {
	s.fd = -1
	s.remoteAddress, s.localAddress = tcp.RemoteAddr().String(), tcp.LocalAddr().String()
	raw, err := tcp.SyscallConn()
	var dupErr error
	if err == nil {
		err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	}
	_ = tcp.Close() // The duplicate keeps the connection open.
	return errors.Join(err, os.NewSyscallError("dup", dupErr))
}

// receive returns 0 and no error if no bytes have arrived.
func (s *rawSocket) receive(buffer []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return 0, net.ErrClosed
	}
	n, errno := receiveNow(s.fd, buffer)
	switch {
	case errno == unix.EAGAIN:
		return 0, nil
	case errno != 0:
		return 0, os.NewSyscallError("recvfrom", errno)
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

func (s *rawSocket) trySend(data []byte) (int, error) {
	if s.fd < 0 {
		return 0, net.ErrClosed
	}
	n, errno := sendNow(s.fd, data[:min(len(data), maxSendBytes)])
	if errno == unix.EAGAIN {
		return 0, nil
	} else if errno != 0 {
		return 0, os.NewSyscallError("sendto", errno)
	}
	return n, nil
}

// flush sends a bounded part of the queue. It reports whether it should be called again without
// waiting for an event, because the kernel has taken all that it was offered.
func (s *rawSocket) flush() (again bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sentBytes := 0; len(s.chunks) > 0; {
		if sentBytes >= maxSendBytes {
			return true
		}
		piece := s.front(maxSendBytes)
		n, err := s.trySend(piece)
		if err != nil {
			s.err = err
			s.clear()
			break
		}
		if n > 0 {
			s.noteSent(n)
		}
		if n < len(piece) {
			break
		}
		sentBytes += n
	}
	return false
}

// close may be called more than once. With reset, the kernel drops its buffers instead of
// sending them. They count towards a cgroup's limit.
func (s *rawSocket) close(reset bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fd < 0 {
		return
	}
	if reset {
		_ = unix.SetsockoptLinger(s.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
	}
	if s.file != nil {
		_ = s.file.Close() // The client has ended, so nobody could act on an error.
	} else {
		_ = unix.Close(s.fd)
	}
	s.fd, s.err = -1, net.ErrClosed
	s.clear()
}

// finishAndClose hands the socket back to Go's poller, sends what is queued, and closes the socket. It blocks.
func (s *rawSocket) finishAndClose() {
	s.mu.Lock()
	if s.fd >= 0 {
		s.file = os.NewFile(uintptr(s.fd), s.remoteAddress)
	}
	s.mu.Unlock()
	if s.file != nil {
		socket := socketFile{s.file}
		s.draining.Go(func() { s.drain(socket) })
		s.finish(socket)
	}
	s.close(false)
}

func (s *rawSocket) RemoteAddress() string { return s.remoteAddress }

func (s *rawSocket) LocalAddress() string { return s.localAddress }

// socketFile is a socket as a stream. net.FileConn would need another descriptor, which may not be available.
type socketFile struct{ *os.File }

func (f socketFile) CloseWrite() error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var shutdownErr error
	err = raw.Control(func(fd uintptr) { shutdownErr = unix.Shutdown(int(fd), unix.SHUT_WR) })
	return errors.Join(err, shutdownErr)
}
