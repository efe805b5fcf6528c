package frame

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/redcon"

	"rankd/cmd/rankd/internal/budget"
)

var testLimits = Limits{CommandBytes: 1 << 20, Args: 100}

// readAll returns each command, quoted, and then the error if there is one.
func readAll(input []byte, pieceBytes int) (results []string) {
	r := Reader{Limits: testLimits}
	for source := bytes.NewReader(input); source.Len() > 0; {
		_, _ = r.Fill(io.LimitReader(source, int64(pieceBytes)))
		var commands [][][]byte
		args, err := r.Next()
		for ; args != nil; args, err = r.Next() {
			commands = append(commands, args)
		}
		for _, args := range commands { // All of the commands must stay valid until the next Fill.
			results = append(results, fmt.Sprintf("%q", args))
		}
		if err != nil {
			return append(results, strings.TrimPrefix(err.Error(), "ERR Protocol error: "))
		}
	}
	return results
}

var streams = []struct {
	input string
	want  []string
}{
	{"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*1\r\n$12\r\nhello\r\nworld\r\n", []string{`["ECHO" ""]`, `["hello\r\nworld"]`}},
	{"*0\r\n*-1\r\n\r\n\nPING\n", []string{`["PING"]`}},
	{"*1\r\n$4\r\nPI", nil},
	{"$4 x\r\n", []string{`["$4" "x"]`}},
	{` a  "b\x41\n\"\xZ" 'c\'\n' d"e f" ""` + "\r\n", []string{`["a" "bA\n\"xZ" "c'\\n" "de f" ""]`}},
	{"a \"b\r\n", []string{"unbalanced quotes in request"}},
	{"a \"b\\\n", []string{"unbalanced quotes in request"}},
	{"a 'b'c\r\n", []string{"unbalanced quotes in request"}},
	{"PING\r\n*x\r\n", []string{`["PING"]`, "invalid multibulk length"}},
	{"*01\r\n", []string{"invalid multibulk length"}},
	{"*1\n", []string{"invalid multibulk length"}},
	{"*99999999999\r\n", []string{"invalid multibulk length"}},
	{"*101\r\n", []string{"invalid multibulk length: a command may have at most 100 arguments"}},
	{"*1\r\n:1\r\n", []string{"expected '$', got ':'"}},
	{"*1\r\n$-1\r\n", []string{"invalid bulk length"}},
	{"*1\r\n$+1\r\n", []string{"invalid bulk length"}},
	{"*1\r\n$9223372036854775807\r\n", []string{"invalid bulk length"}},
	{"*1\r\n$1\r\nabc\r\n", []string{"invalid bulk length"}},
	{"*1\r\n$1048570\r\n", []string{"invalid bulk length: a command may have at most 1048576 bytes"}},
	{strings.Repeat("a", maxLineBytes+1), []string{"too big inline request"}},
	{"*" + strings.Repeat("1", maxLineBytes), []string{"too big mbulk count string"}},
	{"*1\r\n$" + strings.Repeat("1", maxLineBytes), []string{"too big bulk count string"}},
}

func TestStreamsReadTheSameInAnyPieces(t *testing.T) {
	for _, stream := range streams {
		for _, pieceBytes := range []int{1, 3, 1 << 20} {
			if got := readAll([]byte(stream.input), pieceBytes); !slices.Equal(got, stream.want) {
				t.Errorf("%.60q in pieces of %d: got %q, want %q", stream.input, pieceBytes, got, stream.want)
			}
		}
	}
}

func TestMemoryFollowsWhatHasArrived(t *testing.T) {
	r := Reader{Limits: Limits{CommandBytes: 128 << 20, Args: 4 << 20}}
	feed := func(input []byte) (commands int) {
		for source := bytes.NewReader(input); source.Len() > 0; {
			_, _ = r.Fill(source)
			for args, _ := r.Next(); args != nil; args, _ = r.Next() {
				commands++
			}
		}
		return commands
	}
	feed(redcon.AppendBulk([]byte("*1\r\n"), make([]byte, 4<<20)))
	for range 20 {
		if feed([]byte("PING\r\n")) != 1 {
			t.Fatal("a command was lost")
		}
	}
	feed([]byte("*4000000\r\n$100000000\r\nabc"))
	if cap(r.buffer) > minBufferBytes || cap(r.args) > 100 {
		t.Errorf("the reader holds %d bytes and %d arguments", cap(r.buffer), cap(r.args))
	}
}

