package acl

// A row describes the commands that have the same categories and need the same access to their keys.
type row struct {
	categories category
	// firstKey is the access that the first key needs, and otherKeys is the access that each further key needs.
	firstKey, otherKeys Access
	names               string
}

// redisRows has the commands that rankd shares with Redis. A test compares them with a real Redis.
var redisRows = []row{
	{catSortedSet | catRead | catFast, Read, Read, "zcount zlexcount zmscore zrank zrevrank zscore"},
	{catSortedSet | catRead | catFast, anyAccess, anyAccess, "zcard"},
	{catSortedSet | catRead | catSlow, Read, Read, "zdiff zinter zintercard zrandmember zrange zrangebylex zrangebyscore zrevrange " +
		"zrevrangebylex zrevrangebyscore zscan zunion"},
	{catSortedSet | catWrite | catFast, ReadWrite, ReadWrite, "zincrby zpopmax zpopmin"},
	{catSortedSet | catWrite | catFast, Write, Write, "zadd zrem"},
	{catSortedSet | catWrite | catFast | catBlocking, ReadWrite, ReadWrite, "bzpopmax bzpopmin"},
	{catSortedSet | catWrite | catSlow, ReadWrite, ReadWrite, "zmpop"},
	{catSortedSet | catWrite | catSlow, Write, Read, "zdiffstore zinterstore zrangestore zunionstore"},
	{catSortedSet | catWrite | catSlow, Write, Write, "zremrangebylex zremrangebyrank zremrangebyscore"},
	{catSortedSet | catWrite | catSlow | catBlocking, ReadWrite, ReadWrite, "bzmpop"},

	{catKeyspace | catRead | catFast, Read, Read, "expiretime pexpiretime pttl ttl"},
	{catKeyspace | catRead | catFast, anyAccess, anyAccess, "dbsize exists touch type"},
	{catKeyspace | catRead | catSlow, anyAccess, anyAccess, "object|encoding randomkey scan"},
	{catKeyspace | catRead | catSlow | catDangerous, anyAccess, anyAccess, "keys"},
	{catKeyspace | catSlow, anyAccess, anyAccess, "object|help"},
	{catKeyspace | catWrite | catFast, ReadWrite, ReadWrite, "move"},
	{catKeyspace | catWrite | catFast, ReadWrite, Write, "renamenx"},
	{catKeyspace | catWrite | catFast, Write, Write, "expire expireat persist pexpire pexpireat unlink"},
	{catKeyspace | catWrite | catFast | catDangerous, anyAccess, anyAccess, "swapdb"},
	{catKeyspace | catWrite | catSlow, Read, Write, "copy"},
	{catKeyspace | catWrite | catSlow, ReadWrite, Write, "rename"},
	{catKeyspace | catWrite | catSlow, Write, Write, "del"},
	{catKeyspace | catWrite | catSlow | catDangerous, anyAccess, anyAccess, "flushall flushdb"},
	{catSet | catSortedSet | catList | catRead | catSlow | catDangerous, Read, Read, "sort_ro"},
	{catSet | catSortedSet | catList | catWrite | catSlow | catDangerous, Read, Write, "sort"},

	{catString | catRead | catFast, Read, Read, "digest get mget"},
	{catString | catRead | catFast, anyAccess, anyAccess, "strlen"},
	{catString | catRead | catSlow, Read, Read, "getrange substr"},
	{catString | catWrite | catFast, ReadWrite, ReadWrite, "decr decrby getdel getex getset incr incrby incrbyfloat increx"},
	{catString | catWrite | catFast, Write, Write, "append delex setnx"},
	{catString | catWrite | catSlow, Write, Write, "mset msetex msetnx psetex set setex setrange"},

	{catHash | catRead | catFast, Read, Read, "hget hmget"},
	{catHash | catRead | catFast, anyAccess, anyAccess, "hexists hlen hstrlen"},
	{catHash | catRead | catSlow, Read, Read, "hgetall hkeys hrandfield hscan hvals"},
	{catHash | catWrite | catFast, ReadWrite, ReadWrite, "hgetdel hincrby hincrbyfloat"},
	{catHash | catWrite | catFast, Write, Write, "hdel hmset hset hsetnx"},

	{catSet | catRead | catFast, Read, Read, "smismember"},
	{catSet | catRead | catFast, anyAccess, anyAccess, "scard sismember"},
	{catSet | catRead | catSlow, Read, Read, "sdiff sinter sintercard smembers srandmember sscan sunion"},
	{catSet | catWrite | catFast, ReadWrite, ReadWrite, "spop"},
	{catSet | catWrite | catFast, ReadWrite, Write, "smove"},
	{catSet | catWrite | catFast, Write, Write, "sadd srem"},
	{catSet | catWrite | catSlow, Write, Read, "sdiffstore sinterstore sunionstore"},

	{catList | catRead | catFast, anyAccess, anyAccess, "llen"},
	{catList | catRead | catSlow, Read, Read, "lindex lpos lrange"},
	{catList | catWrite | catFast, ReadWrite, ReadWrite, "lpop rpop"},
	{catList | catWrite | catFast, Write, Write, "lpush lpushx rpush rpushx"},
	{catList | catWrite | catSlow, ReadWrite, ReadWrite, "lmpop"},
	{catList | catWrite | catSlow, ReadWrite, Write, "lmove rpoplpush"},
	{catList | catWrite | catSlow, Write, Write, "linsert lrem lset ltrim"},
	{catList | catWrite | catSlow | catBlocking, ReadWrite, ReadWrite, "blmpop blpop brpop"},
	{catList | catWrite | catSlow | catBlocking, ReadWrite, Write, "blmove brpoplpush"},

	{catStream | catRead | catFast, anyAccess, anyAccess, "xlen"},
	{catStream | catRead | catSlow, Read, Read, "xinfo|consumers xinfo|groups xinfo|stream xpending xrange xrevrange"},
	{catStream | catRead | catSlow | catBlocking, Read, Read, "xread"},
	{catStream | catSlow, anyAccess, anyAccess, "xgroup|help xinfo|help"},
	{catStream | catWrite | catFast, Write, Write, "xack xackdel xadd xautoclaim xcfgset xclaim xdel xdelex xidmprecord xnack xsetid"},
	{catStream | catWrite | catSlow, Write, Write, "xgroup|create xgroup|createconsumer xgroup|delconsumer xgroup|destroy xgroup|setid xtrim"},
	{catStream | catWrite | catSlow | catBlocking, Read, Read, "xreadgroup"},

	{catPubSub | catFast, anyAccess, anyAccess, "publish spublish"},
	{catPubSub | catSlow, anyAccess, anyAccess, "psubscribe pubsub|channels pubsub|numpat pubsub|numsub pubsub|shardchannels " +
		"pubsub|shardnumsub punsubscribe ssubscribe subscribe sunsubscribe unsubscribe"},

	{catConnection | catAdmin | catSlow | catDangerous, anyAccess, anyAccess, "client|kill client|list client|no-evict client|unblock"},
	{catConnection | catFast, anyAccess, anyAccess, "asking auth echo hello ping quit readonly readwrite reset select"},
	{catConnection | catSlow, anyAccess, anyAccess, "client|caching client|getname client|getredir client|help client|id client|info " +
		"client|no-touch client|reply client|setinfo client|setname client|tracking " +
		"client|trackinginfo command command|count command|docs command|getkeys command|help " +
		"command|info command|list"},
	{catConnection | catSlow | catBlocking, anyAccess, anyAccess, "wait"},

	{catTransaction | catFast, anyAccess, anyAccess, "discard multi unwatch watch"},
	{catTransaction | catSlow, anyAccess, anyAccess, "exec"},

	{catScripting | catSlow, Read, Read, "eval_ro evalsha_ro"},
	{catScripting | catSlow, ReadWrite, ReadWrite, "eval evalsha"},
	{catScripting | catSlow, anyAccess, anyAccess, "function|help script|exists script|flush script|help script|kill script|load"},
	{catScripting | catWrite | catSlow, anyAccess, anyAccess, "function|flush"},

	{catSlow, anyAccess, anyAccess, "cluster|countkeysinslot cluster|getkeysinslot cluster|help cluster|info cluster|keyslot cluster|links " +
		"cluster|myid cluster|myshardid cluster|nodes cluster|shards cluster|slot-stats cluster|slots"},
	{catAdmin | catSlow | catDangerous, anyAccess, anyAccess, "cluster|addslots cluster|addslotsrange cluster|bumpepoch cluster|count-failure-reports " +
		"cluster|delslots cluster|delslotsrange cluster|failover cluster|flushslots cluster|forget cluster|meet cluster|migration cluster|replicas " +
		"cluster|replicate cluster|reset cluster|saveconfig cluster|set-config-epoch cluster|setslot cluster|slaves cluster|syncslots"},

	{catAdmin | catFast | catDangerous, anyAccess, anyAccess, "lastsave role"},
	{catAdmin | catSlow | catDangerous, anyAccess, anyAccess, "acl|deluser acl|dryrun acl|getuser acl|list acl|load acl|log acl|save acl|setuser " +
		"acl|users bgsave config|get config|resetstat config|set latency|histogram latency|latest " +
		"monitor save shutdown slowlog|get slowlog|len slowlog|reset"},
	{catFast, anyAccess, anyAccess, "time"},
	{catRead | catSlow, anyAccess, anyAccess, "memory|usage"},
	{catSlow, anyAccess, anyAccess, "acl acl|cat acl|genpass acl|help acl|whoami client cluster config config|help function " +
		"latency latency|help memory memory|help object pubsub pubsub|help script slowlog " +
		"slowlog|help xgroup xinfo"},
	{catSlow | catDangerous, anyAccess, anyAccess, "info"},
}

