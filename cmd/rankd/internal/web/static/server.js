// These are the page's two ways to read from the server: a single answer, and a stream of them.

const answerTimeoutMilliseconds = 15000;

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export const hasPassword = () => sessionStorage.getItem("credentials") !== null;

export function setPassword(password) {
  sessionStorage.setItem("credentials", `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`default:${password}`)))}`);
}

async function request(path, signal) {
  const response = await fetch(`api/${path}`, { headers: hasPassword() ? { Authorization: sessionStorage.getItem("credentials") } : {}, signal });
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

export const ask = async (path) => (await request(path, AbortSignal.timeout(answerTimeoutMilliseconds))).json();

// Stream follows one route at a time, whose every line replaces the one before. It uses fetch, because
// an EventSource can neither send the password nor say why it was refused.
export class Stream {
  #current = null;

  constructor(onValue) {
    this.onValue = onValue;
  }

  // follow does nothing if the path is being followed, so calling it again restores a stream that has ended.
  async follow(path) {
    if (this.#current?.path === path) return;
    this.stop();
    const attempt = { path, controller: new AbortController() };
    this.#current = attempt;
    const end = () => this.#current === attempt && this.stop();
    const timeout = setTimeout(end, answerTimeoutMilliseconds);
    try {
      const response = await request(path, attempt.controller.signal);
      this.#read(response.body, attempt.controller.signal).finally(end);
    } catch (failure) {
      if (this.#current !== attempt) return; // The page has given this stream up.
      end();
      throw failure;
    } finally {
      clearTimeout(timeout);
    }
  }

  stop() {
    this.#current?.controller.abort();
    this.#current = null;
  }

  async #read(body, signal) {
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let unfinished = ""; ; ) {
      const { done, value } = await reader.read().catch(() => ({ done: true }));
      if (done || signal.aborted) return;
      const lines = (unfinished + value).split("\n");
      unfinished = lines.pop();
      if (lines.length) this.onValue(JSON.parse(lines.at(-1)));
    }
  }
}
