// The route is everything that a person has chosen to look at. It lives in the link, after the #.

import { normalID, textOf } from "./names.js";

// Names are IDs. The empty name is a valid key and member, so null stands for none.
const defaults = { db: 0, key: null, member: null, from: 1, filter: "", bans: "0" };

const ranges = { db: [0, 15], from: [1, 2 ** 31 - 1], bans: [0, Number.MAX_SAFE_INTEGER] };

// numberOf accepts a number as the page writes it, with commas. It returns null for one outside the range.
function numberOf(text, [least, most]) {
  const number = /^(\d+|\d{1,3}(,\d{3})+)$/.test(text) ? Number(text.replaceAll(",", "")) : NaN;
  return number >= least && number <= most ? number : null;
}

// The route's fault names the first part of the link that is not valid, or is null.
export function parseRoute(hash) {
  const given = new Map(hash.replace(/^#/, "").split("&").map((pair) => pair.split(/=(.*)/s, 2)));
  const nameOf = (part) => (given.get(part) === undefined ? defaults[part] : normalID(given.get(part)));
  const numberIn = (part) => numberOf(given.get(part) ? textOf(given.get(part)) : String(defaults[part]), ranges[part]);
  const fault = Object.keys(ranges).find((part) => numberIn(part) === null) ?? null;
  return {
    db: numberIn("db") ?? defaults.db,
    key: fault === "db" ? null : nameOf("key"), // A board of that name in another database is another board.
    member: nameOf("member"),
    from: numberIn("from") ?? defaults.from,
    filter: nameOf("filter"),
    bans: String(numberIn("bans") ?? defaults.bans),
    fault,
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
