package main

import (
	"math"
	"slices"
)

// A column is one kind of figure.
type column struct{ title, key, format string }

// A sample is the figures of one trial in one round.
type sample map[column]float64

// results holds each row's samples, by round. A row that was left out has none,
// and nor has anything derived from it.
type results map[string][]sample

func (r results) values(c column, row string) (values []float64) {
	for _, s := range r[row] {
		if v, measured := s[c]; measured {
			values = append(values, v)
		}
	}
	return values
}

// ratios pairs two rows round by round, which cancels the machine's drift.
func (r results) ratios(c column, row, base string) (ratios []float64) {
	over, under := r.values(c, row), r.values(c, base)
	for i := range min(len(over), len(under)) {
		ratios = append(ratios, over[i]/under[i])
	}
	return ratios
}

// excesses is ratios for a figure that is compared by subtraction.
func (r results) excesses(c column, row, base string) (excesses []float64) {
	over, under := r.values(c, row), r.values(c, base)
	for i := range min(len(over), len(under)) {
		excesses = append(excesses, over[i]-under[i])
	}
	return excesses
}

// cheapest returns the row with the lowest median, or "" if none was run.
func (r results) cheapest(c column, rows ...string) (best string) {
	lowest := math.Inf(1)
	for _, row := range rows {
		if values := r.values(c, row); len(values) > 0 && median(values) < lowest {
			best, lowest = row, median(values)
		}
	}
	return best
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
