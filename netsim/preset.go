package netsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Preset returns the profile of a kind of network; [PresetNames] lists them. The
// figures are our own estimates, not measurements.
func Preset(name string) (Profile, error) {
	p, ok := presets[name]
	if !ok {
		return Profile{}, fmt.Errorf("netsim: there is no preset %q; use one of %s", name, strings.Join(PresetNames(), ", "))
	}
	return p, nil
}

// PresetNames returns the names that [Preset] knows, sorted.
func PresetNames() []string { return slices.Sorted(maps.Keys(presets)) }

// kbit is a kilobit a second, in bytes.
const kbit = 1000 / 8

var presets = map[string]Profile{
	"wifi": {
		RTT: 20 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.002,
		Up: 20_000 * kbit, Down: 50_000 * kbit, Queue: 100 * time.Millisecond, SendBuffer: 256 << 10,
	},
	"4g": {
		RTT: 60 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.005, Burst: 2, Reorder: 0.001,
		Up: 5_000 * kbit, Down: 15_000 * kbit, Queue: 300 * time.Millisecond, SendBuffer: 256 << 10,
	},
	"3g": {
		RTT: 150 * time.Millisecond, Jitter: 50 * time.Millisecond, Loss: 0.015, Burst: 2, Reorder: 0.005,
		Up: 500 * kbit, Down: 1_500 * kbit, Queue: time.Second,
	},
	"subway": {
		RTT: 180 * time.Millisecond, Jitter: 100 * time.Millisecond, Loss: 0.05, Burst: 4, Reorder: 0.01, Duplicate: 0.005,
		Up: 400 * kbit, Down: 2_000 * kbit, Queue: time.Second,
		Outage: 3 * time.Second, OutageEvery: 30 * time.Second, RandomOutages: true,
	},
	"lift": {
		RTT: 300 * time.Millisecond, Jitter: 200 * time.Millisecond, Loss: 0.15, Burst: 6, Reorder: 0.02, Duplicate: 0.01,
		Up: 100 * kbit, Down: 300 * kbit, Queue: 2 * time.Second,
		Outage: 8 * time.Second, OutageEvery: 40 * time.Second, RandomOutages: true,
	},
}
