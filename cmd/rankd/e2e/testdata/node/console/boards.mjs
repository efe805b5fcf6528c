// These steps use a healthy server as support staff would.

import assert from "node:assert/strict";
import { createServer } from "node:http";
import { Server, listen, openPage } from "./harness.mjs";

const markup = `<img src=x onerror="alert(1)">`;
const ladder = `${markup} & #1`;
const open = (page, hash) => page.evaluate((hash) => (location.hash = hash), hash);

async function showsAnyNameAsText(page, client) {
  await page.sees("#board", "no boards yet");
  await page.sees("#members", "leader");
  await page.sees("#memory", "Resident");
  await page.keep("empty");
  const odd = [5000, markup, 4000, Buffer.from([0xff]), 3000, "long".repeat(200), 2000, "Pat O'Neil", 1000, "two\nlines\n\n\n"];
  await client.zadd(ladder, ...odd, ...Array.from({ length: 500 }, (_, i) => [i, `p${i}`]).flat());
  await page.sees("#top .row", markup);
  await page.sees("#board h2", `${ladder} database 0`);
  await page.waitForFunction((title) => document.title === title, `${ladder} · db 0 · rankd`);
  assert.equal(await page.locator("#top .row").count(), 100);
  assert.equal(await page.locator("main img").count(), 0);
  await page.sees("#shards", "1 shard");
  await page.locator("#top .row", { hasText: "\\xff" }).click();
  await page.sees("#verdict", "Rank 2 of");
  await page.sees("#top .row[aria-current]", "\\xff");
  await page.fill("#member", "Pat O'Neil");
  await page.sees("#top .row[aria-current]", "Pat O'Neil");
  await page.sees("#top .row", String.raw`"two\nlines\n\n\n"`);
  await page.fill("#member", String.raw`"two\nlines\n\n\n"`);
  await page.sees("#verdict", "Rank 5 of");
  await page.locator("#top .row", { hasText: "\\xff" }).click();
  await page.sees("#verdict", "Rank 2 of");
  assert.equal(await page.inputValue("#member"), String.raw`"\xff"`);
}

async function keepsRowsInOrderAndInFocus(page, client) {
  const polls = [];
  page.on("request", (request) => request.url().includes("api/rows") && polls.push(request.url()));
  await page.locator("#top a", { hasText: "p490" }).focus();
  await client.zadd(ladder, 9000, "p490");
  await page.sees("#top .row", /^1p490.*9000$/);
  assert.deepEqual(await page.texts("#top .row .rank"), Array.from({ length: 100 }, (_, i) => `${i + 1}`));
  await page.keyboard.press("Tab");
  assert.equal(await page.textContent(":focus"), markup);
  await page.sees("#top .row", /^1p4909000$/); // The arrow goes although no further list comes.
  assert.deepEqual(polls, [], "the top list was polled");

  const setHidden = (value) => page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);
  await Promise.all([page.waitForEvent("requestfailed", (request) => request.url().includes("api/top?")), setHidden(true)]);
  await client.zadd(ladder, 9001, "p491");
  await setHidden(false);
  await page.sees("#top .row", /^1p491.*9001$/);
}

async function keepsThePlayerInTheLink(page) {
  await page.fill("#member", "");
  await page.locator("#member").pressSequentially("p7");
  await page.press("#member", "Enter");
  await page.sees("#verdict", "Rank 498 of 505, in the top 98.7%");
  assert.deepEqual(await page.texts("#player .row .name"), ["p10", "p9", "p8", "p7", "p6", "p5", "p4"]);
  await page.reload();
  await page.sees("#verdict", "Rank 498");
  await page.fill("#member", "nobody");
  await page.sees("#verdict", "No player");
  await page.goBack();
  await page.sees("#verdict", "Rank 498");
  assert.equal(await page.inputValue("#member"), "p7");

  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route(/member=p8$/, (route) => held.then(() => route.continue()));
  await page.fill("#member", "p8");
  assert.doesNotMatch(await page.textContent("#player"), /p7|Rank/, "the old answer stayed under the new question");
  release();
  await page.sees("#verdict", "Rank 497");
  await page.unrouteAll({ behavior: "ignoreErrors" });
}

