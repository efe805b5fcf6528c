import { h } from "../dom.js";
import { whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { note, part } from "./part.js";

const colours = { up: "up", down: "down" };

// A long address may wrap anywhere but within a number.
const wrappable = (text) => text.split(/(\d{1,5})/).map((piece, i) => (i % 2 ? h("span.number", {}, piece) : piece));

// A node that is not ready knows of itself only that it runs, so its own row gives its readiness.
function line(member, status) {
  const ownState = member.name === status.node && status.readiness !== "ok" ? status.readiness : null;
  return h("tr", { key: member.name },
    h("th", { scope: "row" }, wrappable(member.name), " ", h("span.quiet", {}, wrappable(member.address))),
    h("td", {}, member.role),
    h("td", { class: ownState ? "down" : colours[member.state] }, ownState ?? member.state),
    h("td", {}, member.lag === null || ownState ? "unknown" : whole(member.lag)));
}

export function clusterView(state) {
  return part(answerTo(state, "cluster"), "the nodes of the cluster", (members) => {
    if (members.length === 0) return note("This node knows no members yet.");
    const status = answerTo(state, "status").value ?? {};
    return h("table.members", { "aria-label": "Nodes" },
      h("thead", {}, h("tr", {}, ["Node", "Role", "State", "Entries behind"].map((title) => h("th", { scope: "col" }, title)))),
      h("tbody", {}, members.map((member) => line(member, status))));
  });
}
