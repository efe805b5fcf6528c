// This is the console's entry point. Controls and the loader change one state, and the page is drawn from it.

import { connectControls, navigate } from "./controls.js";
import { answerTo } from "./freshness.js";
import { followLease } from "./lease.js";
import { Loader } from "./loader.js";
import { Painter } from "./painter.js";
import { canStream } from "./questions.js";
import { parseRoute } from "./route.js";
import { hasCredentials } from "./server.js";
import { initialState, leased } from "./state.js";
import { Store } from "./store.js";
import { boardToOpen } from "./walk.js";

const tickMilliseconds = 200;

function openLargestBoard() {
  const board = boardToOpen(store.state.route, answerTo(store.state, "boards").value);
  if (board) navigate(store, { db: board.db, key: board.name.id }, { replaces: true });
}

function shareStream() {
  const { isVisible, prompt } = store.state;
  const mayStream = followLease(isVisible && prompt === null && canStream(store.state));
  if (mayStream !== store.state.mayStream) store.change(leased, mayStream);
}

const store = new Store(initialState({ now: Date.now(), route: parseRoute(location.hash), hasCredentials: hasCredentials() }), () => {
  openLargestBoard();
  shareStream();
  loader.follow();
  painter.follow();
});
const loader = new Loader(store);
const painter = new Painter(store);

connectControls(store);
addEventListener("pagehide", () => followLease(false));
setInterval(() => document.hidden || store.change(), tickMilliseconds);
