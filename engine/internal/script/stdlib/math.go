package stdlib

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

const radiansPerDegree = float64(math.Pi) / 180

func mathLibrary() *vm.Table {
	var random generator
	library := vm.NewLibrary(vm.Library{
		"abs":        unary(math.Abs),
		"acos":       unary(math.Acos),
		"asin":       unary(math.Asin),
		"atan":       unary(math.Atan),
		"atan2":      binary(math.Atan2),
		"ceil":       unary(math.Ceil),
		"cos":        unary(math.Cos),
		"cosh":       unary(math.Cosh),
		"deg":        unary(func(n float64) float64 { return n / radiansPerDegree }),
		"exp":        unary(math.Exp),
		"floor":      unary(math.Floor),
		"fmod":       binary(math.Mod),
		"frexp":      frexp,
		"ldexp":      func(m *vm.Machine) int { return m.Return(lua.LNumber(math.Ldexp(m.Number(1), m.Int(2)))) },
		"log":        unary(math.Log),
		"log10":      unary(log10),
		"max":        extreme(func(n, best float64) bool { return n > best }),
		"min":        extreme(func(n, best float64) bool { return n < best }),
		"mod":        binary(math.Mod),
		"modf":       modf,
		"pow":        binary(numeral.Power),
		"rad":        unary(func(n float64) float64 { return n * radiansPerDegree }),
		"random":     random.draw,
		"randomseed": func(m *vm.Machine) int { random.seed(m, uint32(m.Int(1))); return 0 },
		"sin":        unary(math.Sin),
		"sinh":       unary(math.Sinh),
		"sqrt":       unary(math.Sqrt),
		"tan":        unary(math.Tan),
		"tanh":       unary(math.Tanh),
	})
	library.Define("huge", lua.LNumber(math.Inf(1)))
	library.Define("pi", lua.LNumber(math.Pi))
	return library
}

func unary(compute func(float64) float64) vm.Builtin {
	return func(m *vm.Machine) int { return m.Return(lua.LNumber(compute(m.Number(1)))) }
}

func binary(compute func(a, b float64) float64) vm.Builtin {
	return func(m *vm.Machine) int { return m.Return(lua.LNumber(compute(m.Number(1), m.Number(2)))) }
}

func extreme(beats func(n, best float64) bool) vm.Builtin {
	return func(m *vm.Machine) int {
		best := m.Number(1)
		for position := 2; position <= m.Count(); position++ {
			m.Poll()
			if n := m.Number(position); beats(n, best) {
				best = n
			}
		}
		return m.Return(lua.LNumber(best))
	}
}

// log10 is exact for powers of ten, because scripts rely on that to count digits. math.Log10
// returns 2.9999999999999996 for 1000.
func log10(n float64) float64 {
	logarithm := math.Log10(n)
	if whole := math.Round(logarithm); numeral.Power(10, whole) == n {
		return whole
	}
	return logarithm
}

func frexp(m *vm.Machine) int {
	fraction, exponent := math.Frexp(m.Number(1))
	return m.Return(lua.LNumber(fraction), lua.LNumber(exponent))
}

func modf(m *vm.Machine) int {
	whole, fraction := math.Modf(m.Number(1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return m.Return(lua.LNumber(whole), lua.LNumber(fraction))
}

// generator implements POSIX's lrand48, so that a seed gives the same numbers as in Redis.
type generator struct {
	state uint64
	run   int // the run that seeded it
}

func (g *generator) seed(m *vm.Machine, seed uint32) {
	g.state, g.run = uint64(seed)<<16|0x330e, m.Runs()
}

func (g *generator) draw(m *vm.Machine) int {
	if g.run != m.Runs() {
		// The log replicates a script's effects rather than the script, so the seed need not be
		// repeatable.
		g.seed(m, rand.Uint32())
	}
	g.state = (g.state*0x5deece66d + 0xb) % (1 << 48)
	fraction := float64(g.state>>17%math.MaxInt32) / math.MaxInt32

	low, high := 1, 0
	switch m.Count() {
	case 0:
		return m.Return(lua.LNumber(fraction))
	case 1:
		high = m.Int(1)
	case 2:
		low, high = m.Int(1), m.Int(2)
	default:
		m.Errorf("wrong number of arguments")
	}
	if low > high {
		m.BadArgument(m.Count(), "interval is empty")
	}
	return m.Return(lua.LNumber(math.Floor(fraction*float64(high-low+1)) + float64(low)))
}
