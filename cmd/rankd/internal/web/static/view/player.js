import { h } from "../dom.js";
import { topPercent, whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { linkTo } from "../route.js";
import { name, part } from "./part.js";
import { rowsTable } from "./rows.js";

function verdict({ rank, total, isBanned }) {
  if (rank > 0) return `Rank ${whole(rank)} of ${whole(total)}, in the top ${topPercent(rank, total)}`;
  if (isBanned) return "This player is banned from the boards of this database.";
  return `No player on this board has exactly that name.${isBanned === null ? " The player may be banned." : ""}`;
}

// playerAnnouncement has only the first answer, so that a screen reader does not read out every change of rank.
export function playerAnnouncement(state) {
  const { firstValue } = answerTo(state, "player");
  return firstValue && `${firstValue.name.text}: ${verdict(firstValue)}`;
}

export function playerView(state) {
  if (state.route.member === null) return null;
  return part(answerTo(state, "player"), "a player's rank", (player) => [
    h("p.verdict", {}, name(player.name), h("strong", { id: "verdict" }, verdict(player))),
    player.data !== "" && h("p.whole-data", {}, h("span.quiet", {}, "Data "), h("bdi", {}, player.data)),
    player.rank > 0 && [
      h("div.scroller", {}, rowsTable(state, player.around, "The player's neighbours")),
      h("p", {}, h("a", { "href": linkTo(state.route, { from: player.around[0].rank }), "data-reveals": "standings" }, "Show in the standings")),
    ],
  ]);
}
