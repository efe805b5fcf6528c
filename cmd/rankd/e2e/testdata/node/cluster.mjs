// Plays one turn for each line of input, as clusterclients_test.go describes, with a client in cluster mode.
import { createInterface } from "node:readline";

const [library, port] = process.argv.slice(2);
const readScore = "return redis.call('ZSCORE', KEYS[1], ARGV[1])";

const connect = {
  async ioredis() {
    const { Cluster } = await import("ioredis");
    const client = new Cluster([{ host: "127.0.0.1", port: Number(port) }]).on("error", () => {});
    return async (key, member) => {
      for (const [error] of await client.multi().zadd(key, 1, member).expire(key, 3600).exec()) {
        if (error) throw error;
      }
      await client.call("LB.SUBMIT", key, member, 2);
      await client.call("LB.MSUBMIT", 1, key, member, 3);
      return client.eval(readScore, 1, key, member);
    };
  },

  async "node-redis"() {
    const { createCluster } = await import("redis");
    const client = await createCluster({ rootNodes: [{ url: `redis://127.0.0.1:${port}` }] }).on("error", () => {}).connect();
    return async (key, member) => {
      await client.zAdd(key, { score: 1, value: member });
      await client.sendCommand(key, false, ["LB.SUBMIT", key, member, "2"]);
      await client.sendCommand(key, false, ["LB.MSUBMIT", "1", key, member, "3"]);
      return client.eval(readScore, { keys: [key], arguments: [member] });
    };
  },
};

const play = await connect[library]();
for await (const line of createInterface({ input: process.stdin })) {
  console.log(await play(...line.split(" ")).catch((error) => JSON.stringify(String(error))));
}
process.exit(0);
