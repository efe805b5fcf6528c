// These are the page's ways to read from the server. All paths are relative, so a proxy may add a prefix.

import { addStep, emptyWalk } from "./walk.js";

const answerTimeoutMilliseconds = 10_000;
// A connection can die without being closed, so a stream that has been silent for this long is opened anew.
const silenceMilliseconds = 30_000;
const firstLineMilliseconds = 5000;

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    Object.assign(this, { status, text });
  }
}

// The credentials last as long as the tab. Servers behind one proxy share the storage, so the path is in the key.
const storageKey = `credentials ${location.pathname}`;

export const hasCredentials = () => sessionStorage.getItem(storageKey) !== null;
export const forgetCredentials = () => sessionStorage.removeItem(storageKey);

// Basic authentication ends the name at its first colon, so such a name goes in a scheme of the console's own.
function authorizationOf(user, password) {
  if (user.includes(":")) return `Form ${new URLSearchParams({ user, password })}`;
  return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)))}`;
}

export function setCredentials(user, password) {
  if (user || password) sessionStorage.setItem(storageKey, authorizationOf(user, password));
  else forgetCredentials();
}

// limited returns a signal that follows another one, and also ends at a deadline that can be moved.
function limited(outer, milliseconds) {
  const controller = new AbortController();
  const abort = () => controller.abort();
  let timer = setTimeout(abort, milliseconds);
  outer.addEventListener("abort", abort);
  return {
    signal: controller.signal,
    extend(more) {
      clearTimeout(timer);
      timer = setTimeout(abort, more);
    },
    release() {
      clearTimeout(timer);
      outer.removeEventListener("abort", abort);
    },
  };
}

async function request(path, signal) {
  const response = await fetch(path, { headers: hasCredentials() ? { Authorization: sessionStorage.getItem(storageKey) } : {}, signal });
  if (response.ok) return response;
  // The error page of a proxy is not fit to be shown as a sentence.
  const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain") && response.status !== 502 && response.status !== 504;
  throw new Refusal(response.status, isPlain ? (await response.text()).trim().slice(0, 300) : "");
}

async function ask(path, signal) {
  const deadline = limited(signal, answerTimeoutMilliseconds);
  try {
    return await (await request(path, deadline.signal)).text();
  } finally {
    deadline.release();
  }
}

async function* poll(path, signal) {
  yield JSON.parse(await ask(`api/${path}`, signal));
}

// A node that has yet to learn its users refuses everybody. Its health check still gives the cause.
async function* status(path, signal) {
  try {
    yield* poll(path, signal);
  } catch (error) {
    if (error.status === 503) {
      const cause = await ask("readyz", signal).catch(({ text }) => text);
      error.readiness = ["loading", "waiting for peers", "waiting to join the other groups", "no leader"].find((known) => known === cause);
    }
    throw error;
  }
}

// walk shows its progress the first time. Later it keeps the last whole result until it has a new one.
async function* walk(path, signal, previous) {
  for (let found = emptyWalk; !found.isDone; ) {
    const step = JSON.parse(await ask(`api/${path}&cursor=${found.cursor}`, signal));
    found = addStep(found, step, { isFiltered: !path.endsWith("filter=") });
    yield previous?.isDone && !found.isDone ? previous : found;
  }
}

// Each line of a stream replaces the one before. An EventSource could neither send the password nor say
// why it was refused.
async function* stream(path, signal) {
  const deadline = limited(signal, firstLineMilliseconds);
  let hasBegun = false;
  try {
    const reader = (await request(`api/${path}`, deadline.signal)).body.pipeThrough(new TextDecoderStream()).getReader();
    for (let unfinished = "", chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (unfinished + chunk.value).split("\n");
      unfinished = lines.pop();
      if (lines.length === 0) continue;
      hasBegun = true;
      deadline.extend(silenceMilliseconds);
      yield JSON.parse(lines.at(-1));
    }
  } catch (error) {
    if (!hasBegun) throw error;
  } finally {
    deadline.release();
  }
}

// A source yields the answers to one question.
export const sources = { poll, status, walk, stream };
