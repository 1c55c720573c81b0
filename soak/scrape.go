package main

import (
	"context"
	"math"
	"strconv"
	"strings"

	"github.com/evenstep/evenstep/internal/metrics"
)

// A scrape is the lines of /metrics, in their order.
type scrape []sample

type sample struct {
	series string // with its labels
	value  float64
}

func (s *stage) scrape(ctx context.Context) (all scrape, _ error) {
	body, err := s.get(ctx, "/metrics")
	for line := range strings.Lines(string(body)) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			all = append(all, sample{strings.TrimPrefix(line[:i], "evenstep_"), value})
		}
	}
	return all, err
}

// sum adds up the series of that name, or the one with those labels.
func (all scrape) sum(series string) (sum int) {
	for _, s := range all {
		if s.series == series || strings.HasPrefix(s.series, series+"{") {
			sum += int(s.value)
		}
	}
	return sum
}

func (all scrape) ticks(kind string) (b metrics.Buckets) {
	var below uint64
	for _, s := range all {
		if le, ok := strings.CutPrefix(s.series, `tick_seconds_bucket{kind="`+kind+`",le="`); ok {
			if bound, _ := strconv.ParseFloat(strings.TrimSuffix(le, `"}`), 64); !math.IsInf(bound, 1) {
				b.Bounds = append(b.Bounds, bound)
			}
			b.Counts, below = append(b.Counts, uint64(s.value)-below), uint64(s.value)
		}
	}
	return b
}

// usage is what the server holds after a collection.
type usage struct {
	HeapKiB     int `json:"heap_kib"`
	Goroutines  int `json:"goroutines"`
	Descriptors int `json:"descriptors"`
	Sessions    int `json:"sessions"`
	Rooms       int `json:"rooms"`
}

func (s *stage) usage(ctx context.Context) (usage, error) {
	if _, err := s.get(ctx, "/collect"); err != nil {
		return usage{}, err
	}
	all, err := s.scrape(ctx)
	return usage{
		all.sum("go_memstats_heap_alloc_bytes") >> 10, all.sum("go_goroutines"), all.sum("process_open_fds"), all.sum("sessions"), all.sum("rooms"),
	}, err
}
