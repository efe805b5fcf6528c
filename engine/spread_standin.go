package engine

import (
	"bytes"
	"encoding/hex"

	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/wire"
	"rankd/engine/part"
)

// StandInReason says why a call is listed in Request.Unserved.
type StandInReason uint8

// These are the reasons.
const (
	NoStandIn     StandInReason = iota // the reply is a call's own
	SlotUnserved                       // the group does not serve the slot
	BoardIsSpread                      // the key is a head, so the call must go where its SpreadKind says
	AsksForParts                       // the call spreads a board, which only the driver of changes can do
	BoardWaits                         // the board is being changed, so the call must be sent again later
	PartIsGone                         // the layout is outdated, so the head must be asked again
)

// A stand-in is an error that a client could retry, in case one ever gets it.
const (
	errAsksForParts command.Error = "TRYAGAIN spreading a board takes several groups; nothing was done"
	errBoardWaits   command.Error = "TRYAGAIN the spread board is being changed; nothing was done"
	errPartIsGone   command.Error = "TRYAGAIN a part of the spread board is gone; nothing was done"
	spreadPrefix                  = "TRYAGAIN the board is spread; nothing was done; its layout is "
)

// StandIn is what the reply of an unserved call says.
type StandIn struct {
	Reason StandInReason

	layout       *part.Layout
	oldTokensEnd int
}

func spreadStandIn(spread *rules.Spread) error {
	data, _ := spread.Layout.AppendBinary(wire.AppendInt(nil, spread.OldTokensEnd)) // It never fails.
	return command.Error(spreadPrefix + hex.EncodeToString(data))
}

// ReadStandIn takes any reply, such as one that an Unserved marks.
func ReadStandIn(reply []byte) StandIn {
	if !bytes.HasPrefix(reply, []byte("-TRYAGAIN ")) {
		return StandIn{}
	}
	text := bytes.TrimSuffix(reply[1:], []byte("\r\n"))
	switch command.Error(text) {
	case errUnserved:
		return StandIn{Reason: SlotUnserved}
	case errAsksForParts:
		return StandIn{Reason: AsksForParts}
	case errBoardWaits:
		return StandIn{Reason: BoardWaits}
	case errPartIsGone:
		return StandIn{Reason: PartIsGone}
	}
	encoded, isSpread := bytes.CutPrefix(text, []byte(spreadPrefix))
	if !isSpread {
		return StandIn{}
	}
	data, err := hex.AppendDecode(nil, encoded)
	r := wire.Reader{Data: data}
	standIn := StandIn{Reason: BoardIsSpread, oldTokensEnd: r.Int(), layout: new(part.Layout)}
	if err != nil || standIn.layout.UnmarshalBinary(r.Data) != nil {
		return StandIn{}
	}
	return standIn
}

// Board describes the board of a stand-in with the reason BoardIsSpread, given its name.
func (s StandIn) Board(name []byte) *SpreadBoard {
	board := newSpreadBoard(name, s.layout)
	board.oldTokensEnd = s.oldTokensEnd
	return board
}
