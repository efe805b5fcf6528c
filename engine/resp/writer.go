// Package resp encodes replies in RESP2 or RESP3.
package resp

import (
	"strconv"

	"github.com/tidwall/redcon"

	"rankd/engine/internal/chunked"
	"rankd/engine/internal/number"
)

// Writer appends replies to a buffer.
type Writer struct {
	Buffer []byte
	RESP3  bool
	// LimitBytes is the maximum size of the buffer. The writer drops a string that would exceed it,
	// and the caller must then remove the incomplete reply with Rewind.
	LimitBytes int
	// LimitMembers is the maximum number of members in a reply with a range of a sorted set, or 0
	// for no limit. The commands enforce it, not the writer.
	LimitMembers int

	// If Quota is not nil, the writer asks it for permission before the buffer becomes large.
	Quota Quota

	overflowed, overQuota bool
}

// Quota is a memory budget that a writer shares with other writers.
type Quota interface {
	// Allows reports whether the writer's buffer may grow to a capacity of totalBytes. After a
	// refusal, the writer may ask again for a smaller capacity.
	Allows(totalBytes int) bool
}

const (
	// A buffer may grow to unmeteredBytes without asking its Quota, which saves small replies that
	// call.
	unmeteredBytes = 16 << 10
	// framingBytes of capacity are left free after a string, so that the lengths and numbers around
	// it do not grow the buffer without asking the Quota.
	framingBytes = 256
	// A buffer of largeBytes or more must be copied in pieces when it grows.
	largeBytes = 1 << 20
)

// OverQuota reports whether it was the Quota, and not LimitBytes, that made the writer overflow.
func (w *Writer) OverQuota() bool { return w.overQuota }

// Overflowed reports whether something was dropped since the last Rewind.
func (w *Writer) Overflowed() bool { return w.overflowed }

// Fits reports whether sizeBytes more would fit in the buffer. If they would not, it marks the
// writer as overflowed. If the writer has a Quota, Fits also allocates the memory, so a large reply
// whose size is announced in advance is never copied.
func (w *Writer) Fits(sizeBytes int) bool {
	if sizeBytes > w.LimitBytes-len(w.Buffer) {
		w.overflowed = true
	} else if total := len(w.Buffer) + sizeBytes; total > unmeteredBytes && w.Quota != nil && total+framingBytes > cap(w.Buffer) {
		w.grow(total + framingBytes)
	}
	return !w.overflowed
}

// grow enlarges the buffer to at least leastBytes. It tries smaller steps if the Quota refuses a
// large one, but never a step so small that repeated copying would take quadratic time.
func (w *Writer) grow(leastBytes int) {
	if w.overflowed {
		return
	}
	for _, fraction := range [...]int{2, 8, 32} {
		if size := max(leastBytes, cap(w.Buffer)+cap(w.Buffer)/fraction); w.Quota.Allows(size) {
			w.Buffer = Append(make([]byte, 0, size), w.Buffer)
			return
		}
	}
	w.overflowed, w.overQuota = true, true
}

// Rewind discards everything after the first n bytes, and clears the overflow.
func (w *Writer) Rewind(n int) { w.Buffer, w.overflowed, w.overQuota = w.Buffer[:n], false, false }

// Raw appends a reply that is already encoded.
func (w *Writer) Raw(reply []byte) { w.Buffer = Append(w.Buffer, reply) }

// OK appends the status OK.
func (w *Writer) OK() { w.Buffer = redcon.AppendOK(w.Buffer) }

// Status appends a simple string. Line breaks in it become spaces.
func (w *Writer) Status(text string) { w.Buffer = redcon.AppendString(w.Buffer, text) }

// Error appends an error, which starts with its code. Line breaks become spaces.
func (w *Writer) Error(text string) { w.Buffer = redcon.AppendError(w.Buffer, text) }

// Int appends an integer.
func (w *Writer) Int(n int) { w.Buffer = redcon.AppendInt(w.Buffer, int64(n)) }

// Flag appends the integer 1 or 0.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bulk appends a string.
func (w *Writer) Bulk(data []byte) {
	switch {
	case !w.Fits(len(data)):
	case len(data) < shortBytes && len(w.Buffer) < largeBytes:
		w.Buffer = appendShortBulk(w.Buffer, data)
	case len(w.Buffer)+len(data) < largeBytes:
		w.Buffer = redcon.AppendBulk(w.Buffer, data)
	default:
		w.Buffer = strconv.AppendInt(append(chunked.Grow(w.Buffer, len(data)+framingBytes), '$'), int64(len(data)), 10)
		w.Buffer = append(Append(append(w.Buffer, "\r\n"...), data), "\r\n"...)
	}
}

// Text appends a string.
func (w *Writer) Text(text string) {
	if w.Fits(len(text)) {
		w.Buffer = redcon.AppendBulkString(w.Buffer, text)
	}
}

// Verbatim appends text that a client should show as it is.
func (w *Writer) Verbatim(text string) {
	if !w.RESP3 {
		w.Text(text)
		return
	}
	start := len(w.Buffer)
	if w.Fits(len(text)) {
		w.Buffer = redcon.AppendBulkString(w.Buffer, "txt:"+text)
		w.Buffer[start] = '='
	}
}

// Score appends a double, which RESP2 sends as a string.
func (w *Writer) Score(score float64) {
	if text, n := shortScoreDigits(score); n > 0 && len(w.Buffer) < largeBytes {
		if w.RESP3 {
			w.Buffer = appendDigits(append(w.Buffer, ','), text, n)
		} else if w.Fits(n) {
			w.Buffer = appendDigits(append(w.Buffer, '$', '0'+byte(n), '\r', '\n'), text, n)
		}
		return
	}
	if w.RESP3 {
		w.Buffer = append(number.AppendScore(append(w.Buffer, ','), score), '\r', '\n')
		return
	}
	var digits [number.MaxScoreBytes]byte
	w.Bulk(number.AppendScore(digits[:0], score))
}

// Decimal appends a double that is already formatted as text.
func (w *Writer) Decimal(text []byte) {
	if w.RESP3 {
		w.Buffer = append(append(append(w.Buffer, ','), text...), '\r', '\n')
	} else {
		w.Bulk(text)
	}
}

// Null appends a null, which RESP2 sends as a null bulk string.
func (w *Writer) Null() { w.null("$-1\r\n") }

// NullArray appends a null, which RESP2 sends as a null array.
func (w *Writer) NullArray() { w.null("*-1\r\n") }

func (w *Writer) null(resp2 string) {
	if w.RESP3 {
		w.Buffer = append(w.Buffer, "_\r\n"...)
	} else {
		w.Buffer = append(w.Buffer, resp2...)
	}
}

// Array starts an array of n items.
func (w *Writer) Array(n int) { w.Buffer = redcon.AppendArray(w.Buffer, n) }

// Set starts a set of n items, which RESP2 sends as an array.
func (w *Writer) Set(n int) { w.aggregate('~', n, n) }

// Map starts a map of n pairs, which RESP2 sends as a flat array.
func (w *Writer) Map(n int) { w.aggregate('%', n, 2*n) }

// Push starts a push message of n items, which RESP2 sends as an array.
func (w *Writer) Push(n int) { w.aggregate('>', n, n) }

func (w *Writer) aggregate(marker byte, resp3Len, resp2Len int) {
	if !w.RESP3 {
		w.Array(resp2Len)
		return
	}
	start := len(w.Buffer)
	w.Array(resp3Len)
	w.Buffer[start] = marker
}