// ownRows has the commands that Redis lacks. Those that reach the rows of a board are also in @sortedset, so that
// a rule which was written for Redis keeps its purpose. What reaches keys without naming them is in reach.go.
var ownRows = []row{
	{catBoard | catRead | catFast, Read, Read, "lb.cutoff lb.rank"},
	{catBoard | catRead | catSlow, Read, Read, "lb.among lb.around lb.bans lb.dump lb.info lb.page lb.top"},
	{catBoard | catRead | catSlow | catBlocking, Read, Read, "lb.changes"},
	{catBoard | catWrite | catFast, ReadWrite, ReadWrite, "lb.msubmit lb.rotate lb.submit"},
	{catBoard | catWrite | catFast, Write, Write, "lb.ban lb.setdata lb.unban"},
	{catBoard | catWrite | catFast | catDangerous, Write, Write, "lb.erase"},
	{catBoard | catWrite | catSlow, Write, Write, "lb.alter lb.create lb.stage"},
	{catBoard | catWrite | catSlow, Write, ReadWrite, "lb.load"},
	{catBoard | catWrite | catSlow, ReadWrite, Write, "lb.restore"},

	{catLeaderboard | catRead | catFast, anyAccess, anyAccess, "lb.feed|info"},
	{catLeaderboard | catRead | catSlow, anyAccess, anyAccess, "lb.template|list"},
	{catLeaderboard | catWrite | catFast | catOperator, anyAccess, anyAccess, "lb.feed|off lb.template|del"},
	{catLeaderboard | catWrite | catSlow | catOperator, anyAccess, anyAccess, "lb.feed|on lb.template|set lb.tokens"},
	{catLeaderboard | catSlow, anyAccess, anyAccess, "lb.feed|help lb.template|help"},

	{catOperator | catSlow, anyAccess, anyAccess, "clock|rewind raft|remove raft|status raft|transfer raft|verify " +
		"sentinel|get-master-addr-by-name sentinel|master sentinel|masters sentinel|replicas sentinel|sentinels sentinel|slaves " +
		"sharding|abort sharding|adopt sharding|boards sharding|enable sharding|move sharding|remove sharding|sizes sharding|status " +
		"snapshot|boards snapshot|groups snapshot|index snapshot|log snapshot|open snapshot|read snapshot|slots"},
	{catSlow, anyAccess, anyAccess, "clock clock|help lb.feed lb.template raft raft|help sentinel sentinel|help sharding sharding|help snapshot snapshot|help"},
}

