import { h } from "../dom.js";
import { bytes, counted, moment, whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { typedOf } from "../names.js";
import { linkToBoard } from "../route.js";
import { facts, name, note, part } from "./part.js";

const ties = { MEMBER: "by name", FIRST: "first to score wins", LAST: "last to score wins" };
const keeps = { BEST: "the best score", LATEST: "the latest score", SUM: "the sum" };

export const boardTitle = (state) => answerTo(state, "board").value?.name.text ?? typedOf(state.route.key).slice(0, 200);

function orderOf({ info, fields }) {
  if (fields.length === 0) return info.order === "ASC" ? "lowest wins" : "highest wins";
  return fields.map((field) => `${field.direction === "ASC" ? "lowest" : "highest"} ${field.name}`).join(", then ");
}

// Only a board with rules has a season.
function rulesOf(board) {
  const { info } = board;
  return [
    ["Players", whole(info.size)],
    ["Memory", bytes(Number(info.memory))],
    ["Group", board.group && `${board.group}, slot ${board.slot}`],
    ["Parts", info.parts && whole(info.parts)],
    ["Order", orderOf(board)],
    ["Ties", ties[info.ties]],
    ["Keeps", info.season && keeps[info.keep]],
    ["Cap", info.cap && counted(info.cap, "player")],
    ["Least submit", info.min],
    ["Greatest submit", info.max],
    ["Window", info.window && counted(info.window, "period")],
    ["Season", info.season],
    ["Schedule", info.reset && `${info.reset} (${info.tz || "UTC"})`],
    ["Next reset", info["next-reset"] && moment(info["next-reset"])],
    ["Archives kept", info.season && (info.archive ?? (info.reset && "all"))],
    ["Sealed", info.sealed && (info.season ? "its archives" : "yes")],
    ["Hidden by bans", info.banned && counted(info.banned, "player")],
    ["Expires", info["expires-at"] && moment(info["expires-at"])],
  ];
}

function partsOf({ parts }) {
  const line = (sum) => h("li", { key: sum.group }, h("b", {}, sum.group || "no known group"), " ",
    h("span.quiet", {}, [counted(sum.parts, "part"), counted(sum.members, "player"), bytes(sum.bytes)].join(" · ")));
  return parts ? h("ul.parts", { "id": "parts", "aria-label": "Parts by group" }, parts.map(line)) : null;
}

function seasonsOf(route, { name: own, parent, seasons, seasonCount, orphan }) {
  if (orphan) {
    return note(`By its name this is season ${orphan.number} of `, name(orphan.name),
      ". No board of that name lists it, so the board may have been renamed or deleted.");
  }
  if (seasons.length === 0) return null;
  const link = (target, label) =>
    h("li", { key: target.id }, h("a", { "href": linkToBoard(route, route.db, target.id), "aria-current": target.id === route.key && "page" }, label));
  return h("nav.seasons", { "id": "seasons", "aria-label": "Seasons" },
    parent && note("This is a past season of ", h("a", { href: linkToBoard(route, route.db, parent.id) }, name(parent)), "."),
    h("ul.chips", {}, link(parent ?? own, "Current season"), seasons.map((season) => link(season.name, `Season ${season.number}`))),
    seasonCount > seasons.length && note(`There are ${counted(seasonCount, "past season")}. Each one links to its neighbours.`));
}

function welcome(state) {
  const { value: walk, isCutOff } = answerTo(state, "boards");
  if (isCutOff) return [h("h2", {}, "No board is open"), note("The boards will appear when the server is ready.")];
  const isEmpty = walk?.isDone && !walk.onlyExact && !walk.cursor && walk.matches === 0 && walk.missingGroups.length === 0 && state.route.filter === "";
  if (!isEmpty) return [h("h2", {}, "No board is open"), note("Choose a board from the list, or type its name.")];
  return [
    h("h2", {}, "There are no boards yet"),
    h("p", {}, "Send a score, or run ", h("code", {}, "rankd demo"), " to see a ladder move."),
    h("pre", {}, "redis-cli ZADD ladder 1200 ada"),
  ];
}

export function boardView(state) {
  const { route } = state;
  if (route.key === null) return welcome(state);
  const answer = answerTo(state, "board");
  const heading = h("h2", {}, h("bdi.name", { id: "board-name" }, boardTitle(state)), " ", h("span.badge", {}, `database ${route.db}`));
  if (answer.failure?.status === 404) return [heading, note("This board does not exist now, or your user may not read it.")];
  return [heading, part(answer, "this board", (board) => [facts(rulesOf(board)), partsOf(board), seasonsOf(route, board)])];
}
