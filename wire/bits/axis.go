package bits

import (
	"math"
	mathbits "math/bits"
)

// An Axis is the range and precision of a coordinate, which travels as its
// number of steps from Min, in as few bits as hold the number for Max.
//
// It has 1 to 2³²−1 steps, and its ends lie within 2⁴⁰ steps of zero, so that a
// float64 tells all steps apart. Any other axis fails the Writer or Reader.
//
// Every CPU and the TypeScript SDK compute the same bits and the same values.
// Those are exact if Step is a power of two and Min a multiple of it.
type Axis struct{ Min, Max, Step float64 }

// Round returns what a reader gets when v is written: v clamped to the axis,
// then moved by at most half a step. It returns NaN where writing would fail.
func (a Axis) Round(v float64) float64 {
	if _, _, ok := a.layout(); !ok || math.IsNaN(v) {
		return math.NaN()
	}
	return a.value(a.steps(v))
}

// layout returns the highest number of steps, and the bits that hold it.
func (a Axis) layout() (last uint64, width int, ok bool) {
	steps := a.steps(a.Max)
	// A NaN anywhere makes this false.
	ok = a.Step > 0 && steps >= 1 && steps <= math.MaxUint32 && max(-a.Min, a.Max)/a.Step <= 1<<40
	if !ok {
		return 0, 0, false
	}
	return uint64(steps), mathbits.Len64(uint64(steps)), true
}

// In steps and value, each float64 conversion forbids a fused multiply-add,
// which some CPUs have and JavaScript does not.

func (a Axis) steps(v float64) float64 {
	return math.Floor(float64((min(max(v, a.Min), a.Max)-a.Min)/a.Step) + 0.5)
}

func (a Axis) value(steps float64) float64 { return min(a.Min+float64(steps*a.Step), a.Max) }
