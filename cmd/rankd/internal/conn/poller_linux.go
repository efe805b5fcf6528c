package conn

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// maxEvents bounds the clients that one turn of a loop takes from the kernel.
	maxEvents = 256
	// wakeupSlot marks the events of the poller's own eventfd.
	wakeupSlot = -1
)

// poller is an epoll instance that another goroutine can interrupt.
//
// Every descriptor is edge-triggered. A client whose request is in the log therefore raises no
// further events for input that it is not ready to read, and no descriptor ever has to be modified.
type poller struct {
	epollFD, wakeupFD int
	events            [maxEvents]unix.EpollEvent
}

func newPoller() (*poller, error) {
	epollFD, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	wakeupFD, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("eventfd", err), unix.Close(epollFD))
	}
	p := &poller{epollFD: epollFD, wakeupFD: wakeupFD}
	if err := p.watch(wakeupFD, wakeupSlot, unix.EPOLLIN); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// watch reports the events of a descriptor, each with the given slot in its field Fd.
func (p *poller) watch(fd int, slot int32, events uint32) error {
	event := unix.EpollEvent{Events: events | unix.EPOLLET, Fd: slot}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.epollFD, unix.EPOLL_CTL_ADD, fd, &event))
}

func (p *poller) forget(fd int) {
	_ = unix.EpollCtl(p.epollFD, unix.EPOLL_CTL_DEL, fd, nil) // This fails only if the descriptor is closed or was never watched.
}

// wait returns the events that are ready. If block is set, it waits for one or for a call of wake.
func (p *poller) wait(block bool) []unix.EpollEvent {
	var n int
	var err error
	if block {
		n, err = unix.EpollWait(p.epollFD, p.events[:], -1)
	} else {
		n, err = pollNow(p.epollFD, p.events[:])
	}
	if errors.Is(err, unix.EINTR) {
		return nil
	} else if err != nil {
		panic(os.NewSyscallError("epoll_wait", err)) // Every other error means a wrong argument.
	}
	return p.events[:n]
}

// wake ends the current wait or the next one. Each write to an eventfd is an edge of its own,
// so the counter is never read. It has 64 bits, and so never fills.
func (p *poller) wake() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(p.wakeupFD, one[:])
}

func (p *poller) close() {
	_ = unix.Close(p.wakeupFD) // Neither descriptor holds data.
	_ = unix.Close(p.epollFD)
}
