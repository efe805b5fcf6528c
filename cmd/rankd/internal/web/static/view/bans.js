import { h } from "../dom.js";
import { answerTo } from "../freshness.js";
import { linkTo } from "../route.js";
import { name, note, part } from "./part.js";

export function bansView(state) {
  const { route } = state;
  return [
    h("h2", {}, `Bans in database ${route.db}`),
    part(answerTo(state, "bans"), "the bans", ({ members, cursor }) => [
      members.length === 0 && note(route.bans === "0" ? "Nobody is banned." : "There are no later bans."),
      h("ul.chips", {}, members.map((member) => h("li", { key: member.id }, name(member)))),
      h("p.pager", {},
        route.bans !== "0" && h("a", { href: linkTo(route, { bans: "0" }) }, "First bans"),
        cursor !== "0" && h("a", { href: linkTo(route, { bans: cursor }) }, "Later bans")),
    ]),
  ];
}
