package engine

import (
	"strings"
	"testing"
)

func TestRepliesAreThoseOfRedis(t *testing.T) {
	for name, transcript := range transcripts {
		t.Run(name, func(t *testing.T) { expectTranscript(t, transcript) })
	}
}

// expectTranscript plays lines of "command => reply" on an empty engine. Where
// RESP3 differs, its reply follows a bar, on the same line or the next.
func expectTranscript(t *testing.T, transcript string) {
	transcript = strings.ReplaceAll(strings.TrimSpace(transcript), "\n\t\t\t|", " |")
	for protocol, resp3 := range map[string]bool{"RESP2": false, "RESP3": true} {
		t.Run(protocol, func(t *testing.T) {
			inEachForm(t, func(_ *testing.T, c *client) {
				c.resp3 = resp3
				for line := range strings.SplitSeq(transcript, "\n") {
					line, replies, _ := strings.Cut(line, " => ")
					want, wantInRESP3, differs := strings.Cut(replies, " | ")
					if resp3 && differs {
						want = wantInRESP3
					}
					c.expect(line, want)
				}
			})
		})
	}
}

// The replies were recorded from Redis 8.8.0; reply.String explains the notation.
var transcripts = map[string]string{
	"ZADD options": `
		ZADD b NX XX 1 a => -ERR XX and NX options at the same time are not compatible
		ZADD b GT LT 1 a => -ERR GT, LT, and/or NX options at the same time are not compatible
		ZADD b NX GT 1 a => -ERR GT, LT, and/or NX options at the same time are not compatible
		ZADD b INCR 1 a 2 b => -ERR INCR option supports a single increment-element pair
		ZADD b NX XX 1 => -ERR syntax error
		ZADD b CH NX => -ERR syntax error
		ZADD b 1 a NX b => -ERR value is not a valid float
		ZADD b XX 1 a => 0
		ZADD b XX INCR 1 a => $-1 | _
		EXISTS b => 0
		zadd b nx NX 1 XX 2 CH => 2
		ZADD b GT CH 1 XX 3 CH 0 new => 2
		ZADD b GT INCR 0 XX => $-1 | _
		ZADD b INCR 0 XX => "1" | ,1
		ZINCRBY b NX a => -ERR syntax error
		ZINCRBY b x a => -ERR value is not a valid float`,

	"score spellings": `
		ZADD b 4 a nan c => -ERR value is not a valid float
		ZADD b "" a => -ERR value is not a valid float
		ZADD b " 4" a => -ERR value is not a valid float
		ZADD b 1_000 a => -ERR value is not a valid float
		ZADD b 1e400 a => -ERR value is not a valid float
		ZADD b 1e-400 a => -ERR value is not a valid float
		EXISTS b => 0
		ZADD b .5 a +7 b 0x20 c Infinity d -INF e 5e18 f 0.0000001 g => 7
		ZMSCORE b a b c d e f g none => ["0.5" "7" "32" "inf" "-inf" "5e+18" "1e-7" $-1]
			| [,0.5 ,7 ,32 ,inf ,-inf ,5e+18 ,1e-7 _]
		ZINCRBY b -inf d => -ERR resulting score is not a number (NaN)
		ZADD b GT INCR -inf d => -ERR resulting score is not a number (NaN)
		ZADD b NX INCR -inf d => $-1 | _
		ZINCRBY b 0.1 h => "0.1" | ,0.1
		ZINCRBY b 0.2 h => "0.30000000000000004" | ,0.30000000000000004`,

	"minus zero": `
		ZADD b 0 a -0 b 0 c => 3
		ZRANGE b 0 -1 WITHSCORES => ["a" "0" "b" "0" "c" "0"] | [["a" ,0] ["b" ,0] ["c" ,0]]
		ZADD b CH -0 a => 0
		ZCOUNT b (-0 +inf => 0
		ZINCRBY b -0 fresh => "-0" | ,-0
		ZSCORE b fresh => "0" | ,0
		ZUNION 1 b WEIGHTS -1 WITHSCORES => ["a" "-0" "b" "-0" "c" "-0" "fresh" "-0"]
			| [["a" ,-0] ["b" ,-0] ["c" ,-0] ["fresh" ,-0]]`,

	"missing keys": `
		ZSCORE none a => $-1 | _
		ZMSCORE none a b => [$-1 $-1] | [_ _]
		ZCARD none => 0
		ZCOUNT none x y => -ERR min or max is not a float
		ZRANK none a => $-1 | _
		ZREVRANK none a WITHSCORE => *-1 | _
		ZRANGE none 0 -1 WITHSCORES => []
		ZREM none a => 0
		ZREMRANGEBYRANK none 0 -1 => 0
		ZPOPMIN none => []
		ZPOPMAX none 2 => []
		ZMPOP 1 none MAX => *-1 | _
		ZRANDMEMBER none => $-1 | _
		ZRANDMEMBER none -2 WITHSCORES => []
		ZSCAN none 42 COUNT 0 => ["0" []]
		TYPE none => +none`,

	"ranks": `
		ZADD b 1.5 a 8 b 8 c => 3
		ZRANK b a WITHSCORE => [0 "1.5"] | [0 ,1.5]
		ZREVRANK b b withscore => [1 "8"] | [1 ,8]
		ZRANK b ghost WITHSCORE => *-1 | _
		ZRANK b a WITHSCORES => -ERR syntax error
		ZREVRANK b a WITHSCORE extra => -ERR wrong number of arguments for 'zrevrank' command
		ZRANGE b -9223372036854775808 9223372036854775807 => ["a" "b" "c"]
		ZREVRANGE b -2 90 WITHSCORES => ["b" "8" "a" "1.5"] | [["b" ,8] ["a" ,1.5]]
		ZRANGE b 0 -4 => []
		ZRANGE b 0 (2 => -ERR value is not an integer or out of range
		ZRANGE b +0 1 => -ERR value is not an integer or out of range
		ZRANGE b 00 1 => -ERR value is not an integer or out of range
		ZREMRANGEBYRANK b -90 -40 => 0
		ZREMRANGEBYRANK b 0 x => -ERR value is not an integer or out of range`,

	"range options": `
		ZADD b 1 a 2 b 3 c 4 d => 4
		ZRANGE b 0 -1 LIMIT 1 2 => -ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX
		ZRANGE b 0 -1 LIMIT 1 -1 => ["a" "b" "c" "d"]
		ZRANGE b - + BYLEX WITHSCORES => -ERR syntax error, WITHSCORES not supported in combination with BYLEX
		ZRANGE b 0 1 BYSCORE BYLEX => -ERR syntax error
		ZRANGE b 0 1 REV REV => -ERR syntax error
		ZREVRANGE b 0 1 BYSCORE => -ERR syntax error
		ZRANGEBYSCORE b 1 4 REV => -ERR syntax error
		ZRANGEBYSCORE b 1 4 LIMIT 1 => -ERR syntax error
		ZRANGEBYSCORE b 1 4 LIMIT 0 1.5 => -ERR value is not an integer or out of range
		ZRANGEBYSCORE b 1 4 LIMIT -1 2 => []
		ZRANGEBYSCORE b 1 4 LIMIT 1 9223372036854775807 => ["b" "c" "d"]
		ZREVRANGEBYSCORE b +inf -inf WITHSCORES LIMIT 2 -7 => ["b" "2" "a" "1"] | [["b" ,2] ["a" ,1]]
		ZRANGESTORE o b 0 -1 WITHSCORES => -ERR syntax error
		ZRANGESTORE o b 4 (1 BYSCORE REV LIMIT 1 5 => 2
		ZRANGE o 0 -1 => ["b" "c"]
		ZRANGESTORE o none 0 -1 => 0
		EXISTS o => 0`,

	"score bounds": `
		ZADD b -4 a 0 b 4 c 40 d => 4
		ZCOUNT b ( +inf => 2
		ZCOUNT b "" +inf => 3
		ZCOUNT b " 4" +inf => 2
		ZCOUNT b "4 " +inf => -ERR min or max is not a float
		ZCOUNT b -1e400 1e400 => 4
		ZCOUNT b 0x10 +inf => 1
		ZCOUNT b nan 5 => -ERR min or max is not a float
		ZCOUNT b ((0 5 => -ERR min or max is not a float
		ZCOUNT b (4 4 => 0
		ZREMRANGEBYSCORE b +inf -inf => 0`,

	"name bounds": `
		ZADD l 3 "" 3 k 3 k1 3 k10 3 k2 3 + 3 - => 7
		ZRANGE l (k2 [k BYLEX REV LIMIT 1 2 => ["k1" "k"]
		ZRANGEBYLEX l [ [ => [""]
		ZRANGEBYLEX l ( [- => ["+" "-"]
		ZLEXCOUNT l + - => 0
		ZLEXCOUNT l - - => 0
		ZRANGEBYLEX l k m => -ERR min or max not valid string range item
		ZRANGEBYLEX l "" + => -ERR min or max not valid string range item
		ZREMRANGEBYLEX l -a + => -ERR min or max not valid string range item
		ZREMRANGEBYLEX l - + => 7
		EXISTS l => 0`,

	"pops": `
		ZADD b 1 a 2.5 b 3 c 4 d 5 e 6 f 7 g inf h => 8
		ZPOPMIN b => ["a" "1"] | ["a" ,1]
		ZPOPMIN b 1 => ["b" "2.5"] | [["b" ,2.5]]
		ZPOPMAX b 2 => ["h" "inf" "g" "7"] | [["h" ,inf] ["g" ,7]]
		ZPOPMAX b 0 => []
		ZPOPMIN b -1 => -ERR value is out of range, must be positive
		ZPOPMIN b x => -ERR value is out of range, must be positive
		ZPOPMIN b 1 2 => -ERR syntax error
		ZMPOP 0 b MIN => -ERR numkeys should be greater than 0
		ZMPOP 2 b MIN => -ERR syntax error
		ZMPOP 9223372036854775807 b MIN => -ERR syntax error
		ZMPOP 1 b MIN COUNT 0 => -ERR count should be greater than 0
		ZMPOP 1 b MIN COUNT 1 COUNT 1 => -ERR syntax error
		ZMPOP 2 none b MAX => ["b" [["f" "6"]]] | ["b" [["f" ,6]]]
		ZMPOP 1 b MIN COUNT 9223372036854775807 => ["b" [["c" "3"] ["d" "4"] ["e" "5"]]]
			| ["b" [["c" ,3] ["d" ,4] ["e" ,5]]]
		EXISTS b => 0`,

	"unions and intersections": `
		ZADD x inf a => 1
		ZADD y -inf a 1 b => 2
		ZUNION 2 x y WITHSCORES => ["a" "0" "b" "1"] | [["a" ,0] ["b" ,1]]
		ZUNION 2 x y WEIGHTS 1 0 WITHSCORES => ["b" "0" "a" "inf"] | [["b" ,0] ["a" ,inf]]
		ZINTER 2 x y WEIGHTS 1 0 WITHSCORES => ["a" "0"] | [["a" ,0]]
		ZINTER 2 x y WEIGHTS 1 0 AGGREGATE MIN WITHSCORES => ["a" "inf"] | [["a" ,inf]]
		ZUNION 2 x y WEIGHTS 2 3 AGGREGATE COUNT WITHSCORES => ["b" "3" "a" "5"] | [["b" ,3] ["a" ,5]]
		ZDIFF 2 y x WITHSCORES => ["b" "1"] | [["b" ,1]]
		ZDIFF 2 y y => []
		ZUNION 2 x y WEIGHTS nan 1 => -ERR weight value is not a float
		ZUNION 2 x y WEIGHTS 1 => -ERR syntax error
		ZUNION 2 x y AGGREGATE AVG => -ERR syntax error
		ZUNION x y => -ERR value is not an integer or out of range
		ZDIFF 1 x WEIGHTS 1 => -ERR syntax error
		ZUNIONSTORE o 0 x => -ERR at least 1 input key is needed for 'zunionstore' command
		ZUNIONSTORE o 3 x y => -ERR syntax error
		ZUNIONSTORE o 1 x WITHSCORES => -ERR syntax error
		ZINTERCARD 0 x => -ERR at least 1 input key is needed for 'zintercard' command
		ZINTERCARD 1 y LIMIT -1 => -ERR LIMIT can't be negative
		ZINTERCARD 1 y LIMIT 1 => 1
		ZINTERSTORE x 2 x none => 0
		EXISTS x => 0`,

	"random members": `
		ZADD b 1.5 a => 1
		ZRANDMEMBER b => "a"
		ZRANDMEMBER b 0 => []
		ZRANDMEMBER b 9223372036854775807 => ["a"]
		ZRANDMEMBER b -2 WITHSCORES => ["a" "1.5" "a" "1.5"] | [["a" ,1.5] ["a" ,1.5]]
		ZRANDMEMBER b x => -ERR value is not an integer or out of range
		ZRANDMEMBER b 1 WITHSCORE => -ERR syntax error
		ZRANDMEMBER b -9223372036854775808 => -ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807
		ZRANDMEMBER b -9223372036854775807 WITHSCORES => -ERR value is out of range`,

	"scans": `
		ZADD b 2.5 u:1 inf w:3 => 2
		ZSCAN b 0 MATCH u:* COUNT 1000 => ["0" ["u:1" "2.5"]]
		ZSCAN b 0 MATCH [w-z]:? COUNT 1000 => ["0" ["w:3" "inf"]]
		ZSCAN b 0 MATCH 2.5 COUNT 1000 => ["0" []]
		ZSCAN b 0 MATCH "" COUNT 1000 => ["0" []]
		ZSCAN b 0 COUNT 0 => -ERR syntax error
		ZSCAN b 0 COUNT x => -ERR value is not an integer or out of range
		ZSCAN b x => -ERR invalid cursor
		ZSCAN b 0 MATCH => -ERR syntax error
		ZSCAN b 0 NOVALUES => -ERR NOVALUES option can only be used in HSCAN
		ZSCAN b 0 TYPE zset => -ERR syntax error
		SCAN 0 TYPE ZSET COUNT 1000 => ["0" ["b"]]
		SCAN 0 TYPE string COUNT 1000 => ["0" []]
		SCAN 0 TYPE nonsense COUNT 1000 => ["0" []]
		SCAN 18446744073709551616 => -ERR invalid cursor`,

	"keys and databases": `
		ZADD a 1 m => 1
		ZADD "" 2 m => 1
		TYPE a => +zset
		EXISTS a a none "" => 3
		KEYS ? => ["a"]
		KEYS "" => [""]
		RENAME none none => -ERR no such key
		RENAME a a => +OK
		RENAMENX a a => 0
		RENAMENX a "" => 0
		RENAME a "" => +OK
		ZSCORE "" m => "1" | ,1
		SELECT 16 => -ERR DB index is out of range
		SELECT -1 => -ERR DB index is out of range
		SELECT x => -ERR value is not an integer or out of range
		SELECT 2147483648 => -ERR value is out of range, value must between -2147483648 and 2147483647
		SELECT 15 => +OK
		ZADD a 1 m => 1
		FLUSHDB now => -ERR syntax error
		FLUSHALL SYNC ASYNC => -ERR syntax error
		FLUSHDB async => +OK
		DBSIZE => 0
		SELECT 0 => +OK
		UNLINK "" "" none => 1
		PING => +PONG
		PING "a\r\nb" => "a\r\nb"
		PING a b => -ERR wrong number of arguments for 'ping' command
		ECHO "" => ""`,
}
