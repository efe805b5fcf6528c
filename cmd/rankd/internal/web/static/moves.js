// These functions remember which rows have lately changed their rank.

const shownMilliseconds = 1500;
const comparedMilliseconds = 2500;

// withMoves compares a new list with the slot's last one, unless that is too old to call the change a move.
export function withMoves(slot, rows, now) {
  const before = new Map(now - slot.answeredAt < comparedMilliseconds ? slot.value?.map((row) => [row.member.id, row]) : []);
  return rows.map((row) => {
    const old = before.get(row.member.id);
    return { ...row, move: old && old.rank !== row.rank ? { gain: old.rank - row.rank, at: now } : old?.move };
  });
}

export const recentGain = ({ move }, now) => (move && now - move.at < shownMilliseconds ? move.gain : 0);
