package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// A poller waits until some sockets can be read.
type poller struct {
	epoll  int
	events [1024]unix.EpollEvent
	ready  []int
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	return &poller{epoll: epoll}, err
}

func (p *poller) add(socket, id int) error {
	return unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, socket, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(id)})
}

// wait returns the ids of the sockets that can be read. They are valid until the next call.
func (p *poller) wait(timeout time.Duration) (ready []int, err error) {
	n, err := unix.EpollWait(p.epoll, p.events[:], int(timeout.Milliseconds()))
	p.ready = p.ready[:0]
	for _, event := range p.events[:max(n, 0)] {
		p.ready = append(p.ready, int(event.Fd))
	}
	return p.ready, err
}

func (p *poller) close() { _ = unix.Close(p.epoll) }
