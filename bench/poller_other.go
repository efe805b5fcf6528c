//go:build !linux

package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// A poller waits until some sockets can be read.
type poller struct {
	sockets    []unix.PollFd
	ids, ready []int
}

func newPoller() (*poller, error) { return new(poller), nil }

func (p *poller) add(socket, id int) error {
	p.sockets, p.ids = append(p.sockets, unix.PollFd{Fd: int32(socket), Events: unix.POLLIN}), append(p.ids, id)
	return nil
}

// wait returns the ids of the sockets that can be read. They are valid until the next call.
func (p *poller) wait(timeout time.Duration) (ready []int, err error) {
	if _, err := unix.Poll(p.sockets, int(timeout.Milliseconds())); err != nil {
		return nil, err
	}
	p.ready = p.ready[:0]
	for i, socket := range p.sockets {
		if socket.Revents != 0 {
			p.ready = append(p.ready, p.ids[i])
		}
	}
	return p.ready, nil
}

func (p *poller) close() {}
