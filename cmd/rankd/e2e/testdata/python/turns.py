"""Plays one turn for each line of input, as clusterclients_test.go describes, with redis-py in cluster mode."""
import logging
import sys

from redis.cluster import RedisCluster

logging.disable()  # The client logs a traceback for every redirect.
client = RedisCluster(host="127.0.0.1", port=int(sys.argv[1]))

for line in sys.stdin:
    key, member = line.split()
    try:
        # In version 4.3 only a single command makes the client look for a new master. A pipeline does not.
        client.zscore(key, member)
        client.pipeline().zadd(key, {member: 1}).expire(key, 3600).execute()
        client.execute_command("LB.SUBMIT", key, member, 2)
        client.execute_command("LB.MSUBMIT", 1, key, member, 3)
        client.execute_command("PUBLISH", "turns", member)
        print(client.eval("return redis.call('ZSCORE', KEYS[1], ARGV[1])", 1, key, member).decode(), flush=True)
    except Exception as error:
        print(repr(error), flush=True)
