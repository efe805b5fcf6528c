package acl

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// Context says where a refused call was made.
type Context string

// The contexts have the names that ACL LOG shows.
const (
	TopLevel Context = "toplevel"
	Multi    Context = "multi"
	Lua      Context = "lua"
)

// As in Redis, a denial joins an equal one among the newest entries, if that one is recent.
const (
	groupedEntries = 10
	groupingWindow = time.Minute
)

// Entry is a group of equal denials.
type Entry struct {
	ID, Count        int
	Reason           Reason
	Context          Context
	User, Object     string
	ClientInfo       string // describes the latest client
	Created, Updated time.Time
}

// Log keeps a node's latest denials, and counts all of them. The zero value is ready, and safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
	nextID  int
	counts  [DeniedChannel + 1]int
}

// Add records a denial, and keeps at most maxLen entries.
func (l *Log) Add(d *Denial, where Context, clientInfo string, maxLen int) {
	// A clone does not keep a long original alive.
	keep := func(text string) string { return strings.Clone(clip(text)) }
	added := Entry{Count: 1, Reason: d.Reason, Context: where, User: keep(d.User), Object: keep(d.Object), ClientInfo: keep(clientInfo)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[d.Reason]++
	added.Updated = time.Now()
	if i := l.findGroup(&added); i >= 0 {
		group := &l.entries[i]
		added.ID, added.Count, added.Created = group.ID, group.Count+1, group.Created
		l.entries = slices.Delete(l.entries, i, i+1)
	} else {
		added.ID, added.Created = l.nextID, added.Updated
		l.nextID++
	}
	l.entries = append(l.entries, added)
	excess := max(len(l.entries)-maxLen, 0)
	clear(l.entries[:excess])
	l.entries = l.entries[excess:]
}

func (l *Log) findGroup(added *Entry) int {
	for i := len(l.entries) - 1; i >= max(len(l.entries)-groupedEntries, 0); i-- {
		e := &l.entries[i]
		if e.Reason == added.Reason && e.Context == added.Context && e.User == added.User && e.Object == added.Object &&
			added.Updated.Sub(e.Updated) <= groupingWindow {
			return i
		}
	}
	return -1
}

// Newest returns up to n entries, newest first.
func (l *Log) Newest(n int) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	newest := slices.Clone(l.entries[len(l.entries)-min(max(n, 0), len(l.entries)):])
	slices.Reverse(newest)
	return newest
}

// Reset drops the entries, and keeps the counts.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}

// Count returns how many denials there have been for a reason.
func (l *Log) Count(reason Reason) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[reason]
}
