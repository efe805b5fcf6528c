// The server lists boards in steps of a few thousand keys. These functions merge the steps.

const listedBoards = 100;
// Nobody has asked for a list without a filter, so that walk does not go through millions of keys.
const maxUnfilteredSteps = 20;

export const emptyWalk = { boards: [], exact: [], matches: 0, steps: 0, cursor: "", isDone: false, onlyExact: false, missingGroups: [] };

export const keyOf = ({ db, name }) => `${db} ${name.id}`;

// A scan may give a key twice.
const distinct = (boards) => [...new Map(boards.map((board) => [keyOf(board), board])).values()];

export function addStep(walk, step, { isFiltered }) {
  const steps = walk.steps + 1;
  return {
    boards: distinct([...walk.boards, ...step.boards]).sort((a, b) => b.size - a.size).slice(0, listedBoards),
    exact: [...walk.exact, ...step.exact],
    matches: walk.matches + step.matches,
    steps,
    cursor: step.cursor,
    isDone: step.cursor === "" || (!isFiltered && steps >= maxUnfilteredSteps),
    onlyExact: step.onlyExact,
    missingGroups: [...new Set([...walk.missingGroups, ...(step.missingGroups ?? [])])],
  };
}

// boardToOpen picks a board for a link that names none: the largest of its database. A link without a
// database stands for database 0, and leads on to the others if that has no board.
export function boardToOpen({ db, key, filter, fault }, walk) {
  if (key !== null || filter !== "" || fault !== null || !walk?.isDone) return null;
  return walk.boards.find((board) => board.db === db) ?? (db === 0 ? walk.boards[0] : null) ?? null;
}

const collator = new Intl.Collator("en", { numeric: true });

// listOf orders by name, because an order by size would move the links while someone aims at one.
export function listOf(walk) {
  return distinct([...walk.exact, ...walk.boards.toSorted((a, b) => a.db - b.db || collator.compare(a.name.text, b.name.text))]);
}
