package conn

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// parker lets a loop wait inside Go's scheduler instead of in a system call.
//
// A write passes through four goroutines before it comes back to the loop. If the loop's thread
// sits in epoll_wait meanwhile, those goroutines need other threads, and the runtime keeps waking
// its monitor to find them a processor. If the loop parks, they all run on its thread in turn.
//
// The parker is a second epoll instance, which Go's poller watches. It in turn watches the
// loop's poller, but only while the loop is parked. Otherwise each packet would wake an idle thread.
type parker struct {
	file     *os.File
	raw      syscall.RawConn
	fd       int
	pollerFD int

	beforeWait func(uintptr) bool // is made once, which saves each wait an allocation
	mustWatch  bool
	hasWaited  bool
}

func newParker(p *poller) (*parker, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// Go's poller takes only a descriptor that is non-blocking.
	err = errors.Join(unix.SetNonblock(fd, true), unix.EpollCtl(fd, unix.EPOLL_CTL_ADD, p.epollFD, new(unix.EpollEvent)))
	k := &parker{file: os.NewFile(uintptr(fd), "epoll"), fd: fd, pollerFD: p.epollFD}
	if err == nil {
		k.raw, err = k.file.SyscallConn()
	}
	if err != nil {
		return nil, errors.Join(err, k.file.Close())
	}
	// Go forgets earlier events when a read starts, so the watch has to begin inside the read.
	k.beforeWait = func(uintptr) (done bool) {
		done, k.hasWaited = k.hasWaited, true
		if !done && k.mustWatch {
			k.watchPoller(unix.EPOLLIN)
		}
		return done
	}
	return k, nil
}

// prepare undoes any earlier unpark, and sets the time at which park ends. A zero time is no limit.
func (k *parker) prepare(deadline time.Time) {
	_ = k.file.SetReadDeadline(deadline) // This fails only after close.
}

// park returns after unpark or the deadline. With watchSockets it also returns once the poller has an event.
func (k *parker) park(watchSockets bool) {
	k.mustWatch, k.hasWaited = watchSockets, false
	_ = k.raw.Read(k.beforeWait) // The only error is that the deadline has passed.
	if watchSockets {
		k.watchPoller(0)
	}
}

// unpark may be called from any goroutine. It makes no system call of its own.
func (k *parker) unpark() { k.prepare(time.Unix(1, 0)) }

// Changing the events of a descriptor that is watched allocates nothing, and so cannot fail.
func (k *parker) watchPoller(events uint32) {
	_ = unix.EpollCtl(k.fd, unix.EPOLL_CTL_MOD, k.pollerFD, &unix.EpollEvent{Events: events})
}

func (k *parker) close() { _ = k.file.Close() }
