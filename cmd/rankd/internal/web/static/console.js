// This is the console's entry point. Controls and the loader change one state, and the page is drawn from it.

import { connectControls, navigate } from "./controls.js";
import { answerTo } from "./freshness.js";
import { Loader } from "./loader.js";
import { parseRoute } from "./route.js";
import { hasCredentials } from "./server.js";
import { initialState } from "./state.js";
import { Store } from "./store.js";
import { drawPage } from "./view/page.js";

const tickMilliseconds = 200;
const maxPressMilliseconds = 1000;

// The page holds still during a press, so that the click lands on the row that was aimed at.
let pressedAt = -Infinity;
addEventListener("pointerdown", () => (pressedAt = performance.now()));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (pressedAt = -Infinity));

function openLargestBoard() {
  const { route } = store.state;
  const largest = answerTo(store.state, "boards").value?.boards[0];
  if (route.key === null && route.filter === "" && largest) navigate(store, { db: largest.db, key: largest.name.id }, { replaces: true });
}

const store = new Store(initialState({ now: Date.now(), route: parseRoute(location.hash), hasCredentials: hasCredentials() }), () => {
  openLargestBoard();
  loader.follow();
  if (performance.now() - pressedAt > maxPressMilliseconds) drawPage(store.state);
});
const loader = new Loader(store);

connectControls(store);
setInterval(() => document.hidden || store.change(), tickMilliseconds);
