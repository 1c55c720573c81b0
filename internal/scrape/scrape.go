// Package scrape reads a server's metrics back, for tests and the programs that
// drive real servers.
package scrape

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
)

// A Page is the samples of /metrics, in their order.
type Page []Sample

// A Sample is one line.
type Sample struct {
	Series string // with its labels, and without the prefix evenstep_
	Value  float64
}

// Parse reads Prometheus's text format, as a server writes it.
func Parse(text string) (page Page) {
	for line := range strings.Lines(text) {
		if i := strings.LastIndexByte(line, ' '); i > 0 && line[0] != '#' {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			page = append(page, Sample{strings.TrimPrefix(line[:i], "evenstep_"), value})
		}
	}
	return page
}

// Of asks an admin handler in this process.
func Of(admin http.Handler) Page {
	w := httptest.NewRecorder()
	admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return Parse(w.Body.String())
}

// Find returns the value of the series that has just that name and those labels.
func (p Page) Find(series string) (value float64, found bool) {
	if i := slices.IndexFunc(p, func(s Sample) bool { return s.Series == series }); i >= 0 {
		return p[i].Value, true
	}
	return 0, false
}

// Sum adds up the series of that name, or reads the one with those labels.
func (p Page) Sum(series string) float64 {
	value, _ := p.Find(series)
	return value + p.SumPrefix(series+"{")
}

// SumPrefix adds up the series that begin with prefix and contain all the labels.
func (p Page) SumPrefix(prefix string, labels ...string) (sum float64) {
	for _, s := range p {
		if strings.HasPrefix(s.Series, prefix) && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(s.Series, l) }) {
			sum += s.Value
		}
	}
	return sum
}