async function pagesToAnyRank(page) {
  await page.fill("#rank", "333");
  await page.press("#rank", "Enter");
  await page.sees("#top .row:first-child", /^333p172172$/);
  await page.locator("#pager a", { hasText: "Next" }).click();
  await page.sees("#top .row:last-child", /^505p00$/);
  await page.getByRole("link", { name: "Show in the standings" }).click();
  await page.sees("#top .row[aria-current]", /^497p88$/);
}

async function showsRulesBansAndTheFeed(page, client) {
  await client.call("LB.FEED", "ON");
  await client.select(1);
  await client.call("LB.CREATE", "cup", "FIELDS", 2, "time", "ASC", "wins", "DESC", "CAP", 50, "RESET", "@yearly");
  // A click is lost if a refresh replaces the element, and a handle would then be detached.
  const link = await page.locator("#boards a", { hasText: "db 1" }).elementHandle();
  await client.zadd("another", 1, "ada");
  await page.sees("#boards a", "another");
  await link.click();
  await page.sees("#top", "no players now");
  await page.sees("#board", /database 1.*lowest time, then highest wins.*Cap50 players.*@yearly/);
  await client.call("LB.MSUBMIT", 3, "cup", "slow", "9,1", "cup", "fast", "5,2", "cup", "cheat", "1,9", "DATA", markup);
  await client.call("LB.BAN", "cheat");
  await page.fill("#member", "cheat");
  await page.sees("#verdict", "is banned");
  await page.sees("#top .row", /^1fast.*52$/);
  assert.deepEqual(await page.texts("#top thead th"), ["Rank", "Player", "time", "wins"]);
  assert.deepEqual(await page.texts("#top .data"), [markup, markup]);
  assert.equal(await page.locator("main img").count(), 0);
  await page.sees("#bans", "cheat");
  await page.sees("#feed", /Size.* of .*Events[1-9]/);
  await client.select(0);
}

async function findsSeasonsAmongManyKeys(page, client, weekly) {
  await client.eval("for i = 1, 8000 do redis.call('SET', 'key:' .. i, '') end", 0);
  const filling = client.pipeline().call("LB.CREATE", weekly);
  for (let season = 1; season <= 13; season++) {
    for (let i = 0; i < 20; i++) filling.zadd(weekly, (season + i) / 3e7, `${"a-long-player-name-".repeat(4)}${i}`);
    filling.zadd(weekly, "inf", "cheat").call("LB.ROTATE", weekly);
  }
  await filling.exec();
  await open(page, `db=0&key=${weekly}`);
  await page.getByRole("link", { name: "Season 13" }).click();
  await page.sees("#seasons", `past season of ${weekly}`);
  await page.sees("#bins .legend", /^1 player above .*, up to inf/);
  assert.ok((await page.locator("#bins .plot .bar").count()) > 10);
  await page.fill("#filter", ":season:");
  await page.waitForFunction(() => document.querySelectorAll("#boards a").length === 13);
}

