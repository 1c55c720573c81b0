package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

// Buckets are a histogram's counts. Counts[i] is that of the samples up to
// Bounds[i] and over the bound before; one more count has those over all bounds.
type Buckets struct {
	Bounds []float64
	Counts []uint64
}

// Buckets reads one histogram, by its name without the prefix, summed over its
// labels. They are empty if it has no series.
func (s *Set) Buckets(name string) (sum Buckets) {
	vec, found := s.maker.histograms.Load(name)
	if !found {
		return sum
	}
	series := make(chan prometheus.Metric, 16)
	go func() {
		defer close(series)
		vec.(*Histograms).Collect(series)
	}()
	for one := range series {
		var m dto.Metric
		_ = one.Write(&m) // a histogram's never fails
		var b Buckets
		var below uint64
		for _, bucket := range m.GetHistogram().GetBucket() {
			b.Bounds, b.Counts = append(b.Bounds, bucket.GetUpperBound()), append(b.Counts, bucket.GetCumulativeCount()-below)
			below = bucket.GetCumulativeCount()
		}
		b.Counts = append(b.Counts, m.GetHistogram().GetSampleCount()-below)
		sum.Add(b)
	}
	return sum
}

// Add adds other's samples, unless its buckets differ, as another release's may.
func (b *Buckets) Add(other Buckets) {
	switch {
	case len(other.Counts) != len(other.Bounds)+1:
	case b.Bounds == nil:
		b.Bounds, b.Counts = other.Bounds, slices.Clone(other.Counts)
	case slices.Equal(b.Bounds, other.Bounds):
		for i, n := range other.Counts {
			b.Counts[i] += n
		}
	}
}

// Since returns the samples that an earlier reading of the same histogram lacks.
func (b Buckets) Since(earlier Buckets) Buckets {
	b.Counts = slices.Clone(b.Counts)
	for i, n := range earlier.Counts {
		b.Counts[i] -= n
	}
	return b
}

// Samples returns how many there are.
func (b Buckets) Samples() (total uint64) {
	for _, n := range b.Counts {
		total += n
	}
	return total
}

// Quantile interpolates as Prometheus's histogram_quantile does, so that the
// two agree. Without samples it is 0.
func (b Buckets) Quantile(q float64) float64 {
	rank, low := q*float64(b.Samples()), 0.0
	if rank == 0 {
		return 0
	}
	for i, high := range b.Bounds {
		n := float64(b.Counts[i])
		if rank <= n {
			return low + (high-low)*rank/n
		}
		rank, low = rank-n, high
	}
	return low
}
