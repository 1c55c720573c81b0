package metrics

import "testing"

func TestQuantilesCoverAllLabelsAndOnlyTheNewSamples(t *testing.T) {
	s := New()
	vec := s.maker.Histogram("size", "", 1, "kind")
	vec.WithLabelValues("a").Observe(1000)
	before := s.Buckets("size")
	for range 90 {
		vec.WithLabelValues("a").Observe(3)
	}
	for range 8 {
		vec.WithLabelValues("b").Observe(20)
	}
	vec.WithLabelValues("b").Observe(1e9)
	vec.WithLabelValues("b").Observe(1e9)
	recent := s.Buckets("size").Since(before)
	recent.Add(Buckets{Bounds: []float64{5}, Counts: []uint64{7, 7}}) // another release's
	for q, want := range map[float64]float64{0.45: 3, 0.94: 24, 0.99: 8192} {
		if got := recent.Quantile(q); got != want || recent.Samples() != 100 {
			t.Errorf("quantile %v of %d samples is %v, want %v of 100", q, recent.Samples(), got, want)
		}
	}
	if none := s.Buckets("missing"); none.Samples() != 0 || none.Quantile(0.5) != 0 {
		t.Errorf("a histogram that does not exist has %+v", none)
	}
}
