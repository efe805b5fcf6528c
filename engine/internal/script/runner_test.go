package script

import (
	"context"
	"sync"
	"testing"
)

func TestShebangFlags(t *testing.T) {
	for source, want := range map[string][3]bool{
		"return 1":                  {false, false, false},
		"#!lua\nreturn 1":           {true, false, false},
		"#!lua flags=no-writes\r\n": {true, true, false},
		"#!lua flags=allow-oom\n":   {true, false, true},
	} {
		p := mustCompile(t, source).Program
		if got := [3]bool{p.HasShebang, p.NoWrites, p.AllowOOM}; got != want || p.SHA != SHA([]byte(source)) {
			t.Errorf("%q: got %+v", source, p)
		}
	}
}

func TestNothingSurvivesARun(t *testing.T) {
	var runner Runner
	const draw = "return {math.random(1e9), math.random(1e9)}"
	afterSeeding := func() string {
		evaluate(t, &runner, "math.randomseed(1) redis.setresp(3) setmetatable(KEYS, {}) error('x')", false)
		return evaluate(t, &runner, draw, false)
	}
	if first, second := afterSeeding(), afterSeeding(); first == second {
		t.Errorf("an earlier seed chose %q", first)
	}
	afterSeeding()
	const look = "return type(redis.call('get', 'none'))..type(getmetatable(KEYS))"
	if got := evaluate(t, &runner, look, false); got != "$10\r\nbooleannil\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestJSONSettingsLastForOneRun(t *testing.T) {
	var runner Runner
	const encode = "return cjson.encode(1/3)"
	if got := evaluate(t, &runner, "cjson.encode_number_precision(2) "+encode, false); got != "$4\r\n0.33\r\n" {
		t.Errorf("the script that set the precision got %q", got)
	}
	if got := evaluate(t, &runner, encode, false); got != "$16\r\n0.33333333333333\r\n" {
		t.Errorf("the next script got %q", got)
	}
}

func TestPanicInTheHostAborts(t *testing.T) {
	var runner Runner
	for _, host := range []hostFunc{
		func([][]byte, bool, int) ([]byte, int) { panic("bug") },
		func([][]byte, bool, int) ([]byte, int) { return []byte("*2\r\n:1\r\n"), 0 },
	} {
		call := mustCompile(t, "pcall(redis.call, 'x') return 1")
		call.Host = host
		if aborted, err := runner.Run(context.Background(), call); !aborted || err == nil {
			t.Errorf("aborted %v, error %v", aborted, err)
		}
		requireUsable(t, &runner)
	}
}

func TestRunnersShareAProgram(t *testing.T) {
	program := mustCompile(t, "local n=0 for i=1,1e4 do local t={function() n=n+#KEYS[1] end} t[1]() end return n").Program
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			call := newInvocation(program)
			call.BudgetBytes = 1 << 20
			if _, err := new(Runner).Run(context.Background(), call); err != nil || string(call.Out.Buffer) != ":50000\r\n" {
				t.Errorf("got %q, error %v", call.Out.Buffer, err)
			}
		})
	}
	group.Wait()
}

func benchmark(b *testing.B, source string) {
	call, reply := mustCompile(b, source), []byte(":1001\r\n")
	call.Args = [][]byte{[]byte("1500"), []byte("user:000000001234")}
	call.Host = hostFunc(func([][]byte, bool, int) ([]byte, int) { return reply, 0 })
	var runner Runner
	b.ReportAllocs()
	for b.Loop() {
		call.Out.Rewind(0)
		if _, err := runner.Run(b.Context(), call); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCappedBoard(b *testing.B) {
	benchmark(b, "redis.call('ZADD',KEYS[1],ARGV[1],ARGV[2]) "+
		"if redis.call('ZCARD',KEYS[1])>1000 then redis.call('ZREMRANGEBYRANK',KEYS[1],0,0) end return 1")
}

func BenchmarkThousandItems(b *testing.B) {
	benchmark(b, "local t,sum={},0 for i=1,1000 do t[#t+1]=i*2 end for _,n in ipairs(t) do sum=sum+n end return sum")
}

func BenchmarkRecords(b *testing.B) {
	benchmark(b, "local sum=0 for i=1,1000 do local t={id=i,name='ada',score=2} t.rank=1 sum=sum+t.id+t.score end return sum")
}

func BenchmarkThousandNames(b *testing.B) {
	benchmark(b, "local t,sum={},0 for i=1,1000 do t[ARGV[2]..i]=i end for k in pairs(t) do sum=sum+t[k] end return sum")
}

func BenchmarkInsertAndSort(b *testing.B) {
	benchmark(b, "local t={} for i=1,1000 do table.insert(t,i*7%1000) end table.sort(t) while #t>0 do table.remove(t) end")
}
