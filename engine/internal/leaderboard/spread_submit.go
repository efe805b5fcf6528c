package leaderboard

import (
	"encoding/binary"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/value/tokens"
	"rankd/engine/internal/wire"
)

// PartOutcome is the outcome of a submission to one part of a spread board. It is stored with a token, so it holds no name.
type PartOutcome struct {
	Outcome
	// IsFinal says that the Outcome is the client's reply. Otherwise its ranks count only the part's
	// own rows, and the fields below say where to count in the other parts.
	IsFinal bool

	// IsResend says that the outcome comes from a token, so the call has changed nothing.
	IsResend         bool
	Ascending        bool
	Ties             rules.Ties
	Season           int
	PreviousScore    score.Score
	Tie, PreviousTie int64
}

// SubmitToPart is Submit for a part.
func (s *Submission) SubmitToPart(key *keyspace.Key, buffers *Buffers, outcome *PartOutcome) error {
	config := sets.Config(key)
	if s.SkipsRanks {
		outcome.IsFinal = true
		return s.Submit(key, config, buffers, &outcome.Outcome)
	}
	before := sets.Board(key).Find(s.Member)
	outcome.PreviousScore, outcome.PreviousTie = config.Format.Of(&before.Entry), before.Tie
	if err := s.Submit(key, config, buffers, &outcome.Outcome); err != nil {
		return err
	}
	outcome.Tie = sets.Board(key).Find(s.Member).Tie
	outcome.Ascending, outcome.Ties, outcome.Season = sets.IsAscending(key), sets.Ties(key), config.Season
	return nil
}

// Rows returns the places of the member's row after the submission and before it. The second
// means nothing if PreviousRank is 0.
func (o *PartOutcome) Rows(member []byte) (row, previous board.Entry) {
	return o.Format.Entry(member, o.Tie, &score.Row{Score: o.Score}, nil), o.Format.Entry(member, o.PreviousTie, &score.Row{Score: o.PreviousScore}, nil)
}

// WithoutRanks returns the reply that NORANK would have given.
func (o *PartOutcome) WithoutRanks() Outcome {
	return Outcome{Format: o.Format, Score: o.Score, Changed: o.Changed}
}

// AppendTo encodes the outcome for Read.
func (o *PartOutcome) AppendTo(data []byte) []byte {
	data = appendOutcome(data, &o.Outcome)
	if o.IsFinal {
		return data
	}
	data = wire.AppendInt(wire.AppendFlag(wire.AppendFlag(data, o.IsResend), o.Ascending), int(o.Format.Reversed))
	data = o.Format.AppendBinary(wire.AppendInt(wire.AppendInt(data, o.Season), int(o.Ties)), o.PreviousScore)
	return wire.AppendSignedInt(wire.AppendSignedInt(data, o.Tie), o.PreviousTie)
}

// Read decodes all of data.
func (o *PartOutcome) Read(data []byte) error {
	r := wire.Reader{Data: data}
	o.Outcome = readOutcome(&r)
	o.IsFinal = len(r.Data) == 0
	if !o.IsFinal {
		o.IsResend, o.Ascending, o.Format.Reversed = r.Flag(), r.Flag(), uint8(r.IntBelow(1<<board.MaxFields))
		o.Season, o.Ties, o.PreviousScore = r.Int(), rules.Ties(r.IntBelow(int(rules.LastToScore)+1)), o.Format.Read(&r)
		o.Tie, o.PreviousTie = r.SignedInt(), r.SignedInt()
	}
	return r.Err
}

// partDigest keeps the two outcomes of a submission apart. Under one digest the later would hide the earlier,
// but a move and a sifting may store them again in the other order.
func (t *Token) partDigest(isFinal bool) tokens.Digest {
	digest := t.slotDigest()
	if !isFinal {
		digest[len(digest)-1] ^= 1
	}
	return digest
}

// FindPartToken is FindToken for the token of a part.
func FindPartToken(space *keyspace.Keyspace, token *Token) (outcome PartOutcome, found bool) {
	stored := findSlotToken(space, token.partDigest(true), token.slot)
	if stored == nil {
		stored = findSlotToken(space, token.partDigest(false), token.slot)
	}
	found = len(stored) > 0 && outcome.Read(stored) == nil
	outcome.IsResend = true
	return outcome, found
}

// StorePartToken is StoreToken for the token of a part.
func StorePartToken(space *keyspace.Keyspace, token *Token, outcome *PartOutcome) {
	stored := outcome.AppendTo(binary.LittleEndian.AppendUint16(nil, uint16(token.slot)))
	tokens.Add(new(space.Find(keyspace.InternalDB, slotTokensKey)), token.partDigest(outcome.IsFinal), newTokenDeadline(space), stored)
}
