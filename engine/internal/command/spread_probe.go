package command

import (
	"cmp"
	"fmt"
	"sync"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/probe"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/part"
)

// These commands answer one round of the reads of a spread board. They take the probes, and then the keys of some
// parts in order, with the head last. They differ only in whether the round may take long.
var (
	BriefProbe = declareProbe("p.probe").brief()
	LongProbe  = declareProbe("p.longprobe")
)

func declareProbe(name string) Definition {
	return declare(name, -3, ReadOnly, Keys{First: 2, Last: -1, Step: 1}, answerProbes, "probes key [key ...]", "").splitting().checkedAs(OnParts).since(2)
}

// The reply is a string whose length has a fixed width. So a long reply need not move to make room for it.
const probeReplyHeader = "$000000000000\r\n"

// CutProbeReply returns the answers in the reply of a probing command.
func CutProbeReply(reply []byte) (answers []byte, ok bool) {
	const lineEnd = "\r\n"
	if len(reply) < len(probeReplyHeader)+len(lineEnd) || reply[0] != '$' {
		return nil, false
	}
	return reply[len(probeReplyHeader) : len(reply)-len(lineEnd)], true
}

// probeHost implements probe.Host.
type probeHost struct {
	ctx      *Context
	names    [][]byte
	parts    []probe.Part
	allParts int
	answerer probe.Answerer
}

// probeHosts holds only scratch memory.
var probeHosts = sync.Pool{New: func() any { return new(probeHost) }}

func answerProbes(ctx *Context, args [][]byte) error {
	h := probeHosts.Get().(*probeHost)
	defer h.release()
	h.ctx, h.names = ctx, args[2:]
	if err := h.findParts(); err != nil || ctx.LogIsBehind {
		return err
	}
	out := ctx.Out
	out.Buffer = append(out.Buffer, probeReplyHeader...)
	start := len(out.Buffer)
	if err := h.answerer.Answer(h, h.parts, h.allParts, args[1], out); err != nil {
		return fmt.Errorf("ERR the probes are invalid: %w", err)
	}
	for n, at := len(out.Buffer)-start, start-len("\r\n")-1; n > 0; n, at = n/10, at-1 {
		out.Buffer[at] = '0' + byte(n%10)
	}
	out.Buffer = append(out.Buffer, "\r\n"...)
	return nil
}

func (h *probeHost) release() {
	clear(h.parts)
	h.ctx, h.names, h.parts = nil, nil, h.parts[:0]
	probeHosts.Put(h)
}

func (h *probeHost) findParts() error {
	for i, name := range h.names {
		key := h.ctx.Lookup(h.ctx.DB, name)
		config := sets.Config(key)
		parsed, isPart := part.Parse(name)
		if !config.Spread.IsSpread() || !isPart && i < len(h.names)-1 {
			return errSyntax
		}
		h.allParts = len(config.Spread.Layout.Slots)
		if isPart {
			state := probe.State{Version: config.Spread.Version, Season: config.Season, Period: config.Period, Format: config.Format}
			state.Ascending, state.Ties = sets.IsAscending(key), sets.Ties(key)
			h.parts = append(h.parts, probe.Part{Index: parsed.Index, Board: sets.Board(key), State: state})
		}
	}
	return nil
}

func (h *probeHost) MayWait() bool         { return h.ctx.Runtime.MayUnlock() }
func (h *probeHost) IsLong(cost int) bool  { return h.ctx.isLongRead(cost) }
func (h *probeHost) StepLock() sync.Locker { return h.ctx.Runtime.StepLock() }
func (h *probeHost) Unlocked(work func())  { h.ctx.Runtime.Unlocked(work) }

// A custom probe is a number that picks its handler, the client's protocol, and some arguments.
const (
	askSize = iota
	askInfo
	askScan
	askDump
	askRanks
	questionKinds
)

func appendQuestion(kind int, resp3 bool, args ...[]byte) []byte {
	question := wire.AppendFlag(wire.AppendInt(nil, kind), resp3)
	for _, arg := range args {
		question = wire.AppendValue(question, arg)
	}
	return question
}

// keyOf finds a part, or the head for the index after the last part.
func (h *probeHost) keyOf(index int) (key keyspace.Key, found bool) {
	at, found := probe.FindPart(h.parts, index)
	if !found && (index != h.allParts || len(h.parts) == len(h.names)) {
		return key, false
	}
	return *h.ctx.Lookup(h.ctx.DB, h.names[at]), true
}

func (h *probeHost) Custom(index int, question []byte) error {
	ctx, r := h.ctx, wire.Reader{Data: question}
	kind, resp3 := r.IntBelow(questionKinds), r.Flag()
	var args [][]byte
	for len(r.Data) > 0 {
		args = append(args, r.Bytes())
	}
	key, found := h.keyOf(index)
	if leastArgs := [questionKinds]int{askInfo: 1, askScan: 3, askDump: 4, askRanks: 1}; !found || r.Err != nil || len(args) < leastArgs[kind] {
		return cmp.Or(r.Err, error(errSyntax))
	}
	resp3, ctx.Out.RESP3 = ctx.Out.RESP3, resp3
	defer func() { ctx.Out.RESP3 = resp3 }()
	switch kind {
	case askSize:
		ctx.Out.Buffer = sizeOfBoard(&key).appendTo(ctx.Out.Buffer)
	case askInfo:
		answerInfo(ctx, &key, args[0])
	case askScan:
		return answerScan(ctx.Out, &key, index, args)
	case askDump:
		return answerDump(ctx.Out, &key, index, args)
	case askRanks:
		answerRanks(ctx.Out, sets.Board(&key), args[0])
	}
	return nil
}
