package numeral

import "math"

// Power is like math.Pow, but rounds correctly for integer exponents, as C's pow does. math.Pow
// rounds after every multiplication, so it does not return 1e33 for 10^33.
func Power(base, exponent float64) float64 {
	const maxExponent, smallestSafe = 1 << 20, 1e-290
	approximate := math.Pow(base, exponent)
	if exponent != math.Trunc(exponent) || math.Abs(exponent) > maxExponent {
		return approximate
	}
	result, square := doubleDouble{high: 1}, doubleDouble{high: base}
	if exponent < 0 {
		inverse := 1 / base
		square = doubleDouble{inverse, math.FMA(-inverse, base, 1) / base}
	}
	for bits := int(math.Abs(exponent)); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			result = result.times(square)
		}
		square = square.times(square)
	}
	// An overflow leaves a NaN, and close to underflow the low half loses its precision. Both cases
	// use the result of math.Pow.
	if math.Abs(result.high) > smallestSafe && !math.IsInf(result.high, 0) {
		return result.high
	}
	return approximate
}

// doubleDouble is a number with twice the precision of a double. Its value is the sum of its
// halves.
type doubleDouble struct{ high, low float64 }

func (a doubleDouble) times(b doubleDouble) doubleDouble {
	product := float64(a.high * b.high)
	rest := math.FMA(a.high, b.high, -product) + (a.high*b.low + a.low*b.high)
	sum := product + rest
	return doubleDouble{sum, rest - (sum - product)}
}
