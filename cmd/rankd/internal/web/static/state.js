// The page is a function of one state. This file has the state and every way in which it changes.
// Nothing here reads a clock, the network or the document.

import { addSample } from "./figures.js";
import { withMoves } from "./moves.js";

// An answer is late after this long. With a question every second, its forerunner is then 2.5 s old.
export const graceMilliseconds = 1500;

export function initialState({ now, route, hasCredentials }) {
  return {
    now,
    route,
    isVisible: true,
    // mayStream is false while another tab streams from this address.
    mayStream: true,
    hasCredentials,
    // needsPassword is true once the server has refused a request without credentials.
    needsPassword: false,
    // lateAnswer has the time and the delay of the last status that came late, or is null.
    lateAnswer: null,
    // prompt says why the sign-in form is shown: "needed", "wrong", "ended", "asked" or "checking". It is null otherwise.
    prompt: null,
    // slots holds what is known of each question, by its name.
    slots: {},
    // samples holds the server's latest counters, with no gap between them.
    samples: [],
  };
}

// A slot belongs to one path, so an answer can never be shown under another question.
export const emptySlot = (path) => ({ path, value: null, firstValue: null, failure: null, askedAt: null, answeredAt: null, isOpen: false });

function withSlot(state, name, changes) {
  return { ...state, slots: { ...state.slots, [name]: { ...state.slots[name], ...changes } } };
}

export function asked(state, name, path) {
  const kept = state.slots[name]?.path === path ? {} : emptySlot(path);
  return withSlot(state, name, { ...kept, askedAt: state.now, isOpen: true });
}

export function answered(state, name, value) {
  const slot = state.slots[name];
  const kept = name === "top" || name === "rows" ? withMoves(slot, value, state.now) : value;
  const next = withSlot(state, name, { value: kept, firstValue: slot.firstValue ?? kept, failure: null, answeredAt: state.now });
  if (name === "status") {
    const delay = state.now - slot.askedAt;
    return {
      ...next,
      prompt: null,
      needsPassword: state.needsPassword && state.hasCredentials,
      lateAnswer: delay > graceMilliseconds ? { at: state.now, delay } : state.lateAnswer,
      samples: addSample(state.samples, value.figures, state.now),
    };
  }
  return name === "board" ? confirmTop(next) : next;
}

// A stream is silent while its list stays the same. It counts as current as long as the node answers for the board.
function confirmTop(state) {
  const { top } = state.slots;
  return top?.isOpen && top.answeredAt >= top.askedAt ? withSlot(state, "top", { answeredAt: state.now }) : state;
}

export const closed = (state, name) => (state.slots[name] ? withSlot(state, name, { isOpen: false }) : state);

// failed takes an HTTP status, which is 0 if no answer came, and the server's words.
export function failed(state, name, failure) {
  if (failure.status === 401) {
    const wasSignedIn = state.hasCredentials || Boolean(state.slots.status?.value);
    const needsPassword = state.needsPassword || !state.hasCredentials;
    return prompted({ ...state, needsPassword }, state.prompt === "checking" ? "wrong" : wasSignedIn ? "ended" : "needed");
  }
  // What has been deleted or forbidden must not stay on the page.
  const isGone = failure.status === 403 || failure.status === 404;
  const next = withSlot(state, name, isGone ? { failure, value: null, firstValue: null, answeredAt: null } : { failure });
  return name === "status" ? { ...next, samples: [] } : next;
}

// prompted forgets all that the last user has seen. The prompt ends with an answer to new credentials, or is cancelled.
export const prompted = (state, prompt) => ({ ...state, prompt, hasCredentials: false, slots: {}, samples: [] });

export const submitted = (state, hasCredentials) => ({ ...prompted(state, "checking"), hasCredentials });

export const mayCancel = (state) => state.prompt !== null && !state.needsPassword;

export const leased = (state, mayStream) => ({ ...state, mayStream });

export const navigated = (state, route) => ({ ...state, route });

export const shown = (state, isVisible) => ({ ...state, isVisible });
