import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import Redis from "ioredis";
import { chromium } from "playwright-core";

const [port, url, executablePath, screenshots] = process.argv.slice(2);
const password = "sésame";
const client = new Redis({ host: "127.0.0.1", port: Number(port), password, retryStrategy: null });
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
page.setDefaultTimeout(60000);
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
page.on("request", (request) => /api\/board\?(?!.*&top=no)/.test(request.url()) && faults.push(`a poll of the top list: ${request.url()}`));
const isStream = (request) => request.url().includes("/api/top?");
const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const keep = (name) => screenshots && page.screenshot({ path: `${screenshots}/${name}.png`, fullPage: true });

await page.goto(url);
await page.fill("#password", "guess");
await page.click("#login button");
await sees("#wrong");
await keep("login");
await page.fill("#password", password);
await page.click("#login button");
await sees("#empty", "no boards yet");
await sees("#members", "leader");
await keep("empty");

const markup = `<img src=x onerror="alert(1)">`;
const board = `${markup} & #1`;
await client.zadd(board, 5000, markup, 4000, Buffer.from([0xff]), 3000, "long".repeat(200), ...Array.from({ length: 500 }, (_, i) => [i, `p${i}`]).flat());
await sees("#top .row", markup);
assert.equal(await page.textContent("#board-name"), board);
assert.equal(await page.locator("#top .row").count(), 100);
assert.equal(await page.locator("main img").count(), 0);
await sees("#bins .bars div");
await sees("#shards", "1 shard");

await client.zadd(board, 9000, "p490");
await sees("#top .row", /^1p490.*9000$/);
await page.fill("#member", "p7");
await sees("#player", "Rank 496 of 503");
assert.deepEqual(await page.locator("#around .name").allTextContents(), ["p10", "p9", "p8", "p7", "p6", "p5", "p4"]);
await page.fill("#member", "nobody");
await sees("#player", "No player");
await page.locator("#top .row", { hasText: "\\xff" }).click();
await sees("#player", "Rank 3 of");
await keep("desktop");

await sees("#top .row[aria-current]", "\\xff");
await sees("#top .row", /^1p4909000$/); // The arrow goes although no further list comes.

const setHidden = (value) => page.evaluate((value) => {
  Object.defineProperty(document, "hidden", { value, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}, value);
await Promise.all([page.waitForEvent("requestfailed", isStream), setHidden(true)]);
await client.zadd(board, 9001, "p491");
await setHidden(false);
await sees("#top .row", /^1p491.*9001$/);

await client.config("SET", "requirepass", "another");
await client.zadd(board, 9002, "p492");
await page.fill("#password", "another");
await page.click("#login button");
await sees("#top .row", /^1p492.*9002$/);

const firstBoard = new URL(page.url()).hash;
await client.select(1);
await client.call("LB.CREATE", board, "FIELDS", 2, "time", "ASC", "wins", "DESC");
await page.locator("#boards a", { hasText: "db 1" }).click();
await sees("#top-note", "Nobody has scored");
await client.call("LB.SUBMIT", board, "slow", "9,1");
await client.call("LB.SUBMIT", board, "fast", "5,2", "DATA", markup);
await sees("#top .data", markup);
await sees("#top .row", /^1fast.*5,2$/);
await sees("#top .row", /^2slow.*9,1$/);
assert.equal(await page.locator("#top .row").count(), 2);
assert.equal(await page.locator("main img").count(), 0);
await client.select(0);
await page.evaluate((hash) => { location.hash = hash; }, firstBoard);
await sees("#top .row", /^1p492.*9002$/);

await page.setViewportSize({ width: 360, height: 740 });
assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
await keep("phone");

await client.config("SET", "requirepass", "");
const otherSite = createServer((_, response) => response.end("another site")).listen(0, "127.0.0.1");
await once(otherSite, "listening");
const stranger = await browser.newPage();
await stranger.goto(`http://127.0.0.1:${otherSite.address().port}`);
assert.equal(await stranger.evaluate((api) => fetch(api).then(() => "read", () => "refused"), `${url}/api/boards`), "refused");
await stranger.close();
otherSite.close();

await client.del(board);
await sees("#empty", "does not exist");
await client.zadd(board, 1, "back");
await sees("#top .row", /^1back1$/);
await client.shutdown().catch(() => {});
await sees("#problem", "does not answer");
await keep("down");

await browser.close();
assert.deepEqual(faults, []);
console.log("passed");
