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

// rowsTable has a column for each field of the score.
export function rowsTable(state, rows, label) {
  const fields = answerTo(state, "board").value?.fields ?? [];
  const count = rows[0].score.split(",").length;
  const titles = Array.from({ length: count }, (_, i) => fields[i]?.name ?? "Score");
  return h("table.rows", { "aria-label": label, "style": `--fields: ${count}` },
    h("thead", {}, h("tr", {},
      h("th.rank", { scope: "col" }, "Rank"),
      h("th", { scope: "col" }, "Player"),
      titles.map((title) => h("th.score", { scope: "col" }, h("span", {}, title))))),
    h("tbody", { "data-slides": "" }, rows.map((row) => line(state, row))));
}
