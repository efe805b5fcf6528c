// The store holds the state, and tells its observer once after each burst of changes.

export class Store {
  #observe;
  #isNotifying = false;

  constructor(state, observe) {
    this.state = state;
    this.#observe = observe;
  }

  // change applies a function of state.js. Without one it only lets time pass.
  change(transition = (state) => state, ...details) {
    this.state = transition({ ...this.state, now: Date.now() }, ...details);
    if (this.#isNotifying) return;
    this.#isNotifying = true;
    queueMicrotask(() => {
      try {
        this.#observe();
      } finally {
        this.#isNotifying = false;
      }
    });
  }
}
