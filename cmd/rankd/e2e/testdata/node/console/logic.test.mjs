import assert from "node:assert/strict";
import { test } from "node:test";
import { addSample, trafficOf } from "../../../../internal/web/static/figures.js";
import { bytes, latency, moment, topPercent } from "../../../../internal/web/static/format.js";
import { answerTo, connectionOf } from "../../../../internal/web/static/freshness.js";
import { idOf, idOfTyped, normalID, textOf, typedOf } from "../../../../internal/web/static/names.js";
import { questionsOf } from "../../../../internal/web/static/questions.js";
import { linkTo, parseRoute } from "../../../../internal/web/static/route.js";
import { dueQuestions } from "../../../../internal/web/static/schedule.js";
import { answered, asked, closed, failed, initialState, leased, mayCancel, navigated, prompted, submitted } from "../../../../internal/web/static/state.js";
import { noticeOf } from "../../../../internal/web/static/view/notice.js";
import { addStep, boardToOpen, emptyWalk, listOf } from "../../../../internal/web/static/walk.js";

const later = (state, milliseconds) => ({ ...state, now: state.now + milliseconds });
const ask = (state, name) => asked(state, name, questionsOf(state)[name].path);
const answer = (state, name, value) => closed(answered(ask(state, name), name, value), name);
const fail = (state, name, status) => closed(failed(ask(state, name), name, { status, text: "" }), name);
const ready = { readiness: "ok", figures: null };

function healthy() {
  const state = initialState({ now: 1e12, route: parseRoute("#db=0&key=b&member=ada"), hasCredentials: true });
  return answer(answer(answer(state, "status", ready), "board", "the board"), "player", "ada's rank");
}

test("a top percentage is never better than the truth", () => {
  const cases = [[10_400, 1e6, "1.04%"], [10_401, 1e6, "1.05%"], [1, 2 ** 31, "0.0000000466%"], [7, 100, "7%"], [999_999, 1e6, "100%"], [1, 3, "33.4%"]];
  for (const [rank, total, want] of cases) assert.equal(topPercent(rank, total), want);
});

test("a name has one ID, however it was escaped", () => {
  assert.equal(idOf("Pat O'Neil (é)*+~"), "Pat+O%27Neil+%28%C3%A9%29%2A%2B~");
  assert.equal(normalID("Pat%20O'Neil%ff%"), "Pat+O%27Neil%FF%25");
  assert.equal(textOf(idOf("a+b &=%41 李")), "a+b &=%41 李");
});

test("a link holds the whole route", () => {
  const route = { db: 3, key: "", member: idOf("a&member=b#"), from: 101, filter: "x", bans: "7", fault: null };
  assert.deepEqual(parseRoute(linkTo(route)), route);
  assert.deepEqual(parseRoute("#db=x&from=0&bans=-1&key"), { ...parseRoute(""), fault: "db" });
  assert.equal(parseRoute("#member=a=b").member, "a%3Db");
});

