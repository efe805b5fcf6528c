package script

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
	"rankd/engine/resp"
)

const (
	// At maxReplyDepth an error replaces the rest of the reply, which ends the output of a cyclic
	// table.
	maxReplyDepth = 1000
	// maxLineBytes limits the length of an error or a status, because the writer's own limit does
	// not apply to them.
	maxLineBytes = 64 << 10
)

// replyWriter turns a script's result into its reply. It calls no metamethod.
type replyWriter struct {
	machine *vm.Machine
	out     *resp.Writer
	// hasBooleans is set once the script has asked for RESP3, whatever the client speaks.
	hasBooleans bool
}

// reserve charges the script for the bytes of its reply, and reports whether they fit in the
// writer. The charge is needed because a table that refers to another table many times is far
// larger as a reply than in memory.
func (w replyWriter) reserve(payloadBytes int) bool {
	const framingBytes = 16
	w.machine.Poll()
	if !w.out.Fits(payloadBytes) {
		return false
	}
	w.machine.Pin(framingBytes + payloadBytes)
	return true
}

func (w replyWriter) write(value lua.LValue, depth int) {
	text, _ := value.(lua.LString)
	if !w.reserve(len(text)) {
		return
	}
	switch v := value.(type) {
	case lua.LString:
		w.out.Text(string(v))
	case lua.LNumber:
		w.out.Int(numeral.Truncate(float64(v)))
	case lua.LBool:
		w.boolean(bool(v))
	case *vm.Table:
		if depth == maxReplyDepth {
			w.out.Error("ERR reached lua stack limit")
		} else if !w.scalarTable(v) {
			w.aggregate(v, depth+1)
		}
	default:
		w.out.Null()
	}
}

func (w replyWriter) boolean(value bool) {
	switch {
	case w.hasBooleans && w.out.RESP3 && value:
		w.out.Raw([]byte("#t\r\n"))
	case w.hasBooleans && w.out.RESP3:
		w.out.Raw([]byte("#f\r\n"))
	case w.hasBooleans || value:
		w.out.Flag(value)
	default:
		w.out.Null()
	}
}

// scalarTable writes a table that represents a reply type that Lua lacks, such as {err=...}. It
// reports whether t is such a table.
func (w replyWriter) scalarTable(t *vm.Table) (ok bool) {
	if text, ok := stringField(t, "err"); ok {
		w.line(w.out.Error, text)
	} else if text, ok := stringField(t, "ok"); ok {
		w.line(w.out.Status, text)
	} else if n, ok := t.Field("double").(lua.LNumber); ok {
		w.out.Score(float64(n))
	} else if digits, ok := stringField(t, "big_number"); ok {
		w.bigNumber(digits)
	} else {
		return w.verbatim(t.Field("verbatim_string"))
	}
	return true
}

func (w replyWriter) line(write func(string), text string) {
	text = oneLine(text)
	if w.reserve(len(text)) {
		write(text)
	}
}

func (w replyWriter) bigNumber(digits string) {
	if !w.reserve(len(digits)) {
		return
	}
	digits = lineBreaks.Replace(digits)
	if w.out.RESP3 {
		w.out.Raw([]byte("(" + digits + "\r\n"))
	} else {
		w.out.Text(digits)
	}
}

func (w replyWriter) verbatim(fields lua.LValue) (ok bool) {
	format, hasFormat := stringField(fields, "format")
	text, hasText := stringField(fields, "string")
	switch {
	case !hasFormat || !hasText:
		return false
	case !w.reserve(len(text)):
	case w.out.RESP3:
		const formatBytes = 3
		format = numeral.UntilZero(format[:min(len(format), formatBytes)]) + "   "
		w.out.Raw(fmt.Appendf(nil, "=%d\r\n%s:%s\r\n", formatBytes+1+len(text), format[:formatBytes], text))
	default:
		w.out.Text(text)
	}
	return true
}

func (w replyWriter) aggregate(t *vm.Table, depth int) {
	if pairs, ok := t.Field("map").(*vm.Table); ok {
		w.out.Map(pairs.CountPairs())
		for key, value := range pairs.All {
			w.write(key, depth)
			w.write(value, depth)
			if w.out.Overflowed() {
				return
			}
		}
	} else if members, ok := t.Field("set").(*vm.Table); ok {
		w.out.Set(members.CountPairs())
		for member := range members.All {
			w.write(member, depth)
			if w.out.Overflowed() {
				return
			}
		}
	} else {
		count := t.CountLeadingItems()
		w.out.Array(count)
		for i := range count {
			w.write(t.At(i+1), depth)
			if w.out.Overflowed() {
				return
			}
		}
	}
}

func stringField(value lua.LValue, name string) (text string, ok bool) {
	t, ok := value.(*vm.Table)
	if !ok {
		return "", false
	}
	field, ok := t.Field(name).(lua.LString)
	return string(field), ok
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// oneLine makes text safe to send as an error or a status, by shortening it and replacing its line
// breaks.
func oneLine(text string) string {
	return lineBreaks.Replace(numeral.UntilZero(text[:min(len(text), maxLineBytes)]))
}
