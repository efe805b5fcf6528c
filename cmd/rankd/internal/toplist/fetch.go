package toplist

import (
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/redcon"

	"rankd/engine"
	"rankd/engine/resp"
)

var errDatabase = errors.New("ERR a sharded installation has only database 0, so a top list is named __top@0__:COUNT:KEY")

// Groups reaches the boards of other groups.
type Groups interface {
	// Owner names the group that has a key. It returns "" for this node's group. It must not block.
	Owner(key []byte) string
	// Read answers calls that each read one key. For each key for which isFollowed then
	// holds, Changed is called after the next change. It may block.
	Read(group string, keys [][]byte, calls []engine.Call, out *resp.Writer) (isFollowed func(key []byte) bool)
	// ReadSpread is like Read for the calls on one spread board. It may write no replies if isFollowed is false.
	ReadSpread(key []byte, calls []engine.Call, out *resp.Writer) (isSpread, isFollowed bool)
}

// origin is where lists are read: in one group, or else in all parts of one spread board.
type origin struct {
	group       string
	isSpread    bool
	spreadBoard string
}

// fetch is a read of one origin's stale lists. Each origin has its own, so a slow group delays only the lists that need it.
type fetch struct {
	lists []*list
	rows  map[*list][]row // is nil until the read has ended
}

// UseGroups must be called before the first subscription.
func (h *Hub) UseGroups(groups Groups) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.groups = groups
}

// Follows reports whether a board has a list.
func (h *Hub) Follows(name string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byBoard[boardKey{0, name}] != nil
}

// Count counts the boards that have lists.
func (h *Hub) Count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.byBoard)
}

func (h *Hub) takeFetched() (fetched map[*list][]row) {
	fetched = map[*list][]row{}
	for from, f := range h.fetches {
		if f.rows == nil {
			continue
		}
		delete(h.fetches, from)
		maps.Copy(fetched, f.rows)
		for _, l := range f.lists {
			l.isFetching = false
		}
	}
	return fetched
}

// startFetches returns the stale lists of this group. A list stays stale while a fetch
// has it or its origin, and the end of that fetch asks for another round.
func (h *Hub) startFetches() (local []*list) {
	byOrigin := map[origin][]*list{}
	for l := range h.stale {
		from := origin{isSpread: true, spreadBoard: l.board.name}
		if !l.isSpread {
			from = origin{group: h.groups.Owner([]byte(l.board.name))}
		}
		switch {
		case l.isFetching || h.fetches[from] != nil:
			continue
		case l.board.db != 0: // The list is from before sharding, and its database is empty for good.
		case from == origin{}:
			local = append(local, l)
		default:
			l.isFetching, byOrigin[from] = true, append(byOrigin[from], l)
		}
		delete(h.stale, l)
	}
	for from, lists := range byOrigin {
		f := &fetch{lists: lists}
		h.fetches[from] = f
		go h.fetch(from, f)
	}
	return local
}

func (h *Hub) fetch(from origin, f *fetch) {
	const listsPerRead = 16
	fetched, again := map[*list][]row{}, map[*list]bool{} // again says whether the board is spread
	for lists := range slices.Chunk(f.lists, listsPerRead) {
		var keys [][]byte
		var calls []engine.Call
		for _, l := range lists {
			keys, calls = append(keys, []byte(l.board.name)), append(calls, h.reader.call(l.board, l.count))
		}
		out := &resp.Writer{LimitBytes: listsPerRead * maxReplyBytes}
		isSpread, isFollowed := h.readFrom(from, keys, calls, out)
		replies := out.Buffer
		for i, l := range lists {
			n, reply := redcon.ReadNextRESP(replies)
			replies = replies[n:]
			rows, ok := parseRows(reply)
			if ok {
				fetched[l] = rows
			}
			if !ok || !isFollowed(keys[i]) {
				again[l] = isSpread || meetsHead(reply)
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	f.rows = fetched
	for l, isSpread := range again {
		l.isSpread = isSpread
		h.markStale(l)
	}
	h.askForRound()
}

func (h *Hub) readFrom(from origin, keys [][]byte, calls []engine.Call, out *resp.Writer) (isSpread bool, isFollowed func(key []byte) bool) {
	if !from.isSpread {
		return false, h.groups.Read(from.group, keys, calls, out)
	}
	isSpread, areAllFollowed := h.groups.ReadSpread(keys[0], calls, out)
	return isSpread, func([]byte) bool { return areAllFollowed }
}
