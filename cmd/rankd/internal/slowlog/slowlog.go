// Package slowlog keeps the last commands that were slow.
package slowlog

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

const maxArgs, maxArgBytes = 32, 128

// Entry is one slow command.
type Entry struct {
	ID                  int
	At                  time.Time
	Took                time.Duration
	Args                []string
	Address, ClientName string
}

// Log is safe for concurrent use. The zero value is ready.
type Log struct {
	mu      sync.Mutex
	entries []Entry // oldest first
	nextID  int
}

// Add logs an entry, with a new ID and a shortened copy of args. It keeps the newest maxLen entries.
func (l *Log) Add(entry Entry, args [][]byte, maxLen int) {
	for i, arg := range args[:min(len(args), maxArgs)] {
		text := string(arg[:min(len(arg), maxArgBytes)])
		if i == maxArgs-1 && len(args) > maxArgs {
			text = fmt.Sprintf("... (%d more arguments)", len(args)-i)
		} else if len(arg) > maxArgBytes {
			text += fmt.Sprintf("... (%d more bytes)", len(arg)-maxArgBytes)
		}
		entry.Args = append(entry.Args, text)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.ID = l.nextID
	l.nextID++
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(0, len(l.entries)-maxLen):]
}

// Newest returns up to n entries, newest first.
func (l *Log) Newest(n int) []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(l.entries[max(0, len(l.entries)-n):])
	slices.Reverse(entries)
	return entries
}

// Len is the number of entries.
func (l *Log) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries)
}

// Reset drops every entry.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
}
