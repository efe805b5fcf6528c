import { h } from "../dom.js";
import { whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { recentGain } from "../moves.js";
import { linkTo } from "../route.js";
import { name } from "./part.js";

function move(gain) {
  return gain !== 0 && h("span.move", { "class": gain > 0 ? "up" : "down", "aria-hidden": "true" }, `${gain > 0 ? "▲" : "▼"} ${whole(Math.abs(gain))}`);
}

function line({ route, now }, row) {
  const link = { "href": linkTo(route, { member: row.member.id }), "data-reveals": "search" };
  return h("tr.row", { "key": row.member.id, "aria-current": row.member.id === route.member && "true" },
    h("td.rank", {}, whole(row.rank)),
    h("th", { scope: "row" }, h("a", link, name(row.member)), move(recentGain(row, now)), row.data && h("bdi.data", {}, row.data)),
    row.score.split(",").map((field) => h("td.score", {}, h("span", {}, field))));
}

// widthClassOf estimates how wide a card must be for a column for each field. In a narrower one the style
// sheet stacks the fields, since a number must not break.
function widthClassOf(rows, titles) {
  if (titles.length === 1) return null;
  const [digitPixels, gapPixels, namePixels] = [9, 8, 120];
  const longest = (title, i) => Math.max(title.length, ...rows.map((row) => row.score.split(",")[i].length));
  const digits = titles.map(longest).reduce((sum, length) => sum + length, whole(rows.at(-1).rank).length);
  const pixels = digits * digitPixels + titles.length * gapPixels + namePixels;
  return `needs-${[260, 330, 400, 470, 600, 800].find((width) => pixels <= width) ?? "more"}`;
}

// On a phone, a score of this length would leave no room for the name beside it.
const hasLongField = (rows, titles) => [...titles, ...rows.flatMap((row) => row.score.split(","))].some((field) => field.length > 13);

// rowsTable has a column for each field of the score.
export function rowsTable(state, rows, label) {
  const fields = answerTo(state, "board").value?.fields ?? [];
  const count = rows[0].score.split(",").length;
  const titles = Array.from({ length: count }, (_, i) => fields[i]?.name ?? "Score");
  return h("table.rows", { "aria-label": label, "class": widthClassOf(rows, titles), "data-long": hasLongField(rows, titles) && "" },
    h("thead", {}, h("tr", {},
      h("th.rank", { scope: "col" }, "Rank"),
      h("th", { scope: "col" }, "Player"),
      titles.map((title) => h("th.score", { scope: "col" }, h("span", {}, title))))),
    h("tbody", { "data-slides": "" }, rows.map((row) => line(state, row))));
}
