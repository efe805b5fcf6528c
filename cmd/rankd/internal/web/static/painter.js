// The painter decides when the page is drawn.

import { drawPage } from "./view/page.js";

// Answers come in bursts, which one drawing can cover.
const burstMilliseconds = 60;
const maxPressMilliseconds = 1000;

export class Painter {
  #store;
  #drawn = null;
  #timer = null;
  #pressedAt = -Infinity;

  constructor(store) {
    this.#store = store;
    addEventListener("pointerdown", () => (this.#pressedAt = performance.now()));
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (this.#pressedAt = -Infinity));
  }

  // follow draws a new route or prompt at once, so that no old answer stays under it.
  follow() {
    const { route, prompt } = this.#store.state;
    if (route !== this.#drawn?.route || prompt !== this.#drawn.prompt) this.#draw();
    else this.#timer ??= setTimeout(() => this.#drawUnlessPressed(), burstMilliseconds);
  }

  // The page holds still during a press, so that the click lands on the row that was aimed at.
  #drawUnlessPressed() {
    this.#timer = null;
    if (performance.now() - this.#pressedAt > maxPressMilliseconds) this.#draw();
  }

  #draw() {
    this.#drawn = this.#store.state;
    drawPage(this.#drawn);
  }
}
