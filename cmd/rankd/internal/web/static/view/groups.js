import { h } from "../dom.js";
import { bytes, counted, whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { note, part } from "./part.js";

const states = { up: "up", down: "down", silent: "no answer", paused: "paused" };

const steps = {
  copying: "copying", staging: "copying", frozen: "sending the last changes", ready: "waiting for the source's decision",
  released: "waiting for the target to take over", done: "done", failed: "failed",
};

const slotsOf = ({ count, ranges }) => [counted(count, "slot"), " ", h("span.quiet", {}, ranges)];

// Of a group that does not answer, only the nodes' names and addresses are known.
function nodeOf(node) {
  const detail = [node.address, node.role, node.lag > 0 && `${whole(node.lag)} behind`].filter(Boolean).join(" · ");
  return h("li", { key: node.name }, node.name, " ", h("span.quiet", {}, detail), Boolean(node.state) && node.state !== "up" && h("span.down", {}, ` ${node.state}`));
}

function line(group, ownGroup) {
  const hasAnswered = group.state === "up" || group.state === "paused";
  const marks = [group.name === ownGroup && "this node's", group.isHome && "home"].filter(Boolean).join(", ");
  const cell = (label, ...children) => h("td", { "data-label": label }, children);
  return h("tr", { key: group.name },
    h("th", { scope: "row" }, h("b", {}, group.name), " ", h("span.quiet", {}, marks)),
    h("td", { class: group.state === "up" ? "up" : "down" }, states[group.state], group.trouble !== "" && note(group.trouble)),
    h("td", {}, h("ul", {}, group.nodes.map(nodeOf))),
    h("td", {}, slotsOf(group.slots), group.frozen > 0 && h("span.down", {}, ` ${whole(group.frozen)} frozen`)),
    cell("Keys", hasAnswered ? whole(group.keys) : "unknown"),
    cell("Data", hasAnswered ? `${bytes(group.usedBytes)}${group.limitBytes ? ` of ${bytes(group.limitBytes)}` : ""}` : "unknown"));
}

function moveOf({ id, source, target, step, slots, sentBytes, totalBytes, failure }) {
  return h("li", { key: id },
    `${source} → ${target}: `, slotsOf(slots), " · ", h("span", { class: { done: "up", failed: "down" }[step] }, steps[step] ?? step),
    totalBytes > 0 && [" ", h("progress", { "max": totalBytes, "value": sentBytes, "aria-label": "Data sent" }), ` ${bytes(sentBytes)} of ${bytes(totalBytes)}`],
    failure !== "" && h("span.quiet", {}, step === "failed" ? ` · ${failure}` : ` · trying again: ${failure}`));
}

export function groupsView(state) {
  const ownGroup = answerTo(state, "status").value?.group;
  if (!ownGroup) return null;
  return part(answerTo(state, "groups"), "the groups", ({ groups, moves, unowned }) => [
    h("div.groups", { tabindex: "0" }, h("table", { "aria-label": "Groups" },
      h("thead", {}, h("tr", {}, ["Group", "State", "Nodes", "Slots", "Keys", "Data"].map((title) => h("th", { scope: "col" }, title)))),
      h("tbody", {}, groups.map((group) => line(group, ownGroup))))),
    unowned.count > 0 && h("p.down", {}, "Without an owner: ", slotsOf(unowned)),
    moves.length > 0 && [h("h3", {}, "Moves"), h("ul.moves", {}, moves.map(moveOf))],
  ]);
}
