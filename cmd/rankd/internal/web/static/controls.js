// These handlers turn what a person does into changes of the state.

import { idOfTyped } from "./names.js";
import { linkTo, parseRoute } from "./route.js";
import { forgetCredentials, hasCredentials, setCredentials } from "./server.js";
import { mayCancel, navigated, prompted, shown, submitted } from "./state.js";

const byId = (id) => document.getElementById(id);

export function navigate(store, changes, { replaces }) {
  const link = linkTo(store.state.route, changes);
  store.change(navigated, parseRoute(link));
  history[replaces ? "replaceState" : "pushState"](null, "", link);
}

function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

function connectRoute(store) {
  // All the keystrokes of one name make one step in the history.
  let isTyping = false;
  const endTyping = () => (isTyping = false);
  addEventListener("hashchange", () => {
    endTyping();
    store.change(navigated, parseRoute(location.hash));
  });
  byId("member").addEventListener("input", ({ target }) => {
    navigate(store, { member: target.value ? idOfTyped(target.value) : null }, { replaces: isTyping });
    isTyping = true;
  });
  byId("member").addEventListener("blur", endTyping);
  onSubmit("find", endTyping);
  byId("filter").addEventListener("input", ({ target }) => navigate(store, { filter: idOfTyped(target.value) }, { replaces: true }));
  onSubmit("jump", () => {
    endTyping();
    navigate(store, { from: byId("rank").valueAsNumber }, { replaces: false });
    byId("jump").reset();
  });
}

function connectSession(store) {
  onSubmit("login", () => {
    setCredentials(byId("user").value, byId("password").value);
    byId("password").value = "";
    store.change(submitted, hasCredentials());
  });
  byId("session").addEventListener("click", () => {
    forgetCredentials();
    store.change(prompted, "asked");
  });
  const cancel = () => {
    if (!mayCancel(store.state)) return;
    forgetCredentials();
    byId("login").reset();
    store.change(prompted, null);
  };
  byId("cancel").addEventListener("click", cancel);
  addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
}

// A link with data-reveals changes a card that may be out of view, as on a phone.
function reveal({ target }) {
  const card = byId(target.closest("[data-reveals]")?.dataset.reveals);
  if (!card) return;
  const neededPixels = 160;
  const { top } = card.getBoundingClientRect();
  const coveredPixels = byId("notice").offsetHeight;
  if (top < coveredPixels || top > innerHeight - neededPixels) scrollBy(0, top - coveredPixels - 12);
}

export function connectControls(store) {
  connectRoute(store);
  connectSession(store);
  document.addEventListener("click", reveal);
  byId("skip").addEventListener("click", () => byId("details").focus());
  document.addEventListener("visibilitychange", () => store.change(shown, !document.hidden));
  store.change(shown, !document.hidden);
}
