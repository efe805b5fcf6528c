// The loader keeps the open requests in line with the state, and reports what becomes of them.

import { slotOf } from "./freshness.js";
import { dueQuestions, wantedQuestions } from "./schedule.js";
import { Refusal, forgetCredentials, sources } from "./server.js";
import { answered, asked, closed, failed } from "./state.js";

export class Loader {
  #store;
  #open = new Map();

  constructor(store) {
    this.#store = store;
  }

  follow() {
    const wanted = wantedQuestions(this.#store.state);
    for (const [name, { path }] of this.#open) {
      if (wanted.get(name)?.path !== path || !this.#store.state.slots[name]?.isOpen) this.#close(name);
    }
    for (const name of dueQuestions(this.#store.state)) this.#ask(name, wanted.get(name));
  }

  #close(name) {
    this.#open.get(name).controller.abort();
    this.#open.delete(name);
    this.#store.change(closed, name);
  }

  async #ask(name, { source, path }) {
    const store = this.#store;
    const controller = new AbortController();
    const isCurrent = () => !controller.signal.aborted && store.state.slots[name]?.isOpen;
    this.#open.set(name, { path, controller });
    store.change(asked, name, path);
    try {
      for await (const value of sources[source](path, controller.signal, slotOf(store.state, name).value)) {
        if (isCurrent()) store.change(answered, name, value);
      }
    } catch (error) {
      if (!isCurrent()) return;
      const { status, text, readiness } = error instanceof Refusal ? error : { status: 0, text: "" };
      if (status === 401) forgetCredentials();
      store.change(failed, name, { status, text, readiness });
    } finally {
      if (!controller.signal.aborted) this.#close(name);
    }
  }
}
