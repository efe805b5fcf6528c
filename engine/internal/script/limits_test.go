package script

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

const testBudgetBytes = 4 << 20

func requireUsable(t *testing.T, runner *Runner) {
	t.Helper()
	if got := evaluate(t, runner, "return redis.call('echo', 'ok')", false); got != "$2\r\nok\r\n" {
		t.Errorf("the next script got %q", got)
	}
}

// doubling makes t a table that is small, but has 2^60 leaves.
const doubling = "local t={} for i=1,60 do t={t,t} end "

// wideDoubling makes t a table that has 8^16 leaves within the depth that cmsgpack packs.
const wideDoubling = "local t={} for i=1,16 do t={t,t,t,t,t,t,t,t} end "

func TestEndlessScriptsStopWithTheContext(t *testing.T) {
	for _, source := range []string{
		"while true do end",
		"repeat until false",
		"local function f() return f() end f()",
		"while true do pcall(function() while true do end end) end",
		"xpcall(function() while true do end end, function() while true do end end)",
		"return pcall(string.find, ('a'):rep(100), ('a*'):rep(50)..'b')",
		"return ('a'):rep(1e6):match('.-.-b')",
		"return ('('):rep(1e6):gsub('%b()', '')",
		"for w in ('a'):rep(1e6):gmatch('a*b') do end",
		"return ('a'):rep(2e7):find(('a'):rep(1e7)..'b', 1, true)",
		"return ('a'):rep(1e6):gsub('x*', ('%0'):rep(1e6))",
		"local t={} for i=1,1e3 do t[i]=i end table.sort(t, function() while true do end end)",
		"table.insert({}, -2^31, 1)",
		"load(function() return ' ' end)",
		doubling + "return cjson.encode(t)",
		doubling + "return t",
		wideDoubling + "return cmsgpack.pack(t)",
		"cjson.encode_sparse_array(false, 0) return cjson.encode({[2^31-1]=1})",
		"return struct.size((' '):rep(3e7))",
		"return cmsgpack.unpack('\\221\\255\\255\\255\\255'..('\\192'):rep(3e7))",
		"error(setmetatable({}, {__index=function() while true do end end}))",
	} {
		var runner Runner
		cause := errors.New("out of time")
		ctx, cancel := context.WithTimeoutCause(context.Background(), 20*time.Millisecond, cause)
		call := mustCompile(t, source)
		call.BudgetBytes = 1 << 40
		if aborted, err := runner.Run(ctx, call); !aborted || !errors.Is(err, cause) {
			t.Errorf("%s: aborted %v, error %v", source, aborted, err)
		}
		cancel()
		requireUsable(t, &runner)
	}
}

func TestGreedyScriptsAreAborted(t *testing.T) {
	const megabyte = "local s=('x'):rep(2^20) "
	for _, source := range []string{
		"local s='x' while true do s=s..s end",
		"return ('x'):rep(2^31-1)",
		"while true do pcall(string.rep, 'x', 2^30) end",
		"xpcall(function() return ('x'):rep(2^30) end, function() return 1 end)",
		"local t={} for i=1,1e9 do t[i]=i end",
		"local t={} for i=1,1e9 do t[-i]=true end",
		"local t={} while true do table.insert(t, 'x') end",
		"local t while true do t={t} end",
		"local t={} while true do t=setmetatable({}, t) end",
		"local f while true do local g=f f=function() return g end end",
		"local f while true do local g g=f f=function() return g end end",
		megabyte + "local t={} for i=1,1e3 do t[i]=s:upper() end",
		megabyte + "local t={} for i=1,1e3 do t[s:sub(i)]=1 end",
		megabyte + "local t={} for i=1,1e3 do t[i]=(s..i):gmatch('x') end",
		megabyte + "local function f(...) return 1+f(s..1, ...) end f()",
		megabyte + "local function f() local mine=s..1 pcall(f) end f()",
		megabyte + "return s:gsub('x', s)",
		megabyte + "return (s:gsub('.', function() return s end))",
		megabyte + "return string.format(('%s'):rep(9), s,s,s,s,s,s,s,s,s)",
		megabyte + "return table.concat({s,s,s,s,s,s,s,s,s})",
		megabyte + "return {s,s,s,s,s,s,s,s,s}",
		megabyte + "return redis.call('echo', s,s,s,s,s,s,s,s,s)",
		megabyte + "return s:match('((((((((.*))))))))')",
		"return #cjson.decode('['..('{},'):rep(2e5)..'1]')",
		wideDoubling + "return cmsgpack.pack(t)",
		"return #cmsgpack.unpack('\\221\\0\\3\\0\\0'..('\\144'):rep(3*2^16))",
		megabyte + "return #struct.pack(('c0'):rep(9), s,s,s,s,s,s,s,s,s)",
		megabyte + "local t={} for i=1,1e3 do t[i]=struct.unpack('c1000000', s) end",
		"cjson.encode_sparse_array(false, 0) return cjson.encode({[2^31-1]=1})",
		"local t={} for i=1,1e4 do t[i]=cjson.new() end",
		"local function f(...) return arg end local t={} for i=1,1e5 do t[i]=f(1,2,3) end",
		"local t={} for i=1,1e9 do t[i]=loadstring('return 1') end",
		doubling + "return cjson.encode(t)",
		doubling + "return t",
	} {
		var runner Runner
		call := mustCompile(t, source)
		call.BudgetBytes = testBudgetBytes
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		if aborted, err := runner.Run(ctx, call); !aborted || !errors.Is(err, ErrMemory) {
			t.Errorf("%s: aborted %v, error %v", source, aborted, err)
		}
		cancel()
		requireUsable(t, &runner)
	}
}

