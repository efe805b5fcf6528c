import { bytes, moment, whole } from "../format.js";
import { answerTo } from "../freshness.js";
import { facts, note, part } from "./part.js";

export function feedView(state) {
  return part(answerTo(state, "feed"), "the change feed", (feed) => {
    if (!feed.isOn) return note("The feed is off.");
    return [facts([
      ["Size", `${bytes(feed.bytes)} of ${bytes(feed.limitBytes)}`],
      ["Events", whole(feed.events)],
      ["Keys", feed.match],
      ["Oldest event", feed.oldestTime > 0 && moment(feed.oldestTime)],
    ]), feed.isPartial && note("A group does not answer, so its events are not counted.")];
  });
}
