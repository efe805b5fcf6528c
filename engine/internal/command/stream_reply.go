package command

import (
	"iter"
	"math"

	"rankd/engine/internal/value/streams"
	"rankd/engine/resp"
)

// noLimit is a count that lets a listing run to its end.
const noLimit = math.MaxInt

func replyID(out *resp.Writer, id streams.ID) {
	var text [streams.MaxIDBytes]byte
	out.Bulk(id.Append(text[:0]))
}

// replyStreamEntry sends an entry's ID and fields, followed by some numbers. It skips the work once the
// reply has overflowed, because a write must go on to its end regardless.
func replyStreamEntry(out *resp.Writer, entry streams.Entry, numbers ...int) {
	if out.Overflowed() {
		return
	}
	out.Array(2 + len(numbers))
	replyID(out, entry.ID)
	out.Array(2 * entry.Len())
	for field, value := range entry.Fields() {
		out.Bulk(field)
		out.Bulk(value)
	}
	for _, n := range numbers {
		out.Int(n)
	}
}

// replyStreamEntries sends up to limit entries, and at least one if there is any.
func replyStreamEntries(out *resp.Writer, entries iter.Seq[streams.Entry], limit int) {
	start, n := len(out.Buffer), 0
	for entry := range entries {
		replyStreamEntry(out, entry)
		n++
		if n == limit || out.Overflowed() {
			break
		}
	}
	insertArrayHeader(out, start, n)
}

func insertArrayHeader(out *resp.Writer, start, n int) {
	insertHeader(out, start, func(header *resp.Writer) { header.Array(n) })
}

func replyIDField(out *resp.Writer, field string, id streams.ID) {
	out.Text(field)
	replyID(out, id)
}
