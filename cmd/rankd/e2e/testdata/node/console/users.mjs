// These steps reach the console through a TLS proxy, as users with limited rights.

import assert from "node:assert/strict";
import { Server, openPage, startProxy } from "./harness.mjs";

export async function proxyAndUsers() {
  const server = await new Server("--requirepass", "sesame").start();
  const [client, proxy] = [server.connect({ password: "sesame" }), await startProxy(server)];
  await client.zadd("eu:ladder", 1, "ada");
  await client.zadd("us:ladder", 1, "secret");
  await client.call("ACL", "SETUSER", "viewer", "on", ">pass:wörd", "%R~*", "+@read", "+select", "+info", "+raft|status");
  await client.call("ACL", "SETUSER", "eu:analyst", "on", ">numbers", "%R~eu:*", "+@read");

  const page = await openPage(proxy.url);
  await page.signIn("viewer", "pass:wörd");
  await client.zadd("eu:ladder", 2, "grace");
  await page.sees("#top .row", /^1grace/);
  for (const [part, text] of [["#who", "viewer"], ["#members", "leader"], ["#bans", "Nobody"], ["#feed", "off"], ["#clients", /\d/], ["#bins", "Tallest"]]) {
    await page.sees(part, text);
  }

  await page.getByRole("button", { name: "Sign out" }).click();
  page.base = `${proxy.url}ops/rankd/`;
  await page.goto(page.base);
  await page.signIn("eu:analyst", "numbers");
  await page.sees("#top .row", /^1grace/);
  await client.zadd("eu:ladder", 3, "linus");
  await page.sees("#top .row", /^1linus/);
  for (const part of ["#tiles", "#members", "#bans"]) await page.sees(part, "Your user may not see");
  assert.deepEqual(await page.texts("#boards .name"), ["eu:ladder"]);
  await page.lacks("#notice.outage");
  await page.keep("limited");
  await page.evaluate(() => (location.hash = "db=0&key=us:ladder"));
  await page.sees("#board", "may not read it");
  assert.doesNotMatch(await page.textContent("body"), /secret/);

  proxy.buffers = true;
  await page.goBack();
  await client.zadd("eu:ladder", 4, "zoe");
  await page.sees("#top .answer:not(.stale) .row", /^1zoe/);

  await client.call("ACL", "SETUSER", "eu:analyst", "-lb.top");
  await page.sees("#top", "Your user may not see the rows");
  assert.equal(await page.locator("#top .row").count(), 0);

  await server.kill();
  await page.sees("#problem", "A proxy in front of it reports error 502");
  await page.close();
}