func TestACommandPastTheBudgetIsSkipped(t *testing.T) {
	const budgetBytes = 1 << 20
	long := fmt.Sprintf("$%d\r\n%s\r\n", 2*budgetBytes, strings.Repeat("*1\r\n", budgetBytes/2))
	for name, command := range map[string]string{
		"a long argument":     "*3\r\n$3\r\nSET\r\n" + long + "$2\r\nNX\r\n",
		"many arguments":      "*50000\r\n" + strings.Repeat("$1\r\nx\r\n", 50000),
		"beside what is held": "*1\r\n$800000\r\n" + strings.Repeat("x", 800000) + "\r\n",
		"beside its slices":   "*25000\r\n" + strings.Repeat("$1\r\nx\r\n", 25000),
	} {
		for _, pieceBytes := range []int{1, 7, 5000, 1 << 20} {
			pool := budget.NewPool(func() int { return budgetBytes })
			r := Reader{Limits: Limits{CommandBytes: 4 << 20, Args: 1 << 20}, Charge: pool.Open(nil, budgetBytes/4).NewCharge()}
			var got []string
			for source := strings.NewReader("PING\r\n" + command + "*1\r\n$4\r\nQUIT\r\n"); source.Len() > 0; {
				_, err := r.Fill(io.LimitReader(source, int64(pieceBytes)))
				if err != nil || pool.UsedBytes() > budgetBytes {
					t.Fatalf("%s: %v, with %d bytes in use", name, err, pool.UsedBytes())
				}
				for args, err := r.Next(); args != nil || errors.Is(err, ErrNoMemory); args, err = r.Next() {
					got = append(got, fmt.Sprintf("%.10s", bytes.Join(args, nil)))
				}
			}
			if want := []string{"PING", "", "QUIT"}; !slices.Equal(got, want) {
				t.Errorf("%s in pieces of %d: got %q, want %q", name, pieceBytes, got, want)
			}
		}
	}
}

func TestACommandIsKeptWhileOthersHoldTheBudget(t *testing.T) {
	const budgetBytes = 4 << 20
	for name, c := range map[string]struct {
		command   string
		freeBytes int
		wantArgs  int
	}{
		"a long argument": {"*1\r\n$800000\r\n" + strings.Repeat("x", 800000) + "\r\n", 512 << 10, 1},
		"many arguments":  {"*50000\r\n" + strings.Repeat("$1\r\nx\r\n", 50000), 1 << 20, 50000},
	} {
		pool := budget.NewPool(func() int { return budgetBytes })
		other := pool.Open(nil, 0).NewCharge()
		other.Set(budgetBytes - c.freeBytes)
		r := Reader{Limits: Limits{CommandBytes: budgetBytes, Args: 1 << 20}, Charge: pool.Open(nil, 0).NewCharge()}
		source, waits := strings.NewReader(c.command), 0
		var args [][]byte
		for args == nil {
			var err error
			args, err = r.Next()
			if args == nil && err == nil {
				_, err = r.Fill(source)
			}
			if errors.Is(err, ErrBusy) {
				waits++
				other.Set(0)
				r.AwaitMemory()
			} else if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if waits != 1 || len(args) != c.wantArgs {
			t.Errorf("%s: got %d arguments after %d waits", name, len(args), waits)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, stream := range streams {
		f.Add([]byte(stream.input[:min(len(stream.input), 100)]), uint8(0))
	}
	f.Fuzz(func(t *testing.T, input []byte, piece uint8) {
		pieceBytes := int(piece) + 1
		if whole, pieces := readAll(input, len(input)), readAll(input, pieceBytes); !slices.Equal(whole, pieces) {
			t.Fatalf("whole: %q; in pieces: %q", whole, pieces)
		}
		args := bytes.SplitN(input[:min(len(input), 1000)], []byte("$"), testLimits.Args)
		encoded := redcon.AppendArray(nil, len(args))
		for _, arg := range args {
			encoded = redcon.AppendBulk(encoded, arg)
		}
		if got := readAll(encoded, pieceBytes); !slices.Equal(got, []string{fmt.Sprintf("%q", args)}) {
			t.Fatalf("%q was read as %q", args, got)
		}
	})
}
