package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// subscribersQuietTime outlasts a few rounds of pushes, so no message is still to come after it.
const subscribersQuietTime = 400 * time.Millisecond

// subscribers are many clients of one channel. They share one event loop, as the generator's clients do,
// and find the end of each message without decoding it.
type subscribers struct {
	server *server
	stop   context.CancelFunc
	loop   sync.WaitGroup

	// mu guards the fields below, including the scanners of the clients.
	mu          sync.Mutex
	connections generator
	received    traffic
	receivedAt  time.Time
	err         error
}

// traffic is what all subscribers have read. Its size includes the protocol's framing.
type traffic struct{ messages, sizeBytes int }

// subscribe returns once every subscriber has its confirmation and the whole list.
func subscribe(ctx context.Context, s *server, channel string, count int) (*subscribers, error) {
	poller, err := newPoller()
	if err != nil {
		return nil, err
	}
	subs := &subscribers{server: s, connections: generator{poller: poller}}
	err = subs.connections.connectAll(s.port, count)
	for i := 0; i < count && err == nil; i++ {
		_, err = unix.Write(subs.connections.clients[i].socket, appendCommand(nil, "SUBSCRIBE", channel))
	}
	if err != nil {
		subs.connections.close()
		return nil, err
	}
	lifetime, stop := context.WithCancel(ctx)
	subs.stop = stop
	subs.loop.Go(func() { subs.read(lifetime) })
	if err := subs.awaitQuiet(ctx); err != nil {
		subs.close()
		return nil, err
	}
	return subs, nil
}

func (s *subscribers) close() {
	s.stop()
	s.loop.Wait()
	s.connections.close()
}

func (s *subscribers) read(ctx context.Context) {
	buffer := make([]byte, 256<<10)
	for failed := false; !failed && ctx.Err() == nil; {
		ready, err := s.connections.poller.wait(pollInterval)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		s.mu.Lock()
		for i := 0; i < len(ready) && err == nil; i++ {
			err = s.receive(&s.connections.clients[ready[i]], buffer)
		}
		if len(ready) > 0 {
			s.receivedAt = time.Now()
		}
		s.err, failed = err, err != nil
		s.mu.Unlock()
	}
}

// receive counts arrays, because each message is one flat array.
func (s *subscribers) receive(c *generatorClient, buffer []byte) error {
	data, err := c.read(buffer)
	if err != nil {
		return err
	}
	before := c.replies.arrays
	_, err = c.replies.scan(data)
	s.received.messages += c.replies.arrays - before
	s.received.sizeBytes += len(data)
	return err
}

func (s *subscribers) traffic() traffic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.received
}

// awaitQuiet waits until the messages have stopped, and all subscribers have got the same number of them.
func (s *subscribers) awaitQuiet(ctx context.Context) error {
	const confirmationAndList = 2
	start := time.Now()
	var errRead error
	err := s.server.poll(ctx, replyTimeout, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		errRead = s.err
		if errRead != nil {
			return nil
		}
		if min(time.Since(start), time.Since(s.receivedAt)) < subscribersQuietTime {
			return errors.New("messages are still coming")
		}
		want := max(confirmationAndList, s.connections.clients[0].replies.arrays)
		for i, c := range s.connections.clients {
			if c.replies.arrays != want {
				return fmt.Errorf("subscriber %d has got %d messages, want %d", i, c.replies.arrays, want)
			}
		}
		return nil
	})
	if err := errors.Join(err, errRead); err != nil {
		return fmt.Errorf("the subscribers: %w", err)
	}
	return nil
}
