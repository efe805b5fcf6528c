import assert from "node:assert/strict";
import { once } from "node:events";
import Redis from "ioredis";

const client = new Redis(Number(process.argv[2]), "127.0.0.1");
const results = await client.multi().zadd("board", 1.5, "ada", 3, "grace").hset("player:ada", { level: 7 }).expire("board", 3600).exec();
assert.deepEqual(results, [[null, 2], [null, 1], [null, 1]]);
assert.deepEqual(await client.zrevrange("board", 0, 99, "WITHSCORES"), ["grace", "3", "ada", "1.5"]);
assert.deepEqual(await client.hgetall("player:ada"), { level: "7" });

// The first call goes as EVAL, and the second as EVALSHA.
client.defineCommand("bump", { numberOfKeys: 1, lua: "return redis.call('zincrby', KEYS[1], 1, ARGV[1])" });
assert.equal(await client.bump("board", "ada"), "2.5");
assert.equal(await client.bump("board", "ada"), "3.5");
assert.deepEqual((await client.scanStream({ match: "player:*" }).toArray()).flat(), ["player:ada"]);

const other = client.duplicate();
const popped = other.bzpopmin("queue", 0);
await client.zadd("queue", 1, "match");
assert.deepEqual(await popped, ["queue", "match", "1"]);

await other.subscribe("news");
const message = once(other, "message");
await client.publish("news", "hello");
assert.deepEqual(await message, ["news", "hello"]);

await Promise.all([client.quit(), other.quit()]);
console.log("passed");
