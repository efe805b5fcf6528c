package server

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// registry lists the clients that have connected and have not been released.
type registry struct {
	unreleased sync.WaitGroup

	mu     sync.Mutex
	byID   map[int]*handle
	lastID int
	closed bool
}

// add registers the client that open makes with the next ID, unless open fails. It holds the
// lock throughout, so that a client which is refused uses up no ID.
func (r *registry) add(maxClients int, open func(id int) (*Client, error)) (*Client, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return nil, ErrClosed
	case len(r.byID) >= maxClients:
		return nil, errTooManyClients
	}
	c, err := open(r.lastID + 1)
	if err != nil {
		return nil, err
	}
	r.lastID++
	r.byID[r.lastID] = &c.handle
	r.unreleased.Add(1)
	return c, nil
}

func (r *registry) remove(id int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, id)
	r.unreleased.Done()
}

// close makes later calls of add fail, and returns every client.
func (r *registry) close() []*handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return slices.Collect(maps.Values(r.byID))
}

// connected lists the clients that are being served, oldest first.
func (r *registry) connected() []*handle {
	r.mu.Lock()
	clients := slices.Collect(maps.Values(r.byID))
	r.mu.Unlock()
	slices.SortFunc(clients, func(a, b *handle) int { return cmp.Compare(a.id, b.id) })
	return slices.DeleteFunc(clients, func(h *handle) bool { return h.disconnected.Load() })
}

// find returns nil if no connected client has the ID.
func (r *registry) find(id int) *handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h := r.byID[id]; h != nil && !h.disconnected.Load() {
		return h
	}
	return nil
}