async function fitsAnyWidth(page) {
  await page.locator("#top .row a").nth(3).click();
  await page.sees("#verdict", "Rank 4 of");
  for (const width of [1280, 1050, 768, 320]) {
    await page.setViewportSize({ width, height: 640 });
    const cut = await page.evaluate(() => {
      const isCut = (element) => {
        const [own, card] = [element, element.closest(".card")].map((box) => box.getBoundingClientRect());
        return own.right > card.right || element.parentElement.scrollWidth > element.parentElement.clientWidth;
      };
      return [...document.querySelectorAll(".name, .score span, .axis span")].filter(isCut).map((element) => element.textContent);
    });
    assert.deepEqual(cut, [], `text is cut at ${width} px`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
    await page.keep(`long-names-${width}`);
  }
  await page.locator("#top .row").nth(15).evaluate((row) => row.scrollIntoView());
  await page.locator("#top .row").nth(15).click();
  await page.sees("#verdict", "Rank 16 of");
  const { y, height } = await page.locator("#verdict").boundingBox();
  assert.ok(y >= 0 && y + height <= 640, `the result is out of view at ${y}`);
}

async function breaksNoNumber(page, client) {
  const scores = { four: "125000,31,7,5021", widest: "-9223372036854775808,9223372036854775807,1000000,1" };
  for (const [key, score] of Object.entries(scores)) {
    await client.call("LB.CREATE", key, "FIELDS", 4, "points", "DESC", "kills", "DESC", "deaths", "ASC", "time", "ASC");
    await client.call("LB.SUBMIT", key, "a-player-with-a-long-name", score);
    await open(page, `db=0&key=${key}&member=a-player-with-a-long-name`);
    for (const part of ["#top", "#player"]) await page.sees(part, score.slice(0, 6));
    await page.sees("#bins");
    await page.sees("#top th", "deaths");
    for (const width of [1280, 1050, 320]) {
      await page.setViewportSize({ width, height: 640 });
      const broken = await page.evaluate(() => {
        const found = [...document.querySelectorAll(".scroller")].filter((box) => box.scrollWidth > box.clientWidth).map(() => "a table");
        for (const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT); texts.nextNode(); ) {
          const node = texts.currentNode;
          if (node.parentElement.closest(".name, .unseen")) continue;
          for (const { 0: word, index } of node.data.matchAll(/\w+/g)) {
            const range = new Range();
            range.setStart(node, index);
            range.setEnd(node, index + word.length);
            if (range.getClientRects().length > 1) found.push(word);
          }
        }
        return found;
      });
      assert.deepEqual(broken, [], `${key} at ${width} px`);
      await page.keep(`${key}-${width}`);
    }
  }
  await client.call("LB.BAN", "a-player-with-a-long-name");
  await page.sees("#top", "hidden by a ban");
}

async function cancelsSigningIn(page) {
  for (const cancel of [() => page.keyboard.press("Escape"), () => page.click("#cancel")]) {
    await page.click("#session");
    await page.sees("#login");
    await cancel();
    await page.sees("#top .row");
  }
}

async function streamsInOneTabOnly(page) {
  const second = await openPage(page.url());
  await second.waitForRequest(/api\/rows/);
  await second.sees("#top .row");
  await Promise.all([second.waitForRequest(/api\/top/), open(page, "db=0&key=brief&from=2")]);
  await second.close();
}

async function followsADeletedBoard(page, client) {
  await client.zadd("brief", 1, "first");
  await open(page, "db=0&key=brief");
  await page.sees("#top .row", /^1first1$/);
  await client.del("brief");
  await page.sees("#board", "does not exist");
  await client.zadd("brief", 1, "back");
  await page.sees("#top .row", /^1back1$/);
}

async function refusesOtherSites(stranger, server) {
  stranger.base = "http://127.0.0.1:";
  await stranger.goto(`http://${await listen(createServer((_, response) => response.end("another site")))}`);
  assert.equal(await stranger.evaluate((api) => fetch(api).then(() => "read", () => "refused"), `${server.url}api/boards`), "refused");
}

export async function boards() {
  const server = await new Server().start();
  const [page, client] = [await openPage(server.url), server.connect()];
  await showsAnyNameAsText(page, client);
  await keepsRowsInOrderAndInFocus(page, client);
  await keepsThePlayerInTheLink(page);
  await page.keep("desktop");
  await pagesToAnyRank(page);
  await showsRulesBansAndTheFeed(page, client);
  await page.keep("fields");
  await findsSeasonsAmongManyKeys(page, client, "game:europe-west:ranked:solo-queue:weekly-tournament");
  await fitsAnyWidth(page);
  await breaksNoNumber(page, client);
  await followsADeletedBoard(page, client);
  await cancelsSigningIn(page);
  await streamsInOneTabOnly(page);
  await refusesOtherSites(page, server);
  await page.close();
}