func TestGarbageDoesNotCount(t *testing.T) {
	for _, source := range []string{
		"local s='' for i=1,1e4 do s=s..'0123456789' end",
		"for i=1,1e5 do local r=redis.call('debug', 'protocol', 'array') end",
		"for i=1,1e5 do local t={i, x=function() return i end} end",
		"for i=1,2e4 do cjson.decode(cjson.encode({a={i}})) pcall(cjson.decode, '[[[[[[') end",
		"local s,t=('x'):rep(2^20),{} for i=1,1e3 do t[i]=s end for i=1,20 do local u=s..i end",
		"local t={} for i=1,50 do t[i]=(('x'):rep(2^20)):sub(1,100) end",
		"local queue={} for i=1,3e5 do queue[i]=i queue[i-10]=nil end",
		"local t={} for i=1,1e5 do t['k'..i]=i t['k'..(i-10)]=nil end",
		"for i=1,2e4 do cmsgpack.unpack(cmsgpack.pack({a={i}})) struct.unpack('s', struct.pack('s', i)) end",
		"pcall(cmsgpack.unpack, '\\221\\255\\255\\255\\255') pcall(cmsgpack.unpack, '\\219\\255\\255\\255\\255')",
		"local t={} t[5000000]=1 t[60000000]=1",
		"local t={} for i=1,1e4 do t[i]={id=i} end",
	} {
		call := mustCompile(t, source)
		call.BudgetBytes = testBudgetBytes
		if aborted, err := new(Runner).Run(context.Background(), call); aborted || err != nil {
			t.Errorf("%s: aborted %v, error %v", source, aborted, err)
		}
	}
}

