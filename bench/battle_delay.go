package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/evenstep/evenstep/bench/internal/delay"
	"github.com/evenstep/evenstep/netsim"
)

// measureDelay runs both contenders on both kinds of link at once, since they
// mostly wait.
func measureDelay(o options, s summary) (line string, _ error) {
	links := []struct {
		key, name string
		burst     float64
	}{{"input", "independent loss", 0}, {"burst_input", "bursts of 3", 3}}
	figures := map[string][]float64{}
	for round := range o.rounds {
		var results [2][2]delay.Result
		var failures [4]error
		var running sync.WaitGroup
		for i, link := range links {
			profile := netsim.Profile{RTT: 100 * time.Millisecond, Loss: 0.1, Burst: link.burst}
			for j, contender := range []delay.Contender{delay.Evenstep, delay.KCP} {
				running.Go(func() { results[i][j], failures[2*i+j] = delay.Measure(contender, uint64(round+1), profile, o.window) })
			}
		}
		running.Wait()
		if err := errors.Join(failures[:]...); err != nil {
			return "", err
		}
		for i, link := range links {
			ours, theirs := percentile(results[i][0].Delays, 0.99), percentile(results[i][1].Delays, 0.99)
			overtaken := float64(results[i][0].Overtaken) / float64(len(results[i][0].Delays))
			for key, value := range map[string]float64{"_p99_ms": ours, "_p99_kcp_ms": theirs, "_p99_vs_kcp": ours / theirs, "_overtaken_share": overtaken} {
				figures[link.key+key] = append(figures[link.key+key], value)
			}
		}
	}
	for key, values := range figures {
		s.put(key, values)
	}
	line = "an input's p99"
	for _, link := range links {
		line += fmt.Sprintf("; with %s %.0f ms, and kcp-go's %.0f ms: %s",
			link.name, s[link.key+"_p99_ms"], s[link.key+"_p99_kcp_ms"], times(figures[link.key+"_p99_vs_kcp"]))
	}
	return line, nil
}
