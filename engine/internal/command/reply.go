package command

import (
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/resp"
)

// replyFound sends a string, or null if it was not found.
func replyFound(out *resp.Writer, data []byte, found bool) {
	if found {
		out.Bulk(data)
	} else {
		out.Null()
	}
}

func replyStrings(out *resp.Writer, items [][]byte) {
	out.Array(len(items))
	for _, item := range items {
		out.Bulk(item)
	}
}

// replyText sends a field of a map. An empty text is sent as null.
func replyText(out *resp.Writer, field, text string) {
	out.Text(field)
	replyFound(out, []byte(text), text != "")
}

func replyNumber(out *resp.Writer, field string, n int, present bool) {
	out.Text(field)
	if present {
		out.Int(n)
	} else {
		out.Null()
	}
}

// replyEntries sends n members.
func replyEntries(out *resp.Writer, n int, entries iter.Seq[board.Entry], withScores bool) {
	if fitsItems(out, n) {
		writeEntries(out, n, entries, withScores)
	}
}

// writeEntries is replyEntries for a reply that leaves in pieces, and so need not fit in the writer.
func writeEntries(out *resp.Writer, n int, entries iter.Seq[board.Entry], withScores bool) {
	paired := writePairsHeader(out, n, withScores)
	for entry := range entries {
		if paired {
			out.Array(2)
		}
		out.Bulk(entry.Member)
		if withScores {
			out.Score(entry.Score)
		}
		if out.Overflowed() {
			return
		}
	}
}

// startPairs starts an array of n items. If each item has a value, RESP3 puts the two
// in an array of their own, and RESP2 lists them one after the other.
func startPairs(out *resp.Writer, n int, withValues bool) (paired bool) {
	return writePairsHeader(out, n, fitsItems(out, n) && withValues)
}

func writePairsHeader(out *resp.Writer, n int, withValues bool) (paired bool) {
	paired = withValues && out.RESP3
	if withValues && !paired {
		n *= 2
	}
	out.Array(n)
	return paired
}

// insertHeader puts what writeHeader appends in front of the output from start on. It
// is for a listing whose length is known only at its end.
func insertHeader(out *resp.Writer, start int, writeHeader func(out *resp.Writer)) {
	var space [64]byte
	header := resp.Writer{Buffer: space[:0], RESP3: out.RESP3, LimitBytes: len(space)}
	writeHeader(&header)
	end := len(out.Buffer)
	out.Raw(header.Buffer)
	copy(out.Buffer[start+len(header.Buffer):], out.Buffer[start:end])
	copy(out.Buffer[start:], header.Buffer)
}
