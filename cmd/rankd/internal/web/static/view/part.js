// Every part of the page shows its answer through this file, so all parts wait, fail and grow stale alike.

import { h } from "../dom.js";
import { sentence } from "../format.js";

export const note = (...children) => h("p.note", {}, children);

// name shows a key or a member. A bdi element keeps right-to-left text from reordering its neighbours.
export const name = ({ text }) => h("bdi.name", {}, text);

export function facts(pairs) {
  return h("dl.facts", {}, pairs.filter(([, value]) => value).map(([term, value]) => h("div", { key: term }, h("dt", {}, term), h("dd", {}, value))));
}

function explain({ status, text }, subject) {
  if (status === 403) return `Your user may not see ${subject}.`;
  if (status === 404) return "This board does not exist now.";
  if (status === 414 || status === 431) return "This name is too long to look up here.";
  return text ? sentence(text) : `The request for ${subject} got no answer.`;
}

// part draws an answer's value, or says why there is none. The subject completes "Your user may not see".
export function part({ value, failure, isCutOff, isStale }, subject, draw) {
  const waiting = isCutOff ? "Not available now." : "Loading…";
  return [
    failure && (!isCutOff || failure.status === 403) ? h("p.note.failure", {}, explain(failure, subject)) : value === null && note(waiting),
    value !== null && h("div.answer", { class: isStale && "stale" }, isStale && h("span.unseen", {}, "Out of date. "), draw(value)),
  ];
}
