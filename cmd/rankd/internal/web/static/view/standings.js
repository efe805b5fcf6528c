import { h } from "../dom.js";
import { whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { pageRows } from "../questions.js";
import { linkTo } from "../route.js";
import { note, part } from "./part.js";
import { rowsTable } from "./rows.js";

// While the stream is refused, the page polls for the same rows.
function rowsAnswer(state) {
  const [streamed, polled] = [answerTo(state, "top"), answerTo(state, "rows")];
  if (polled.value !== null || polled.failure) return polled;
  return { ...streamed, failure: null };
}

export function pagerView(state) {
  const { route } = state;
  const size = Number(answerTo(state, "board").value?.info.size ?? 0);
  const lastFrom = Math.max(1, size - pageRows + 1);
  // A link that leads nowhere stays in its place, so that it keeps the focus.
  const link = (label, from, isUseful) => h("a", { "href": linkTo(route, isUseful ? { from } : {}), "aria-disabled": !isUseful && "true" }, label);
  return [
    link("Top", 1, route.from > 1),
    link("Previous", Math.max(1, Math.min(route.from - pageRows, lastFrom)), route.from > 1),
    link("Next", route.from + pageRows, route.from + pageRows <= size),
    link("Last", lastFrom, route.from < lastFrom),
  ];
}

function whyEmpty(state) {
  if (state.route.from > 1) return `Nobody has rank ${whole(state.route.from)}.`;
  return answerTo(state, "board").value?.info.banned ? "Every player on this board is hidden by a ban." : "The board has no players now.";
}

export function standingsView(state) {
  const { db, key, from } = state.route;
  return part(rowsAnswer(state), "the rows of this board", (rows) => {
    if (rows.length === 0) return note(whyEmpty(state));
    // Another page is another element, which starts at its top.
    return h("div.scroller", { key: `${db} ${key} ${from}` }, rowsTable(state, rows, `Ranks ${whole(from)} to ${whole(rows.at(-1).rank)}`));
  });
}
