package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func summarise(t *testing.T, costs map[string][]float64) summary {
	t.Helper()
	r := results{}
	for row, rounds := range costs {
		for _, cost := range rounds {
			r[row] = append(r[row], sample{perDelivery: cost})
		}
	}
	var out strings.Builder
	if err := report(&out, fanout, fanout.trials(options{}), r, "", summary{}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	var s summary
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAComparisonIsTheMedianOfPairedRatios(t *testing.T) {
	s := summarise(t, map[string][]float64{"floor": {1, 2, 10}, "evenstep": {3, 20, 10}})
	if s["cpu_vs_floor"] != 3 {
		t.Errorf("cpu_vs_floor is %v, want 3; the ratio of the medians is 5", s["cpu_vs_floor"])
	}
}

func TestTheBestPeerIsTheCheapestThatRan(t *testing.T) {
	s := summarise(t, map[string][]float64{"evenstep": {1}, "pitaya": {8}, "colyseus": {4}})
	if s["cpu_vs_best_peer"] != 0.25 {
		t.Errorf("cpu_vs_best_peer is %v, want 0.25", s["cpu_vs_best_peer"])
	}
	if v, present := s["cpu_vs_best_peer_batched"]; present {
		t.Errorf("cpu_vs_best_peer_batched is %v, though no such row ran", v)
	}
}

func TestAGatewayIsJudgedByPairedRoundsAndMustKeepUp(t *testing.T) {
	r := results{
		"direct":  {{p99: 60, perSecond: 136_800}, {p99: 70, perSecond: 136_800}, {p99: 90, perSecond: 136_800}},
		"gateway": {{p99: 62, perSecond: 136_800}, {p99: 95, perSecond: 136_800}, {p99: 91, perSecond: 136_800}},
	}
	s := summary{}
	if gateway.compare(r, s); s["added_p99_ms"] != 2 {
		t.Errorf("added_p99_ms is %v, want 2; the medians differ by 21", s["added_p99_ms"])
	}
	if err := gateway.verify(r); err != nil {
		t.Error(err)
	}
	if r["gateway"][1][perSecond] = 70_000; gateway.verify(r) == nil {
		t.Error("a gateway that fell behind was accepted")
	}
}
