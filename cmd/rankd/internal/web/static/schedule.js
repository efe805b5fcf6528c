// These functions decide which requests should be open now.

import { hasData, needsData, slotOf } from "./freshness.js";
import { questionsOf } from "./questions.js";

// A browser opens six connections to a host. Reads that wait for a long script must leave some for the
// stream, the nodes and the status, or a busy server would look dead.
const maxOpenReads = 2;
const isLimited = (name) => (needsData(name) && name !== "top") || name === "groups";

function isWanted(state, name) {
  if (!state.isVisible || (state.prompt !== null && state.prompt !== "checking")) return false;
  if (name === "status") return true;
  const { value, failure } = slotOf(state, "status");
  return value !== null && failure === null && (hasData(value) || !needsData(name));
}

export const wantedQuestions = (state) => new Map(Object.entries(questionsOf(state)).filter(([name]) => isWanted(state, name)));

// dueQuestions returns the names of the questions to ask now. Those that have waited longest get the free places.
export function dueQuestions(state) {
  const waiting = [];
  let places = maxOpenReads;
  for (const [name, { interval }] of wantedQuestions(state)) {
    const { isOpen, askedAt, failure } = slotOf(state, name);
    const wait = failure && failure.status !== 403 ? Math.min(interval, 1000) : interval;
    if (isOpen && isLimited(name)) places--;
    if (!isOpen && (askedAt === null || Math.abs(state.now - askedAt) >= wait)) waiting.push({ name, dueAt: (askedAt ?? 0) + wait });
  }
  return waiting.sort((a, b) => a.dueAt - b.dueAt).map(({ name }) => name).filter((name) => !isLimited(name) || places-- > 0);
}