test("a bad number in a link is named, and opens no other board", () => {
  for (const db of ["x", "-1", "16", "1.5"]) assert.deepEqual(parseRoute(`#db=${db}&key=b`), { ...parseRoute(""), fault: "db" });
  for (const from of ["10,400", "10%2C400"]) assert.deepEqual(parseRoute(`#from=${from}`), parseRoute("#from=10400"));
  for (const from of ["1,04", "0", "99999999999"]) assert.match(noticeOf(navigated(healthy(), parseRoute(`#from=${from}`))).text, /link's from/);
});

test("a link without a board opens the largest of its database, once that is known", () => {
  const walk = { boards: [{ db: 2 }, { db: 5 }], isDone: true };
  assert.deepEqual(["", "#db=5", "#db=6", "#db=x"].map((hash) => boardToOpen(parseRoute(hash), walk)?.db), [2, 5, undefined, undefined]);
  assert.equal(boardToOpen(parseRoute(""), { ...walk, isDone: false }), null);
});

test("a name can be typed as it is shown", () => {
  const shown = {
    "ada%0A": String.raw`"ada\n"`, "%FF%22": String.raw`"\xff\""`, "e%CC%81": String.raw`"e\u0301"`, "%E2%A0%80": String.raw`"\u2800"`,
    "%EF%BB%BFa": String.raw`"\ufeffa"`, "%F3%A0%80%81": String.raw`"\U000e0001"`, "%22a%22": String.raw`"\"a\""`, "a+": '"a "', "": '""',
    "a%5Cn": "a\\n", [idOf("👨\u200d👩\u200d👧")]: "👨\u200d👩\u200d👧",
  };
  for (const [id, text] of Object.entries(shown)) assert.deepEqual([typedOf(id), idOfTyped(text)], [text, id]);
  for (const text of ['"', '"ada', '"a"b"', '"\\q"', '"\\Uffffffff"']) assert.equal(idOfTyped(text), idOf(text));
});

test("a slow connection gets one steady notice, and an outage still shows", () => {
  let state = answered(later(ask(healthy(), "status"), 2500), "status", ready);
  const notices = new Set();
  for (const delay of [4000, 2500, 3900, 1000, 3000]) {
    state = ask(ask(state, "status"), "board");
    for (let waited = 0; waited < delay; waited += 100) notices.add(noticeOf((state = later(state, 100))).text);
    notices.add(noticeOf((state = closed(answered(state, "status", ready), "status"))).text);
  }
  assert.deepEqual([...notices].map((text) => text.includes("slow to answer")), [true]);
  assert.equal(connectionOf(later(ask(state, "status"), 8100)), "silent");
  assert.equal(noticeOf(answer(later(closed(state, "board"), 10_000), "status", ready)).text, "");
});

test("the notice gives no age of 0 s", () => {
  const state = fail(healthy(), "status", 0);
  assert.deepEqual([state, later(state, 1000)].map((at) => noticeOf(at).age), ["", "The dimmed figures are from 1 s ago."]);
});

test("signing in can be cancelled unless the server needs it", () => {
  const asking = prompted(healthy(), "asked");
  assert.deepEqual([asking, fail(submitted(asking, true), "status", 401), fail(asking, "status", 401)].map(mayCancel), [true, true, false]);
});

test("sizes read as the settings give them", () => assert.deepEqual([1023, 20 * 2 ** 20, 2 ** 30].map(bytes), ["1023 B", "20.0 MiB", "1.0 GiB"]));

test("an answer is never shown under another question", () => {
  const state = navigated(healthy(), parseRoute("#db=0&key=b&member=bob"));
  assert.equal(answerTo(state, "player").value, null);
  assert.equal(answerTo(ask(state, "player"), "player").value, null);
  assert.equal(answerTo(state, "board").value, "the board");
});

test("a silent server dims everything within 3 s, ticks included", () => {
  const waiting = ask(later(answer(healthy(), "feed", "the feed"), 1200), "status");
  assert.equal(answerTo(later(waiting, 1200), "board").isStale, false);
  assert.equal(connectionOf(later(waiting, 1550)), "silent");
  for (const name of ["status", "board", "feed"]) assert.ok(answerTo(later(waiting, 1550), name).isStale, name);
});

test("a tab that was hidden shows old data as stale, but no outage", () => {
  const state = ask(later(healthy(), 60_000), "status");
  assert.ok(answerTo(state, "board").isStale);
  assert.equal(noticeOf(state).text, "");
});

test("a quiet stream is current only while the board is", () => {
  const streaming = answered(ask(healthy(), "top"), "top", []);
  const state = answer(later(streaming, 5000), "status", ready);
  assert.ok(answerTo(state, "top").isStale);
  assert.equal(answerTo(answer(state, "board", "the board"), "top").isStale, false);
});

test("rows are polled if there is no stream, or nothing to vouch for it", () => {
  assert.equal(questionsOf(healthy()).rows, undefined);
  assert.deepEqual(["top", "rows"].map((name) => name in questionsOf(leased(healthy(), false))), [false, true]);
  assert.ok(questionsOf(fail(healthy(), "top", 503)).rows);
  assert.ok(questionsOf(fail(healthy(), "board", 403)).rows);
});

test("reads that wait leave room for the status, and are named as the cause", () => {
  let state = later(healthy(), 1000);
  for (const name of ["board", "player", "shape"]) state = ask(state, name);
  assert.deepEqual(dueQuestions(state).sort(), ["cluster", "status", "top"]);
  assert.doesNotMatch(noticeOf(later(state, 2000)).text, /reads are waiting/, "the server may be frozen as well");
  assert.match(noticeOf(answer(later(state, 2000), "status", ready)).text, /reads are waiting/);
});

test("a node that is not ready is asked for no data", () => {
  const state = answer(healthy(), "status", { ...ready, readiness: "loading" });
  assert.deepEqual(dueQuestions(later(state, 1000)).sort(), ["cluster", "status"]);
});

test("only an answer ends the prompt", () => {
  const locked = fail(healthy(), "board", 401);
  assert.deepEqual([locked.prompt, locked.slots, dueQuestions(later(locked, 9000))], ["ended", {}, []]);
  const trying = submitted(locked, true);
  assert.equal(fail(trying, "status", 0).prompt, "checking");
  assert.equal(fail(trying, "status", 401).prompt, "wrong");
  assert.equal(answer(trying, "status", ready).prompt, null);
});

const sample = (seconds, ...counts) => ({ seconds, commands: 100 * seconds, latencies: [0.0008, 5.3248, null].map((bound, i) => ({ seconds: bound, count: counts[i] ?? 0 })) });
const trafficAfter = (...figures) => trafficOf(figures.reduce((samples, next) => addSample(samples, next, 1000 * next.seconds), []));

test("slow requests reach the latency figures", () => {
  assert.equal(latency(trafficAfter(sample(1, 500), sample(2, 500, 21), sample(3, 520, 21)).p99), "5.3 s");
  const busy = trafficAfter(sample(1), sample(2, 50_000, 21));
  assert.deepEqual([busy.p99, busy.slowest].map(latency), ["0.8 ms", "5.3 s"]);
  assert.equal(latency(trafficAfter(sample(1), sample(2, 0, 0, 1)).p99), "over 100 s");
});

test("no rate spans a gap or a restart", () => {
  assert.deepEqual(trafficAfter(sample(1), sample(2)).rates, [100]);
  assert.equal(trafficAfter(sample(1), sample(2), sample(9)), null);
  assert.equal(trafficAfter(sample(1), sample(9), sample(9.01)), null);
  assert.equal(trafficAfter(sample(8), sample(9), sample(1)), null);
});

test("a walk with a filter goes to the last key, and one without stops", () => {
  const board = (text, size) => ({ db: 0, name: { text, id: text }, size });
  const step = { boards: [board("s10", 5), board("s9", 1)], exact: [], matches: 2, cursor: "0-1" };
  const after = (steps, isFiltered) => Array(steps).fill(step).reduce((walk, next) => addStep(walk, next, { isFiltered }), emptyWalk);
  assert.deepEqual([after(19, false).isDone, after(20, false).isDone, after(500, true).isDone], [false, true, false]);
  assert.deepEqual(listOf(after(2, true)).map(({ name }) => name.text), ["s9", "s10"]);
});

test("any expiry can be written", () => assert.equal(moment("9223372036854775807"), "in the far future"));
