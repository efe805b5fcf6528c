import { h } from "../dom.js";
import { trafficOf } from "../figures.js";
import { bytes, duration, latency, whole } from "../format.js";
import { answerTo, areReadsHeldUp } from "../freshness.js";
import { note, part } from "./part.js";

function sparkline(values) {
  const most = Math.max(0, ...values.filter(Number.isFinite)) || 1;
  const points = values.map((value, i) => `${i},${(1 - 0.9 * Math.min(1, value / most)).toFixed(3)}`).join(" ");
  const viewBox = `0 0 ${Math.max(1, values.length - 1)} 1`;
  return h("svg.line", { viewBox, "preserveAspectRatio": "none", "aria-hidden": "true" }, h("polyline", { points }));
}

function tile(id, title, figure, detail, history) {
  return h("div.card.tile", { id }, h("h2", {}, title), h("b", {}, figure), h("span.quiet", {}, detail), sparkline(history));
}

// A request counts only once it has ended, so during a stall the percentiles would look healthy.
function latencyTile(traffic, isStalled) {
  const figure = isStalled ? "stalled" : traffic?.p99 ? latency(traffic.p99) : "–";
  const detail = [traffic && (traffic.p50 ? `p50 ${latency(traffic.p50)}` : "no recent replies"), traffic?.slowest && `slowest ${latency(traffic.slowest)}`];
  return tile("latency", "Latency, p99", figure, detail.filter(Boolean).join(" · "), traffic?.p99s ?? []);
}

export function tilesView(state) {
  const { samples } = state;
  return part(answerTo(state, "status"), "the server's figures", ({ figures }) => {
    if (!figures) return note("Your user may not see the server's figures.");
    const traffic = trafficOf(samples);
    const data = `data ${bytes(figures.usedBytes)}${figures.limitBytes ? ` of ${bytes(figures.limitBytes)}` : ""}`;
    return h("div.tiles", {},
      tile("rate", "Commands/s", traffic ? whole(traffic.rates.at(-1)) : "–", `${whole(figures.commands)} in all`, traffic?.rates ?? []),
      latencyTile(traffic, areReadsHeldUp(state)),
      tile("memory", "Resident memory", bytes(figures.residentBytes), data, samples.map((sample) => sample.residentBytes)),
      tile("clients", "Clients", whole(figures.clients), `running for ${duration(1000 * figures.seconds)}`, samples.map((sample) => sample.clients)));
  });
}
