package command

import (
	"bytes"
	"sync"

	"rankd/engine/glob"
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
	"rankd/engine/part"
	"rankd/engine/resp"
)

// keyList is the reply to KEYS while it is being written. Its header comes last.
type keyList struct {
	out            *resp.Writer
	pattern        glob.Matcher
	start, matches int
	hidesParts     bool
}

func listKeys(ctx *Context, args [][]byte) error {
	ctx.needAllKeys()
	list := &keyList{out: ctx.Out, pattern: glob.Matcher{Pattern: args[1]}, start: len(ctx.Out.Buffer), hidesParts: ctx.Slots != nil}
	switch {
	case ctx.LogIsBehind:
	case ctx.isLongRead(ctx.Space.Len(ctx.DB) + ctx.Space.UnseenKeys(ctx.DB)):
		view, lock, segmentBits := ctx.Space.ViewKeys(ctx.DB), ctx.Runtime.StepLock(), ctx.Space.Layout().SegmentBits
		ctx.Runtime.Unlocked(func() {
			list.addFromView(view, lock, segmentBits)
			list.finish()
		})
	default:
		for name := range ctx.Space.All(ctx.DB) {
			list.add(name)
			if list.hasFailed() {
				break
			}
		}
		list.finish()
	}
	if list.pattern.GaveUp() {
		return errSlowPattern
	}
	return nil
}

func (l *keyList) hasFailed() bool { return l.pattern.GaveUp() || l.out.Overflowed() }

func (l *keyList) add(name []byte) {
	if !l.hasFailed() && (!l.hidesParts || !part.IsKey(name)) && l.pattern.Match(name) {
		l.out.Bulk(name)
		l.matches++
	}
}

func (l *keyList) finish() {
	if !l.hasFailed() {
		insertHeader(l.out, l.start, func(out *resp.Writer) { out.Array(l.matches) })
	}
}

// addFromView scans one segment of the index in each step. It matches copies of the names without
// the lock, because a pattern can be slow.
func (l *keyList) addFromView(view *keyspace.KeyView, lock sync.Locker, segmentBits uint8) {
	const maxStepBytes = 256 << 10
	defer view.Release()
	var names []byte
	var ends []int
	for done := false; !done && !l.hasFailed(); {
		names, ends = names[:0], ends[:0]
		lock.Lock()
		for buckets := 1 << segmentBits; buckets > 0 && len(names) < maxStepBytes && !done; buckets-- {
			done = view.Step(func(name []byte) {
				names = chunked.Append(names, name)
				ends = append(ends, len(names))
			})
		}
		lock.Unlock()
		start := 0
		for _, end := range ends {
			l.add(names[start:end])
			start = end
		}
	}
	lock.Lock()
	changed := view.End()
	lock.Unlock()
	l.correct(changed)
}

// correct removes the keys that changed during the scan, and then adds those of them that existed at its start.
func (l *keyList) correct(existed map[string]bool) {
	if len(existed) == 0 || l.hasFailed() {
		return
	}
	kept := l.out.Buffer[:l.start]
	for rest := l.out.Buffer[l.start:]; len(rest) > 0; {
		name, sizeBytes := firstBulk(rest)
		if _, changed := existed[string(name)]; changed {
			l.matches--
		} else {
			kept = append(kept, rest[:sizeBytes]...)
		}
		rest = rest[sizeBytes:]
	}
	l.out.Rewind(len(kept))
	for name, belongs := range existed {
		if belongs {
			l.add([]byte(name))
		}
	}
}

// firstBulk returns the string that some replies start with, and the size of its encoding.
func firstBulk(replies []byte) (data []byte, sizeBytes int) {
	const lineEndBytes = len("\r\n")
	headerEnd := bytes.IndexByte(replies, '\r')
	n, _ := number.ParseInt(replies[1:headerEnd])
	start := headerEnd + lineEndBytes
	return replies[start : start+n], start + n + lineEndBytes
}