// absentCommands has the commands of Redis that rankd lacks. A rule may name them, so that users can be copied from Redis.
const absentCommands = "arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget armset arnext arop arring arscan arseek arset " +
	"bgrewriteaof bitcount bitfield bitfield_ro bitop bitpos client|pause client|unpause command|getkeysandflags config|rewrite debug dump " +
	"failover fcall fcall_ro function|delete function|dump function|kill function|list function|load function|restore function|stats geoadd " +
	"geodist geohash geopos georadius georadius_ro georadiusbymember georadiusbymember_ro geosearch geosearchstore getbit hexpire hexpireat " +
	"hexpiretime hgetex hotkeys hotkeys|get hotkeys|help hotkeys|reset hotkeys|start hotkeys|stop hpersist hpexpire hpexpireat hpexpiretime hpttl " +
	"hsetex httl latency|doctor latency|graph latency|history latency|reset lcs lolwut memory|doctor memory|malloc-stats memory|purge " +
	"memory|stats migrate module module|help module|list module|load module|loadex module|unload object|freq object|idletime object|refcount " +
	"pfadd pfcount pfdebug pfmerge pfselftest psync replconf replicaof restore restore-asking script|debug setbit slaveof sync trimslots vadd " +
	"vcard vdim vemb vgetattr vinfo vismember vlinks vrandmember vrange vrem vsetattr vsim waitaof"

// modulePrefixes start the names of the commands of the modules that come with Redis.
var modulePrefixes = []string{"bf.", "cf.", "cms.", "ft.", "_ft.", "json.", "search.", "tdigest.", "timeseries.", "topk.", "ts."}
