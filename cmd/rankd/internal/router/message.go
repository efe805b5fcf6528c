package router

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"rankd/engine/slot"
)

// callsMethod names the streams that carry shares. A change to the messages needs another name.
const callsMethod = "calls"

var errMalformed = errors.New("a message between groups is malformed")

// callsHeader starts the message of a share. What engine.AppendRemote encodes follows it.
type callsHeader struct {
	maxLag     time.Duration
	hold       hold
	wantsReign bool
}

// hold asks a group to wait, before it runs a share, until it serves a slot or knows of an owner of a higher epoch.
type hold struct {
	slot, epoch int
	atMost      time.Duration
}

func (h *callsHeader) appendTo(message []byte) []byte {
	wantsReign := 0
	if h.wantsReign {
		wantsReign = 1
	}
	for _, n := range [...]int{int(h.maxLag), h.hold.slot, h.hold.epoch, int(h.hold.atMost), wantsReign} {
		message = binary.AppendUvarint(message, uint64(n))
	}
	return message
}

func cutCallsHeader(message []byte) (h callsHeader, rest []byte, err error) {
	var numbers [5]uint64
	for i := range numbers {
		n, sizeBytes := binary.Uvarint(message)
		if sizeBytes <= 0 {
			return h, nil, errMalformed
		}
		numbers[i], message = n, message[sizeBytes:]
	}
	h.maxLag, h.wantsReign = time.Duration(numbers[0]), numbers[4] != 0
	h.hold = hold{slot: int(numbers[1] % slot.Count), epoch: int(numbers[2]), atMost: min(time.Duration(numbers[3]), patience)}
	return h, message, nil
}

// An answer is the replies, then any remarks as JSON, then four bytes each for the size of the remarks
// and for the number of replies. The replies come first so that they need not be copied.
const answerTrailerBytes = 8

// answer completes the output of an execution to its answer.
func (x *execution) answer() []byte {
	var encoded []byte
	if x.hasRemarks() {
		encoded, _ = json.Marshal(&x.remarks) // These types always have an encoding.
	}
	x.out.Raw(encoded)
	answer := binary.LittleEndian.AppendUint32(x.out.Buffer, uint32(len(encoded)))
	x.out.Buffer = binary.LittleEndian.AppendUint32(answer, uint32(x.answered))
	return x.out.Buffer
}

func (r *remarks) hasRemarks() bool {
	return r.Unserved != nil || r.Declined != "" || r.NeedsSources || r.NothingReady || r.Gaps != nil || r.Watches != nil || r.Reign != 0 || r.UsersVersion != 0
}

// readAnswer takes the answer that is in the output apart, and leaves only the replies there.
func (x *execution) readAnswer() error {
	answer := x.out.Buffer
	end := len(answer) - answerTrailerBytes
	if end < 0 {
		return errMalformed
	}
	start := end - int(binary.LittleEndian.Uint32(answer[end:]))
	x.answered = int(binary.LittleEndian.Uint32(answer[end+4:]))
	if start < x.answered || x.answered > len(x.calls) || start < end && json.Unmarshal(answer[start:end], &x.remarks) != nil {
		return errMalformed
	}
	x.out.Rewind(start)
	for i := range x.answered {
		if t := x.calls[i].Transaction; t != nil {
			t.Gaps = x.Gaps[i]
		}
	}
	return nil
}