func liveHeapBytes() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// With gopher-lua alone, each of these scripts would keep far more memory alive than it can reach.
func TestUnreachableMemoryIsFreed(t *testing.T) {
	for _, source := range []string{
		"local t,x={},0.5 for i=1,1e5 do for j=1,32 do x=x+1 end t[i]=x end redis.call('look')",
		`local function at(depth)
			if depth>0 then at(depth-1) return end
			local s=('x'):rep(2^20) local function keep() return #s end keep()
		end
		for depth=200,1,-5 do at(depth) end redis.call('look')`,
	} {
		call, beforeBytes := mustCompile(t, source), liveHeapBytes()
		call.BudgetBytes = testBudgetBytes
		call.Host = hostFunc(func([][]byte, bool, int) ([]byte, int) {
			if grownBytes := liveHeapBytes() - beforeBytes; grownBytes > 3*testBudgetBytes {
				t.Errorf("%s: holds %d bytes", source, grownBytes)
			}
			return []byte("+OK\r\n"), 0
		})
		if _, err := new(Runner).Run(context.Background(), call); err != nil {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestWhatTheHostHoldsCounts(t *testing.T) {
	const heldBytes = testBudgetBytes / 8
	call, calls := mustCompile(t, "for i=1,100 do redis.pcall('write') end"), 0
	call.BudgetBytes = testBudgetBytes
	call.Host = hostFunc(func(_ [][]byte, _ bool, remainingBytes int) ([]byte, int) {
		if want := testBudgetBytes - calls*heldBytes; remainingBytes > want || remainingBytes < want-heldBytes {
			t.Errorf("call %d has room for %d bytes, want about %d", calls, remainingBytes, want)
		}
		calls++
		return []byte("+OK\r\n"), heldBytes
	})
	if aborted, err := new(Runner).Run(context.Background(), call); !aborted || !errors.Is(err, ErrMemory) || calls > 9 {
		t.Errorf("aborted %v after %d calls, error %v", aborted, calls, err)
	}
}

func TestReplyStopsWhenTheWriterOverflows(t *testing.T) {
	for _, source := range []string{doubling + "return t", "return {{big_number=('1'):rep(5000)}}", "return {ok=('x'):rep(5000)}"} {
		call := mustCompile(t, source)
		call.Out.LimitBytes = 1000
		aborted, err := new(Runner).Run(context.Background(), call)
		if aborted || err != nil || !call.Out.Overflowed() || len(call.Out.Buffer) > 1100 {
			t.Errorf("%s: aborted %v, error %v, wrote %d bytes", source, aborted, err, len(call.Out.Buffer))
		}
	}
}

func TestRecursionEndsInAnError(t *testing.T) {
	var runner Runner
	for source, want := range map[string]string{
		"local t={} t[1]=t return t":                                                 "-ERR reached lua stack limit",
		"return setmetatable({}, {__index=function(t,k) return t[k] end}).x":         "C stack overflow",
		"local function f() return (('x'):gsub('x', f)) end f()":                     "C stack overflow",
		"local t=setmetatable({}, {__call=function(t) return 1+t() end}) t()":        "stack overflow",
		"local function f() for _ in f do end end f()":                               "stack overflow",
		"local function f(...) return 1+f(1, ...) end f()":                           "stack overflow",
		"local function f() pcall(type, 1) return 1+f() end f()":                     "stack overflow",
		"local function f(n) if n==0 then error('end') end return f(n-1) end f(1e6)": "end",
		"return ('a'):rep(1e5):find(('a?'):rep(1e5))":                                "pattern too complex",
		"error(setmetatable({}, {__index=function() error('again') end}))":           "error in error handling",
	} {
		if got := evaluate(t, &runner, source, false); !strings.Contains(got, want) {
			t.Errorf("%s: got %.200q, want %q", source, got, want)
		}
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestOversizedSourceIsRefused(t *testing.T) {
	repeat := strings.Repeat
	for name, source := range map[string]string{
		"length":      repeat(" ", MaxSourceBytes+1),
		"tables":      "return " + repeat("{", 50_000) + repeat("}", 50_000),
		"blocks":      repeat("do ", 30_000) + repeat("end ", 30_000),
		"negations":   "return " + repeat("not ", 50_000) + "1",
		"sums":        "return 1" + repeat("+1", 50_000),
		"fields":      "return a" + repeat(".a", 50_000),
		"joins":       "return 1" + repeat(" ..1", 1000),
		"arguments":   "return f(1" + repeat(",1", 1000) + ")",
		"targets":     "a" + repeat(",a", 1000) + "=1",
		"functions":   "return {" + repeat("function()end,", 5000) + "}",
		"constants":   "return {" + numbered("%d,", 30_000) + "}",
		"statements":  repeat("f() ", 50_000),
		"locals":      numbered("local a%d ", 300),
		"upvalues":    numbered("local a%d ", 70) + "return function() return {" + numbered("a%d,", 70) + "} end",
		"goto":        "goto done ::done::",
		"binary code": "\x1bLua",
	} {
		if _, err := Compile([]byte(source)); err == nil || !strings.HasPrefix(err.Error(), "ERR Error compiling script") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLargeSourceRuns(t *testing.T) {
	var runner Runner
	for source, want := range map[string]int{
		"local t={" + numbered("%d,", 5000) + "} return #t+t[5000]":                                9999,
		"local t={" + strings.Repeat("1,", 30_000) + "} return #t":                                 30_000,
		"local t={" + numbered("k%[1]d={%[1]d},", 1000) + "} return t.k999[1]+#('x'):rep(2)":       1001,
		"local x=150 if false then " + numbered("elseif x==%[1]d then return %[1]d ", 300) + "end": 150,
		"return #[[" + strings.Repeat("x", 200_000) + "]]":                                         200_000,
	} {
		if got := evaluate(t, &runner, source, false); got != fmt.Sprintf(":%d\r\n", want) {
			t.Errorf("%.40s: got %q, want %d", source, got, want)
		}
	}
}
