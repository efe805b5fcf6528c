// A question is a request that the route calls for. It has a name, and a path that says exactly what is asked.

export const pageRows = 100;

const often = 1000;
const seldom = 3000;

const boardOf = ({ db, key }) => `db=${db}&key=${key}`;

// Only the answers for the board show that a quiet stream is current, so a user who may not have them polls.
export function canStream({ route, slots }) {
  const isRefused = slots.board?.path === `board?${boardOf(route)}` && slots.board.failure?.status === 403;
  return route.key !== null && route.from === 1 && !isRefused;
}

// questionsOf returns the questions by name, the most urgent first. Each has its kind of source in
// server.js, and the milliseconds after which it is asked again.
export function questionsOf(state) {
  const { route, slots } = state;
  const poll = (path, interval) => ({ source: "poll", path, interval });
  const questions = { status: { source: "status", path: "status", interval: often } };
  const failureOf = (name) => (slots[name]?.path === questions[name].path ? slots[name].failure : null);
  if (route.key !== null) {
    const board = boardOf(route);
    questions.board = poll(`board?${board}`, often);
    if (route.member !== null) questions.player = poll(`player?${board}&member=${route.member}`, often);
    if (state.mayStream && canStream(state)) questions.top = { source: "stream", path: `top?${board}`, interval: often };
    if (!questions.top || failureOf("top")) questions.rows = poll(`rows?${board}&from=${route.from}`, often);
    questions.shape = poll(`shape?${board}`, seldom);
  }
  // A longer walk through the keys is repeated less often, so that its average cost stays the same.
  questions.boards = { source: "walk", path: `boards?filter=${route.filter}`, interval: seldom * (slots.boards?.value?.steps ?? 1) };
  questions.cluster = poll("cluster", often);
  if (slots.status?.value?.group) questions.groups = poll("groups", often);
  questions.bans = poll(`bans?db=${route.db}&cursor=${route.bans}`, seldom);
  questions.feed = poll("feed", seldom);
  return questions;
}
