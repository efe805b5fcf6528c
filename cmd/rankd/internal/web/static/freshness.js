// These functions judge the state: whether the server is there, and how far each answer can be trusted.

import { questionsOf } from "./questions.js";
import { emptySlot, graceMilliseconds } from "./state.js";

// After a late answer the connection counts as slow for this long, so that the notice does not come and go with each one.
const slowMilliseconds = 10_000;
const maxPatienceMilliseconds = 8000;

// A clock that is set back must not make an old answer look new.
const since = (state, time) => Math.abs(state.now - time);

export const isSlow = (state) => state.lateAnswer !== null && since(state, state.lateAnswer.at) < slowMilliseconds;

// On a slow connection a request must wait much longer than the last one did before that means an outage.
const patienceOf = (state) => (isSlow(state) ? Math.min(graceMilliseconds + 2 * state.lateAnswer.delay, maxPatienceMilliseconds) : graceMilliseconds);

export function slotOf(state, name) {
  const path = questionsOf(state)[name]?.path;
  return path !== undefined && state.slots[name]?.path === path ? state.slots[name] : emptySlot(path);
}

function isOld(state, name) {
  const { answeredAt } = slotOf(state, name);
  return answeredAt === null || since(state, answeredAt) > questionsOf(state)[name].interval + graceMilliseconds;
}

// isOverdue is false for an answer that is old only because nobody has asked, as in a hidden tab.
function isOverdue(state, name) {
  const { isOpen, askedAt } = slotOf(state, name);
  return isOpen && since(state, askedAt) > patienceOf(state) && isOld(state, name);
}

// connectionOf returns "connecting", "silent", "failed", or the node's readiness: "ok", "loading",
// "waiting for peers", "waiting to join the other groups", "no leader", "paused" or "removed".
export function connectionOf(state) {
  const { value, failure } = slotOf(state, "status");
  if (failure) return failure.readiness ?? "failed";
  if (isOverdue(state, "status")) return "silent";
  return value?.readiness ?? "connecting";
}

// areReadsHeldUp reports whether the node has answered for its status well after it was asked for some data.
export function areReadsHeldUp(state) {
  const isHeldUp = (name) => {
    const { askedAt, failure } = slotOf(state, name);
    return failure?.status === 0 || (isOverdue(state, name) && slotOf(state, "status").answeredAt > askedAt + graceMilliseconds / 2);
  };
  return connectionOf(state) === "ok" && ["board", "player", "rows", "shape", "bans", "feed"].some(isHeldUp);
}

// A node answers these even while it cannot read its data.
export const needsData = (name) => name !== "status" && name !== "cluster" && name !== "groups";

// A node whose own group cannot serve still reads from the others.
export const hasData = (status) => status?.readiness === "ok" || status?.forwards === true;

// answerTo is the only way by which the views get at the server's answers.
export function answerTo(state, name) {
  const { value, firstValue, failure, answeredAt } = slotOf(state, name);
  const connection = connectionOf(state);
  const status = slotOf(state, "status");
  const isCutOff = connection === "silent" || connection === "failed" || (needsData(name) && (status.failure !== null || !hasData(status.value)));
  const isStale = value !== null && (failure !== null || isCutOff || isOld(state, name));
  return { value, firstValue, failure, isCutOff, isStale, age: answeredAt === null ? null : since(state, answeredAt) };
}
