// These steps show an installation of two groups, of which one is then lost.

import assert from "node:assert/strict";
import { Server, eventually, openPage, takePort } from "./harness.mjs";

export async function groups() {
  const addresses = [takePort(), takePort()].map((port) => `127.0.0.1:${port}`);
  const flagsOf = (i) => ["--node-id", `n${i + 1}`, "--raft-addr", addresses[i], "--peers", `n${i + 1}=${addresses[i]}`];
  const first = new Server(...flagsOf(0));
  const second = await new Server(...flagsOf(1), "--group", "g2", "--meet", addresses[0]).start("healthz");
  const page = await openPage(second.url);
  await page.sees("#problem", "waiting to join the other groups");

  const client = (await first.start()).connect();
  const succeeds = (...args) => eventually(args.join(" "), () => client.call(...args).then(() => true, () => false));
  // The first of these boards has the slot 6644, and the second 14505.
  await succeeds("ZADD", "ladder", 3, "ada", 2, "bob");
  await succeeds("ZADD", "arena", 1, "cy");
  await succeeds("SHARDING", "ENABLE");
  await eventually("the second group owns half of the slots", () => client.call("SHARDING", "MOVE", "8192-16383", "g2").then((id) => id === "", () => false));
  await page.sees("#groups .moves li", /g1 → g2: 8,192 slots.*done/);
  await page.sees("#groups tr", /^g1 homeupn1.*leader8,192 slots 0-8191/);
  await page.sees("#boards li", "arena g2 · 1");
  await page.click("#boards a:has-text('ladder')");
  await page.sees("#board .facts", "g1, slot 6644");
  await page.sees("#top .answer:not(.stale) .row", "ada");
  await page.sees("#feed", "The feed is off");
  await page.keep("groups");

  await first.kill();
  await page.sees("#problem", "cannot reach the group g1");
  await page.sees("#groups tr", /^g1 homedown/);
  await page.sees("#board .failure", "The group g1 is down");
  await page.sees("#top .stale .row", "ada");
  await page.sees("#boards .note", "Boards of g1 cannot be read now");
  await page.keep("group-down");
  await page.click("#boards a:has-text('arena')");
  await page.sees("#top .answer:not(.stale) .row", "cy");
  assert.doesNotMatch(await page.innerText("body"), /CLUSTERDOWN|TRYAGAIN/);
  await page.setViewportSize({ width: 375, height: 700 });
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "the page is wider than a phone");
  await page.keep("groups-phone");
  await page.close();
}
