// This is the console's entry point. Controls and the loader change one state, and the page is drawn from it.

import { connectControls, navigate } from "./controls.js";
import { answerTo } from "./freshness.js";
import { Loader } from "./loader.js";
import { Painter } from "./painter.js";
import { parseRoute } from "./route.js";
import { hasCredentials } from "./server.js";
import { initialState } from "./state.js";
import { Store } from "./store.js";

const tickMilliseconds = 200;

function openLargestBoard() {
  const { route } = store.state;
  const largest = answerTo(store.state, "boards").value?.boards[0];
  if (route.key === null && route.filter === "" && largest) navigate(store, { db: largest.db, key: largest.name.id }, { replaces: true });
}

const store = new Store(initialState({ now: Date.now(), route: parseRoute(location.hash), hasCredentials: hasCredentials() }), () => {
  openLargestBoard();
  loader.follow();
  painter.follow();
});
const loader = new Loader(store);
const painter = new Painter(store);

connectControls(store);
setInterval(() => document.hidden || store.change(), tickMilliseconds);
