package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// A summary is the last line of the output.
type summary map[string]float64

// put records the median, if there is one.
func (s summary) put(key string, values []float64) {
	if len(values) > 0 {
		s[key] = math.Round(median(values)*1e4) / 1e4
	}
}

// report prints a table of medians and the parts' lines. Then it adds the
// medians and the comparisons to s, and prints that as JSON.
func report(w io.Writer, b benchmark, trials []trial, r results, lines string, s summary) error {
	if b.compare != nil {
		b.compare(r, s)
	}

	var text strings.Builder
	text.WriteString("row")
	for _, c := range b.columns {
		text.WriteString("\t" + c.title)
	}
	if len(trials) > 0 && trials[0].floor != "" {
		text.WriteString("\t× " + strings.TrimSuffix(trials[0].floor, "-pipelined") + " (range)")
	}
	text.WriteByte('\n')
	for _, t := range trials {
		text.WriteString(t.row)
		for _, c := range b.columns {
			values := r.values(c, t.row)
			s.put(strings.ReplaceAll(t.row, "-", "_")+"_"+c.key, values)
			text.WriteByte('\t')
			if len(values) > 0 {
				fmt.Fprintf(&text, c.format, median(values))
			}
		}
		text.WriteByte('\t')
		if ratios := r.ratios(b.columns[0], t.row, t.floor); len(ratios) > 0 && t.row != t.floor {
			fmt.Fprintf(&text, "%.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
		}
		text.WriteByte('\n')
	}

	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if _, err := io.WriteString(w, lines); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(s)
}
