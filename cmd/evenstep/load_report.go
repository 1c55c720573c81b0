package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/evensteptest"
)

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func printLoadProgress(w io.Writer, r evensteptest.Report, clients int) {
	fmt.Fprintf(w, "%4.0fs  connected %d/%d  errors %d  received %d  p99 %.2f ms\n",
		r.Elapsed.Seconds(), r.Connected, clients, r.Errors, r.Received, milliseconds(r.RTT.P99))
}

func printLoadSummary(w io.Writer, r evensteptest.Report, clients int) error {
	var text strings.Builder
	seconds := r.Elapsed.Seconds()
	fmt.Fprintf(&text, "connected   %d of %d, in a run of %.1f s\n", r.Connected, clients, seconds)
	fmt.Fprintf(&text, "sent        %d messages (%.0f/s)\n", r.Sent, float64(r.Sent)/seconds)
	fmt.Fprintf(&text, "received    %d messages (%.0f/s)\n", r.Received, float64(r.Received)/seconds)
	fmt.Fprintf(&text, "round trip  p50 %.2f ms, p90 %.2f ms, p99 %.2f ms, max %.2f ms, of %d moves\n",
		milliseconds(r.RTT.P50), milliseconds(r.RTT.P90), milliseconds(r.RTT.P99), milliseconds(r.RTT.Max), r.RTT.Samples)
	fmt.Fprintf(&text, "errors      %d\n", r.Errors)
	for _, cause := range causesByCount(r) {
		fmt.Fprintf(&text, "%10d  %s\n", r.Causes[cause], cause)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func printLoadJSON(w io.Writer, r evensteptest.Report, clients int) error {
	return json.NewEncoder(w).Encode(map[string]any{
		"clients":      clients,
		"connected":    r.Connected,
		"errors":       r.Errors,
		"error_causes": r.Causes,
		"elapsed_s":    float64(r.Elapsed.Milliseconds()) / 1000,
		"sent":         r.Sent,
		"received":     r.Received,
		"rtt_samples":  r.RTT.Samples,
		"rtt_p50_ms":   milliseconds(r.RTT.P50),
		"rtt_p90_ms":   milliseconds(r.RTT.P90),
		"rtt_p99_ms":   milliseconds(r.RTT.P99),
		"rtt_max_ms":   milliseconds(r.RTT.Max),
	})
}

// causesByCount puts the most frequent first.
func causesByCount(r evensteptest.Report) []string {
	return slices.SortedFunc(maps.Keys(r.Causes), func(a, b string) int {
		return cmp.Or(cmp.Compare(r.Causes[b], r.Causes[a]), cmp.Compare(a, b))
	})
}
