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
await client.shutdown().catch(() => {});
await sees("#problem", "does not answer");
await keep("down");

await browser.close();
assert.deepEqual(faults, []);
console.log("passed");
