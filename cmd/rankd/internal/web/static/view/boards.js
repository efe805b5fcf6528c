import { h } from "../dom.js";
import { counted, whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { linkToBoard } from "../route.js";
import { keyOf, listOf } from "../walk.js";
import { name, note, part } from "./part.js";

function entry(route, board) {
  const isCurrent = board.db === route.db && board.name.id === route.key;
  const link = { "href": linkToBoard(route, board.db, board.name.id), "aria-current": isCurrent && "page", "data-reveals": "board" };
  const place = board.parts ? counted(board.parts, "part") : board.group;
  const size = board.size < 0 ? "size unknown" : whole(board.size);
  return h("li", { key: keyOf(board) }, h("a", link, name(board.name), " ", h("span.quiet", {}, board.db > 0 && `db ${board.db} · `, place && `${place} · `, size)));
}

function remark(walk, listed, isFiltered) {
  if (walk.onlyExact) return "Your user may not list the boards. Type a board's whole name.";
  if (!walk.isDone) return "Looking through more keys…";
  if (walk.missingGroups.length > 0) return `Boards of ${walk.missingGroups.join(", ")} cannot be read now, and are missing here.`;
  if (walk.cursor) return "These are the largest boards among the first keys. The filter looks at every key.";
  if (walk.matches > listed && listed >= 100) return `These are the largest of ${counted(walk.matches, "board")}. The filter finds the others.`;
  if (listed === 0) return isFiltered ? "No board has that in its name." : "None yet.";
  return null;
}

export function boardsView(state) {
  return part(answerTo(state, "boards"), "the list of boards", (walk) => {
    const boards = listOf(walk);
    const text = remark(walk, boards.length, state.route.filter !== "");
    return [h("ul.links", {}, boards.map((board) => entry(state.route, board))), text && note(text)];
  });
}
