package sim

import "math/bits"

// Integer is any integer whose width is the same on every machine, which
// includes fixed.Num.
type Integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Rand is a random generator to keep in the state: SplitMix64 (Steele, Lea and
// Flood, 2014), frozen bit for bit. The zero value is NewRand(0). Every client
// holds it and can compute what it will draw, so it keeps no secrets.
type Rand struct{ state uint64 }

// NewRand returns a generator that starts from seed.
func NewRand(seed uint64) Rand { return Rand{seed} }

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0x9e3779b97f4a7c15
	z := r.state
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Fork returns a new generator seeded from r, so that what one system draws
// does not shift the numbers of another.
func (r *Rand) Fork() Rand { return Rand{r.Uint64()} }

// below draws from [0, n) without bias, by Lemire's method. Zero means 2^64.
func (r *Rand) below(n uint64) uint64 {
	if n == 0 {
		return r.Uint64()
	}
	for {
		hi, lo := bits.Mul64(r.Uint64(), n)
		if lo >= n || lo >= -n%n {
			return hi
		}
	}
}

// Below returns a number from 0 to n-1, or 0 without a draw if n is not positive.
func (r *Rand) Below(n int32) int32 {
	if n <= 0 {
		return 0
	}
	return int32(r.below(uint64(n)))
}

// Range returns a number from lo to hi, both included. See [Between].
func (r *Rand) Range(lo, hi int32) int32 { return Between(r, lo, hi) }

// Chance returns true n times in outOf, and never if outOf is not positive.
func (r *Rand) Chance(n, outOf int32) bool { return outOf > 0 && r.Below(outOf) < n }

// Between returns a number from lo to hi, both included, each as likely as any
// other. If hi is below lo it returns lo without a draw.
func Between[T Integer](r *Rand, lo, hi T) T {
	if hi < lo {
		return lo
	}
	return lo + T(r.below(uint64(hi)-uint64(lo)+1))
}

// Shuffle puts s in a random order, each as likely as any other.
func Shuffle[T any](r *Rand, s []T) {
	for i := len(s) - 1; i > 0; i-- {
		j := r.below(uint64(i) + 1)
		s[i], s[j] = s[j], s[i]
	}
}
