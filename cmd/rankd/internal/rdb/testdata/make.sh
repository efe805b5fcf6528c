#!/bin/sh
# Usage: make.sh SERVER PORT NAME.rdb
# Saves the keys that reader_test.go expects, with a real server. The low limits give small values the large encodings.
set -eu
folder=$(cd "$(dirname "$0")" && pwd)
"$1" --port "$2" --bind 127.0.0.1 --dir "$folder" --dbfilename "$3" --save '' --maxmemory-policy allkeys-lfu \
  --hash-max-ziplist-entries 3 --zset-max-ziplist-entries 3 --list-max-ziplist-size 4 --list-compress-depth 1 \
  --stream-node-max-entries 2 >/dev/null &
sleep 1
long=$(printf '%016378d' 0) # Its listpack item has 16,383 bytes, where the size of the length after it changes.
# A server that lacks one of the last commands refuses it.
redis-cli -p "$2" >/dev/null <<END
SET text hello PXAT 4102444800000
SET small -7
SET medium -30000
SET large 2000000000
SET compressed $long
RPUSH list 0 12 -100 4000 -30000 8000000 -2000000000 9000000000000 "" $long last $(printf '%070d' 0)
SADD intset -5 70000
SADD smallset a
SADD set $long
ZADD smallzset 1.5 a -inf b 3 7
ZADD zset 1 a 2.25 b inf c -1e300 d
HSET smallhash f 1 g v
HSET hash a 1 b 2 c 3 d 4
XADD stream 1-1 a 1
XADD stream 2-0 a 2
XADD stream 2-5 b 3 c 4
XADD stream 3-0 a 5
XGROUP CREATE stream g 0
XREADGROUP GROUP g ada COUNT 2 STREAMS stream >
XCLAIM stream g bob 0 2-0 RETRYCOUNT 7
XDEL stream 1-1
SELECT 3
SET other db
HSET smallexpiring a 1 b 2
HPEXPIREAT smallexpiring 4102444800000 FIELDS 1 a
HSET expiring a 1 b 2 c 3 d 4
HPEXPIREAT expiring 4102444800000 FIELDS 1 a
HPEXPIREAT expiring 4102444800005 FIELDS 1 c
FUNCTION LOAD "#!lua name=library\nredis.register_function('f', function() return 1 end)"
ARSET array 5 text 7 3.5 "a string that is too long to be a short one"
XADD released 4102444800000-0 a 1
XGROUP CREATE released g 0
XREADGROUP GROUP g ada STREAMS released >
XNACK released g FAIL IDS 1 4102444800000-0
XIDMPRECORD released producer id 4102444800000-0
SHUTDOWN SAVE
END
wait
