package deploy_test

import (
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/baseline"
)

// TestSeries would let a series be renamed in the source and the manual together.
func TestAPIIsAsRecorded(t *testing.T) {
	var facts []string
	for series, labels := range scrape(t).labels {
		if strings.HasPrefix(series, prefix) {
			facts = append(facts, series)
			for _, label := range labels {
				facts = append(facts, series+" by "+label)
			}
		}
	}
	must(t, baseline.Asked().Hold("../api/metrics.txt", facts))
}
