package handover

import (
	"encoding/binary"
	"errors"
	"time"

	"rankd/engine/slot"
)

// simLeader carries out the actions of a Leader in the simulated world.
type simLeader struct {
	world   *world
	group   *simGroup
	replica *replica // is the group's own until this leader is deposed
	leader  Leader
	isDead  bool

	turn      int // counts the actions, so that a late answer is not taken for that of another
	isWaiting bool

	copied Move        // says which attempt sent belongs to
	sent   map[int]int // by slot
}

func (l *simLeader) act() {
	if l.isDead {
		return
	}
	w, action := l.world, l.leader.Next(l.replica.table, l.world.now)
	l.turn++
	l.isWaiting = action.Verb == Wait
	turn := l.turn
	finish := func(result Result) {
		if l.turn == turn && !l.isDead {
			l.leader.Done(result, w.now)
			l.act()
		}
	}
	if !action.Deadline.IsZero() {
		timeout := action.Deadline.Sub(w.now)
		if w.fault(3) { // A connection can break at any moment.
			timeout = min(timeout, w.upTo(20*time.Millisecond))
		}
		w.after(timeout, func() { finish(Result{Err: errors.New("timeout")}) })
	}
	switch action.Verb {
	case Wait:
	case Read:
		w.after(w.upTo(5*time.Millisecond), func() {
			if l.turn == turn {
				finish(l.read(&action.Step.Move))
			}
		})
	default:
		l.call(action, finish)
	}
}

func (l *simLeader) wake() {
	if l.isWaiting {
		l.isWaiting = false
		turn := l.turn
		l.world.after(0, func() {
			if l.turn == turn {
				l.act()
			}
		})
	}
}

// call treats a step for the leader's own log as a message too, because a deposed leader forwards it to the new one.
func (l *simLeader) call(action Action, finish func(Result)) {
	w, to := l.world, l.group
	if action.Verb == Send || action.Verb == Ask {
		to = w.byName[action.Group]
	}
	if to == nil {
		w.after(time.Millisecond, func() { finish(Result{Err: errors.New("no such group"), Refused: true}) })
		return
	}
	restores, disasters := l.group.restores+to.restores, w.disasters
	w.transmit(func() {
		var result Result
		switch {
		case l.group.restores+to.restores != restores: // A restored group is a new Raft cluster, and the old one's calls do not count.
			return
		case action.Step.Kind == Settle && w.disasters != disasters: // The protocol assumes that no second disaster comes within one step.
			return
		case to.isDown:
			result.Err = errDown
		case action.Verb == Ask:
			result.Tables = []*Table{to.table}
		case action.Verb == Gather:
			result.Tables, result.Err = w.gather()
		default:
			if l != l.group.leader {
				w.seen["step of a deposed leader"]++
			}
			result.Err = w.log(to, &action.Step)
			result.Refused = result.Err != nil && !errors.Is(result.Err, ErrBusy)
		}
		w.transmit(func() {
			if action.Verb != Gather || w.disasters == disasters {
				finish(result)
			}
		})
	})
}

// read sends up to two slots whose keys the target lacks. A slot counts as so large that the freeze can come with two left.
func (l *simLeader) read(m *Move) (result Result) {
	const slotBytes, slotsPerChunk = freezeBytes / 3, 2
	if l.copied.MoveID != m.MoveID || l.copied.Attempt != m.Attempt {
		l.copied, l.sent = *m, map[int]int{}
	}
	taken := 0
	for n := range m.Slots.All() {
		switch sent, isSent := l.sent[n]; {
		case isSent && sent == l.replica.keys[n]:
		case taken == slotsPerChunk:
			result.LeftBytes += slotBytes
		default:
			taken++
			l.sent[n] = l.replica.keys[n]
			result.Chunk = appendKeys(result.Chunk, n, l.sent[n])
		}
	}
	result.Walked = len(l.sent) == m.Slots.Len()
	if result.Chunk == nil {
		result.Checksum = checksum(l.replica.keys, m.Slots)
	}
	return result
}

func appendKeys(data []byte, n, write int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(data, uint32(n)), uint32(write))
}

func decodeKeys(data []byte, keys map[int]int) {
	for ; len(data) > 0; data = data[8:] {
		keys[int(binary.BigEndian.Uint32(data))] = int(binary.BigEndian.Uint32(data[4:]))
	}
}

func checksum(keys map[int]int, slots slot.Set) (sum []byte) {
	for n := range slots.All() {
		sum = appendKeys(sum, n, keys[n])
	}
	return sum
}
