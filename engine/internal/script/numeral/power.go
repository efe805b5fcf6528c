package numeral

import "math"

// Power is math.Pow, but correctly rounded for whole exponents, as C's is:
// math.Pow rounds at every multiplication, so its 10^33 is not 1e33.
func Power(base, exponent float64) float64 {
	const maxExponent, smallestSafe = 1 << 20, 1e-290
	rough := math.Pow(base, exponent)
	if exponent != math.Trunc(exponent) || math.Abs(exponent) > maxExponent {
		return rough
	}
	result, square := wide{high: 1}, wide{high: base}
	if exponent < 0 {
		inverse := 1 / base
		square = wide{inverse, math.FMA(-inverse, base, 1) / base}
	}
	for bits := int(math.Abs(exponent)); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			result = result.times(square)
		}
		square = square.times(square)
	}
	// Overflow leaves a NaN, and near underflow the low half is lost.
	if math.Abs(result.high) > smallestSafe && !math.IsInf(result.high, 0) {
		return result.high
	}
	return rough
}

// wide is a number of twice a double's precision: the sum of its halves.
type wide struct{ high, low float64 }

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high)
	rest := math.FMA(a.high, b.high, -product) + (a.high*b.low + a.low*b.high)
	sum := product + rest
	return wide{sum, rest - (sum - product)}
}
