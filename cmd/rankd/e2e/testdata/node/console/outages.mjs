// These steps take a server away from the page in each way that an operator meets.

import assert from "node:assert/strict";
import { Server, eventually, openPage, startLink, takePort } from "./harness.mjs";

async function isLive(page) {
  await page.sees("#top .answer:not(.stale) .row", "ada");
  await page.lacks("#notice.outage");
}

async function dimsWhileFrozen(page, server) {
  await page.sees("#rate b", /\d/);
  server.child.kill("SIGSTOP");
  await page.sees("#problem", "may be frozen");
  assert.equal(await page.locator(".answer:not(.stale)").count(), 0, "some figures still look live");
  await page.sees("#problem-age", /from \d+ s ago/);
  await page.evaluate(() => {
    scrollTo(0, document.body.scrollHeight);
    window.rates = [];
    const rate = document.querySelector("#rate b");
    new MutationObserver(() => rates.push(rate.textContent)).observe(rate, { subtree: true, characterData: true });
  });
  assert.equal((await page.locator("#notice").boundingBox()).y, 0, "the notice is out of view");
  await page.keep("frozen");
  server.child.kill("SIGCONT");
  await isLive(page);
  assert.equal(await page.evaluate(() => rates[0]), "–", "a rate spans the gap");
}

async function showsASlowScript(page, client) {
  await client.config("SET", "lua-time-limit", 1100);
  // On a busy machine the page may see a gap, and then rightly drops its figures.
  await eventually("the script shows as the p99", async () => {
    await assert.rejects(client.eval("while true do end", 0));
    return page.locator("#latency", { hasText: /p99[\d.]+ s.*slowest [\d.]+ s/ }).waitFor({ timeout: 5000 }).then(() => true, () => false);
  });
}

async function keepsThePromptWithoutAServer(page, server, client) {
  await client.config("SET", "requirepass", "another");
  await page.sees("#login-note", "Sign in again");
  await server.kill();
  await page.signIn("", "sésame");
  await page.sees("#problem", "does not answer");
  assert.ok(await page.isVisible("#login"));
  assert.doesNotMatch(await page.evaluate(() => document.title + document.body.textContent), /ada|ladder/);
  await server.start();
  await isLive(page);
}

export async function frozenServer() {
  const server = await new Server("--requirepass", "sésame").start();
  const client = server.connect({ password: "sésame" });
  await client.zadd("ladder", 1, "ada");
  const page = await openPage(server.url, { viewport: { width: 360, height: 640 }, colorScheme: "dark" });
  await page.signIn("", "guess");
  await page.sees("#login-note", "not accepted");
  await page.keep("login");
  await page.signIn("", "sésame");
  await isLive(page);
  await dimsWhileFrozen(page, server);
  await showsASlowScript(page, client);
  await keepsThePromptWithoutAServer(page, server, client);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.sees("#login");
  assert.doesNotMatch(await page.evaluate(() => document.body.textContent), /ada|ladder/);
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  await page.close();
}

export async function cluster() {
  const ports = [takePort(), takePort()];
  const [toLeader, toReplica] = await Promise.all(ports.map(startLink));
  const flagsOf = (i, link) => ["--node-id", `n${i + 1}`, "--raft-addr", `127.0.0.1:${ports[i]}`, "--raft-advertise", link.address];
  const leader = new Server(...flagsOf(0, toLeader), "--peers", `n1=${toLeader.address}`);
  const replica = await new Server(...flagsOf(1, toReplica), "--join", toLeader.address, "--replica").start("healthz");

  const page = await openPage(replica.url);
  await page.sees("#problem", "waiting for its peers");
  await page.keepsItsNotice();
  assert.doesNotMatch(await page.innerText("main"), /leader|no boards/);
  await page.keep("waiting");
  await leader.start();
  await leader.connect().zadd("ladder", 1, "ada");
  await isLive(page);
  await page.sees("#members tr", /^n2.*replicaup\d+$/);

  toLeader.cut();
  toReplica.cut();
  await page.sees("#problem", "has no leader");
  await page.sees("#top .stale .row", "ada");
  await page.sees("#members tr", /^n1.*unknownunknown$/);
  await page.sees("#tiles .answer:not(.stale)");
  assert.doesNotMatch(await page.innerText("body"), /MASTERDOWN|TRYAGAIN/);
  await page.keep("partition");

  // A node that hears its leader but cannot ask it for the end of the log stays in its replay.
  await replica.kill();
  toReplica.heal();
  await replica.start("healthz");
  await page.reload();
  await page.sees("#members tr", /^n1.*leader/);
  await page.sees("#problem", "loading its data");
  await page.keepsItsNotice();
  await page.sees("#members tr", /^n2.*loadingunknown$/);
  await page.keep("loading");
  toLeader.heal();
  await isLive(page);
  await page.close();
}
