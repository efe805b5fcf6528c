package handover

import (
	"rankd/engine/internal/wire"
	"rankd/engine/slot"
)

// MarshalBinary gives the form in which a table is stored.
func (t *Table) MarshalBinary() ([]byte, error) {
	data := wire.AppendBytes(wire.AppendBytes(nil, t.Installation), t.Group)
	data = appendMove(appendClaims(wire.AppendFlag(data, t.Paused), t.Claims), t.Move)
	data = wire.AppendInt(wire.AppendInt(wire.AppendInt(data, t.Version), t.Epoch), t.Number)
	return appendOutcomes(data, t.Ended), nil
}

// UnmarshalBinary reads what MarshalBinary gives.
func (t *Table) UnmarshalBinary(data []byte) error {
	r := &wire.Reader{Data: data}
	*t = Table{Installation: readText(r), Group: readText(r), Paused: r.Flag(), Claims: readClaims(r), Move: readMove(r)}
	t.Version, t.Epoch, t.Number, t.Ended = r.Int(), r.Int(), r.Int(), readOutcomes(r)
	t.updateServed()
	return finishReading(r)
}

// MarshalBinary gives the form in which a step is logged and sent. It leaves out Data, which may be large.
func (s *Step) MarshalBinary() ([]byte, error) {
	data := appendMove(wire.AppendBytes(nil, string(s.Kind)), &s.Move)
	data = wire.AppendInt(wire.AppendBytes(data, s.Reason), s.Version)
	return appendOutcomes(appendClaims(data, s.Claims), s.Ended), nil
}

// UnmarshalBinary reads what MarshalBinary gives.
func (s *Step) UnmarshalBinary(data []byte) error {
	r := &wire.Reader{Data: data}
	kind, move := Kind(readText(r)), readMove(r)
	if move == nil {
		return wire.ErrMalformed
	}
	*s = Step{Kind: kind, Move: *move, Reason: readText(r), Version: r.Int(), Claims: readClaims(r), Ended: readOutcomes(r)}
	return finishReading(r)
}

func finishReading(r *wire.Reader) error {
	if len(r.Data) > 0 {
		r.Fail()
	}
	return r.Err
}

func readText(r *wire.Reader) string { return string(r.Bytes()) }

func appendID(data []byte, id MoveID) []byte {
	return wire.AppendInt(wire.AppendBytes(data, id.Source), id.Number)
}

func readID(r *wire.Reader) MoveID { return MoveID{Source: readText(r), Number: r.Int()} }

func appendClaims(data []byte, claims Claims) []byte {
	data = wire.AppendInt(data, len(claims))
	for _, c := range claims {
		data = wire.AppendBytes(wire.AppendInt(wire.AppendInt(wire.AppendInt(data, c.First), c.Last), c.Epoch), c.Owner)
	}
	return data
}

func readClaims(r *wire.Reader) (claims Claims) {
	next := 0
	for range r.IntBelow(slot.Count + 1) {
		c := Claim{First: r.Int(), Last: r.IntBelow(slot.Count), Epoch: r.Int(), Owner: readText(r)}
		if r.Err != nil || c.First < next || c.First > c.Last {
			r.Fail()
			return nil
		}
		claims, next = append(claims, c), c.Last+1
	}
	return claims
}

func appendSlots(data []byte, slots slot.Set) []byte { return wire.AppendBytes(data, slots.String()) }

func readSlots(r *wire.Reader) (slots slot.Set) {
	if slots.UnmarshalText(r.Bytes()) != nil {
		r.Fail()
	}
	return slots
}

func appendMove(data []byte, m *Move) []byte {
	data = wire.AppendFlag(data, m != nil)
	if m == nil {
		return data
	}
	data = appendSlots(wire.AppendBytes(appendID(data, m.MoveID), m.Target), m.Slots)
	data = wire.AppendBytes(wire.AppendInt(data, m.Epoch), string(m.Phase))
	return wire.AppendBytes(wire.AppendInt(wire.AppendInt(data, m.Attempt), m.Chunks), m.Carried)
}

func readMove(r *wire.Reader) *Move {
	if !r.Flag() {
		return nil
	}
	return &Move{
		MoveID: readID(r), Target: readText(r), Slots: readSlots(r), Epoch: r.Int(), Phase: Phase(readText(r)),
		Attempt: r.Int(), Chunks: r.Int(), Carried: append([]byte(nil), r.Bytes()...),
	}
}

func appendOutcomes(data []byte, outcomes []Outcome) []byte {
	data = wire.AppendInt(data, len(outcomes))
	for i := range outcomes {
		o := &outcomes[i]
		data = appendSlots(wire.AppendBytes(appendID(data, o.MoveID), o.Target), o.Slots)
		data = wire.AppendBytes(data, o.Failure)
	}
	return data
}

func readOutcomes(r *wire.Reader) (outcomes []Outcome) {
	for range r.IntBelow(maxEnded + 1) {
		outcomes = append(outcomes, Outcome{MoveID: readID(r), Target: readText(r), Slots: readSlots(r), Failure: readText(r)})
	}
	return outcomes
}
