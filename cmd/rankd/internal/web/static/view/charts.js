import { h } from "../dom.js";
import { counted, whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { note, part } from "./part.js";

const tallestOf = (spans) => spans.reduce((tallest, span) => (span.members > tallest.members ? span : tallest));
const describe = ({ low, high, members }) => `${counted(members, "player")} ${low === high ? `at ${low}` : `from ${low} to ${high}`}`;

// A browser would break a line after the minus sign of an exponent.
const unbroken = (text) => text.split(/(\S*e-\d+)/).map((piece, i) => (i % 2 ? h("span.number", {}, piece) : piece));

function bar(span, most, className) {
  const height = span.members ? `max(2px, ${Math.min(100, (100 * span.members) / most).toFixed(1)}%)` : "0";
  return h("div.bar", { class: className, style: `height: ${height}`, title: describe(span) });
}

// plot puts the axis under the bars of the spans alone, so that its labels are true for them.
function plot(spans, most, label) {
  return h("div.plot", {},
    h("div.bars", { "role": "img", "aria-label": label }, spans.map((span) => bar(span, most))),
    h("p.axis", {}, h("span", {}, spans[0].low), h("span", {}, spans.at(-1).high)));
}

function histogram({ bins, below, above }) {
  const tallest = tallestOf(bins);
  const most = tallestOf([...bins, below, above].filter(Boolean)).members || 1;
  const end = (span, mark) => span && h("div.end", { "aria-hidden": "true" }, h("div.bars", {}, bar(span, most, "outliers")), h("p.axis", {}, mark));
  return h("div", { id: "bins" },
    h("div.chart", {}, end(below, "<"), plot(bins, most, `A histogram of the scores in ${counted(bins.length, "bar")}`), end(above, ">")),
    tallest.members > 0 && note(unbroken(`Tallest bar: ${describe(tallest)}.`)),
    below && h("p.note.legend", {}, unbroken(`${counted(below.members, "player")} below ${below.high}, down to ${below.low}.`)),
    above && h("p.note.legend", {}, unbroken(`${counted(above.members, "player")} above ${above.low}, up to ${above.high}.`)));
}

function shardChart(shards) {
  const most = tallestOf(shards).members;
  const caption = shards.length === 1 ? "The board has 1 shard." : `The largest of ${whole(shards.length)} shards has ${counted(most, "player")}.`;
  return h("div", { id: "shards" }, h("h3", {}, "Shards"), shards.length > 1 && h("div.chart.low", {}, plot(shards, most, caption)), note(caption));
}

export function chartsView(state) {
  const [first] = answerTo(state, "board").value?.fields ?? [];
  return part(answerTo(state, "shape"), "the chart of the scores", (shape) => {
    if (shape.bins.length === 0) return note("Nothing to draw yet.");
    return [first && note(`By the first field, ${first.name}.`), histogram(shape), shape.shards.length > 0 && shardChart(shape.shards)];
  });
}
