// The route is everything that a person has chosen to look at. It lives in the link, after the #.

import { normalID } from "./names.js";

// Names are IDs. The empty name is a valid key and member, so null stands for none.
const defaults = { db: 0, key: null, member: null, from: 1, filter: "", bans: "0" };

export const maxRank = 2 ** 31 - 1;

function numberOf(text, least, most, fallback) {
  return /^\d+$/.test(text) ? Math.min(Math.max(Number(text), least), most) : fallback;
}

export function parseRoute(hash) {
  const given = new Map(hash.replace(/^#/, "").split("&").map((pair) => pair.split(/=(.*)/s, 2)));
  const nameOf = (part) => (given.get(part) === undefined ? defaults[part] : normalID(given.get(part)));
  return {
    db: numberOf(given.get("db"), 0, maxRank, defaults.db),
    key: nameOf("key"),
    member: nameOf("member"),
    from: numberOf(given.get("from"), 1, maxRank, defaults.from),
    filter: nameOf("filter"),
    bans: String(numberOf(given.get("bans"), 0, Number.MAX_SAFE_INTEGER, defaults.bans)),
  };
}

export function linkTo(route, changes = {}) {
  const next = { ...route, ...changes };
  const isNeeded = (part) => next[part] !== defaults[part] || (part === "db" && next.key !== null);
  return `#${Object.keys(defaults).filter(isNeeded).map((part) => `${part}=${next[part]}`).join("&")}`;
}

// linkToBoard keeps the player, so that one player can be followed from board to board.
export function linkToBoard(route, db, key) {
  return linkTo(route, { db, key, from: defaults.from, bans: db === route.db ? route.bans : defaults.bans });
}
