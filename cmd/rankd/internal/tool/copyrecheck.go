package tool

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"rankd/engine/slot"
)

// measurement is the size of a key on one server. Only a sorted set in rankd has an info.
type measurement struct {
	size int // includes the rows of banned members; -1 for a key of another type
	info boardInfo
}

func measure(ctx context.Context, d *openDatabase, page []*transfer, names archiveNames) ([]measurement, error) {
	pipeline := d.Pipeline()
	hasInfo := func(t *transfer) bool { return t.typeName == "zset" && d.isRankd() }
	for _, t := range page {
		if hasInfo(t) {
			pipeline.Do(ctx, "LB.INFO", names.of(t.key))
		} else {
			pipeline.Do(ctx, commandsByType[t.typeName].count, t.key)
		}
	}
	replies, _ := pipeline.Exec(ctx) // Each reply carries its own error.
	measured := make([]measurement, len(page))
	for i, t := range page {
		var err error
		if m, reply := &measured[i], replies[i].(*redis.Cmd); hasInfo(t) {
			m.info, err = parseInfo(reply)
			m.size = m.info.rowsWithHidden()
		} else {
			m.size, err = reply.Int()
		}
		if isWrongType(err) {
			measured[i].size = -1
		} else if err != nil {
			return nil, err
		}
	}
	return measured, nil
}

// recheckPage is the second scan of a copy. It compares only sizes, so it can find a missed write but cannot rule one out.
func (m *migration) recheckPage(ctx context.Context, page []*transfer, advance func(int)) error {
	page = slices.DeleteFunc(page, func(t *transfer) bool {
		delete(m.unverified, t.keyHash)
		copied, seen := m.copied[t.keyHash]
		if !seen || copied && !t.hasKnownType() {
			m.report(&m.differing, "missed", t.key, "it was written during the copy")
		}
		return !copied || !t.hasKnownType()
	})
	there, errThere := measure(ctx, m.source, page, nil)
	here, errHere := measure(ctx, m.target, page, m.names)
	if err := cmp.Or(errThere, errHere); err != nil {
		return err
	}
	for i, t := range page {
		if there[i].info.exists() && !here[i].info.exists() && m.isPushedOut(ctx, t.key) {
			m.say("changed", t.key, "its board's reset was due, and has dropped this archive here; to keep it, copy it alone with --match")
		} else {
			m.compare(t, there[i], here[i])
		}
	}
	advance(len(page))
	return nil
}

// isPushedOut reports whether a key is an archive of a board that has ended a further season on the target.
func (m *migration) isPushedOut(ctx context.Context, key string) bool {
	if !m.listed[key] || m.target.level < dumpLevel {
		return false
	}
	boardName := archiveName.ReplaceAllString(key, "")
	if boards := slot.Boards([]byte(boardName)); m.source.isSharded() && len(boards) > 0 {
		boardName = string(boards[0])
	}
	there, errThere := parseInfo(m.source.Do(ctx, "LB.INFO", boardName))
	here, errHere := parseInfo(m.target.Do(ctx, "LB.INFO", boardName))
	return errThere == nil && errHere == nil && there.hasRules() && here.number("season") > there.number("season")
}

// compare also tells what the target's own templates, bans and clock have done to a copy.
func (m *migration) compare(t *transfer, there, here measurement) {
	isAdopted := m.source.level == 0 && here.info.hasRules()
	if isAdopted {
		m.adopted++
	}
	if hidden := here.info.number("banned") - there.info.number("banned"); hidden > 0 {
		m.say("changed", t.key, fmt.Sprintf("%d of its rows are hidden, because their members are banned here", hidden))
	}
	if !m.target.isRankd() {
		there.size -= there.info.number("banned")
	}
	switch limit := here.info.number("cap"); {
	case there.size == here.size || t.isDue():
	case isAdopted && limit > 0 && here.info.number("size") == limit && there.size > here.size:
		m.say("changed", t.key, fmt.Sprintf("the CAP of its template has kept %d of its %d members", here.size, there.size))
	case m.target.level >= dumpLevel && there.info.hasRules() && here.info.number("season") > there.info.number("season"):
		m.say("changed", t.key, "its reset was due, so its season has ended here")
	default:
		m.report(&m.differing, "differs", t.key, fmt.Sprintf("its size is %d there and %d here", there.size, here.size))
	}
}
