import { setTimeout } from "node:timers/promises";
import Redis from "ioredis";
import { createSentinel } from "redis";

const nodes = process.argv.slice(2).map((port) => ({ host: "127.0.0.1", port: Number(port) }));
const first = new Redis({ sentinels: nodes, name: "mymaster" }).on("error", () => {});
const second = await createSentinel({ sentinelRootNodes: nodes, name: "mymaster" }).on("error", () => {}).connect();

async function findLeader(client, other) {
  for (;;) {
    const info = await client.info().catch(() => "");
    const port = Number(/tcp_port:(\d+)/.exec(info)?.[1]);
    if (port && port !== other) return port;
    await setTimeout(50);
  }
}

const leader = await findLeader(first);
await findLeader(second);
const direct = new Redis(leader, "127.0.0.1", { retryStrategy: null }).on("error", () => {});
await direct.shutdown().catch(() => {});
await findLeader(first, leader);
await findLeader(second, leader);
console.log("passed");
process.exit(0);
