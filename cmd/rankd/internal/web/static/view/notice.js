// The notice says why the page cannot be trusted now, or what else an operator must know at once.

import { duration, sentence } from "../format.js";
import { answerTo, areReadsHeldUp, connectionOf, isSlow } from "../freshness.js";

const causes = {
  "silent": "The server does not answer. It may be frozen, or the network may be down.",
  "held up": "The server is up, but reads are waiting. A script, a long command or a slow leader may be holding them up.",
  "loading": "This node is loading its data. Its boards will appear when it is done.",
  "waiting for peers": "This node is waiting for its peers, to form or join a cluster. It has no data to show yet.",
  "no leader": "This node has no leader. It cannot reach a majority of the cluster, or an election is under way.",
  "waiting to join the other groups": "This node is waiting to join the other groups. The server's messages say which it cannot reach.",
  "paused": "This node's group has come back from older data. It serves its slots once all other groups have answered.",
  "removed": "This node's group has been removed or replaced, so the node is stopping.",
};

function describeFailure({ status, text }) {
  if (status === 0) return "The server does not answer. It may have stopped, or the network may be down.";
  return text ? sentence(text) : `The server does not answer. A proxy in front of it reports error ${status}.`;
}

function causeOf(state) {
  const connection = connectionOf(state);
  if (connection === "failed") return describeFailure(answerTo(state, "status").failure);
  return causes[areReadsHeldUp(state) ? "held up" : connection];
}

const linkFaults = {
  db: "The link's db is not a number from 0 to 15, so no board is open.",
  from: "The link's from is not a rank that a board can have, so the standings start at the top.",
  bans: "The link's bans is not a valid place in the list, so the bans start at the first.",
};

function warningsOf(state) {
  const slowness = isSlow(state) && "The server has been slow to answer. Figures that are out of date are dimmed.";
  return [linkFaults[state.route.fault], ...(answerTo(state, "status").value?.figures?.warnings ?? []), slowness].filter(Boolean);
}

// noticeOf keeps the age apart from the text, because a screen reader repeats the text whenever it changes.
export function noticeOf(state) {
  const cause = causeOf(state);
  if (!cause) return { text: warningsOf(state).join(" "), age: "", isOutage: false };
  const dimmed = ["board", "boards", "status"].map((name) => answerTo(state, name)).find(({ isStale, age }) => isStale && age >= 1000);
  return { text: cause, age: dimmed ? `The dimmed figures are from ${duration(dimmed.age)} ago.` : "", isOutage: true };
}
