package relay

import (
	"context"
	"encoding/gob"
	"sync"
)

// maxOutboxBytes is how far a node may fall behind. Its stream then ends, which is safe: the
// node invalidates its caches, and asks again for its probes and for the backlog of messages.
const maxOutboxBytes = 16 << 20

// outbox holds the notices for one node. Any goroutine may add one, and never waits for the node.
type outbox struct {
	hangUp  context.CancelFunc
	hasWork chan struct{} // holds one value, which wakes the sender

	mu        sync.Mutex
	notices   []notice
	sizeBytes int
	isFull    bool
}

func (o *outbox) add(n notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isFull || o.sizeBytes > maxOutboxBytes {
		o.notices, o.isFull = nil, true
		o.hangUp()
		return
	}
	o.notices, o.sizeBytes = append(o.notices, n), o.sizeBytes+n.sizeBytes()
	signal(o.hasWork)
}

// take returns about a slice's worth. The encoder keeps a buffer as large as its largest slice.
func (o *outbox) take() []notice {
	const sliceBytes = 256 << 10
	o.mu.Lock()
	defer o.mu.Unlock()
	n, takenBytes := 0, 0
	for ; n < len(o.notices) && takenBytes < sliceBytes; n++ {
		takenBytes += o.notices[n].sizeBytes()
	}
	taken := o.notices[:n:n]
	o.notices, o.sizeBytes = o.notices[n:], o.sizeBytes-takenBytes
	if len(o.notices) == 0 {
		o.notices = nil
	} else {
		signal(o.hasWork)
	}
	return taken
}

func (o *outbox) send(ctx context.Context, encoder *gob.Encoder) {
	defer o.hangUp()
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.hasWork:
		}
		notices := o.take()
		if len(notices) > 0 && encoder.Encode(notices) != nil {
			return
		}
		clear(notices)
	}
}
