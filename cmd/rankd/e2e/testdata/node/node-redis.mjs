import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { createClient, WatchError } from "redis";

const url = `redis://127.0.0.1:${process.argv[2]}`;
const client = await createClient({ url }).connect();
const rows = [{ value: "grace", score: 3 }, { value: "ada", score: 1.5 }];
assert.deepEqual(await client.multi().zAdd("board", rows).sAdd("friends", "ada").exec(), [2, 1]);
assert.deepEqual(await client.zRangeWithScores("board", 0, 99, { REV: true }), rows);
assert.deepEqual(await client.zInter(["board", "friends"]), ["ada"]);
assert.equal(await client.eval("return redis.call('zrevrank', KEYS[1], ARGV[1])", { keys: ["board"], arguments: ["ada"] }), 1);

const caching = await createClient({ url, RESP: 3, clientSideCache: { ttl: 0, maxEntries: 10 } }).connect();
assert.equal(await caching.zCard("board"), 2);
await client.watch("board");
await client.zAdd("board", { value: "linus", score: 0 });
await assert.rejects(client.multi().del("board").exec(), WatchError);
while ((await caching.zCard("board")) !== 3) await setTimeout(1);

let deliver;
const message = new Promise((resolve) => (deliver = resolve));
await caching.pSubscribe("n*", deliver);
await client.publish("news", "hello");
assert.equal(await message, "hello");

await Promise.all([client.close(), caching.close()]);
console.log("passed");
