package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
)

// Go's maps and NATS's buffers keep their size, and each pool keeps a few
// goroutines parked.
const (
	heapSlackKiB   = 4 << 10
	goroutineSlack = 8
)

var transports = []string{"tcp", "websocket", "quic", "kcp"}

// A report is the last line. docs/benchmarks.md explains its keys.
type report struct {
	Bots        int            `json:"bots"`
	Seconds     float64        `json:"duration_s"`
	Transports  map[string]int `json:"transports"`
	ServerCores float64        `json:"server_cores"`

	Lives     int     `json:"logins"`
	Dropped   int     `json:"dropped"`
	Stayed    float64 `json:"stayed_share"`
	Connected float64 `json:"connected_share"`
	Cuts      int     `json:"cuts"`
	Resumes   int     `json:"resumes"`
	HeldEarly int     `json:"logins_held_before_overload"`

	TickP99      map[string]float64 `json:"tick_p99_ms"`
	TicksSkipped int                `json:"ticks_skipped"`
	Fighting     float64            `json:"mean_in_fights"`
	BattleTicks  int                `json:"battle_ticks"`
	Desyncs      int                `json:"desyncs"`
	Panics       int                `json:"panics"`

	SentUp    uint64 `json:"numbered_up"`
	SentDown  uint64 `json:"numbered_down"`
	Lost      uint64 `json:"reliable_lost"`
	Misplaced uint64 `json:"reliable_misplaced"`
	Resyncs   int    `json:"resyncs"`

	ShutAt              int     `json:"overload_at_sessions"`
	LongestQueue        int     `json:"overload_longest_queue"`
	Refused             int     `json:"overload_refused"`
	ToldFull            int     `json:"overload_bots_told_full"`
	DroppedInOverload   int     `json:"overload_dropped"`
	ConnectedInOverload float64 `json:"overload_connected_share"`
	Reopened            bool    `json:"overload_reopened"`

	Before usage `json:"before"`
	Loaded usage `json:"loaded"`
	After  usage `json:"after"`

	Causes   map[string]int `json:"bot_errors"`
	Failures []string       `json:"failures"`
}

// near reports whether u is back at a baseline.
func (u usage) near(base usage) bool {
	return u.HeapKiB <= base.HeapKiB+heapSlackKiB && u.Goroutines <= base.Goroutines+goroutineSlack && u.Descriptors <= base.Descriptors
}

// judge writes the table. A check also fails if the run gave it no chance to.
func (r *report) judge(w io.Writer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\ncheck\tcounted\tbound\t")
	check := func(name string, ok bool, bound, format string, args ...any) {
		verdict := "ok"
		if !ok {
			verdict, r.Failures = "MISS", append(r.Failures, name)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, fmt.Sprintf(format, args...), bound, verdict)
	}
	check("transports", !slices.ContainsFunc(transports, func(name string) bool { return r.Transports[name] == 0 }), "all in use", "%v", r.Transports)
	check("stayed", r.Stayed >= 0.99, "99%", "%.2f%% of %d logins", 100*r.Stayed, r.Lives)
	check("connected", r.Connected >= 0.99 && r.Resumes > 0, "99%", "%.2f%% on average, with %d cuts", 100*r.Connected, r.Cuts)
	for _, kind := range slices.Sorted(maps.Keys(periods)) {
		p99, period := r.TickP99[kind], 1000*periods[kind].Seconds()
		check("tick p99 of "+kind, p99 > 0 && p99 < period, fmt.Sprintf("%.1f ms", period), "%.1f ms", p99)
	}
	check("desyncs", r.Desyncs == 0 && r.BattleTicks > 0, "0", "%d in %d ticks", r.Desyncs, r.BattleTicks)
	check("reliable", r.Lost+r.Misplaced == 0 && r.Resyncs == 0 && min(r.SentUp, r.SentDown) > 0, "0",
		"%d lost, %d misplaced, %d resyncs; %d up, %d down", r.Lost, r.Misplaced, r.Resyncs, r.SentUp, r.SentDown)
	check("panics", r.Panics == 0, "0", "%d", r.Panics)
	check("overload refuses", min(r.LongestQueue, r.Refused, r.ToldFull) > 0, "some",
		"from %d sessions; %d queued at once, %d refused", r.ShutAt, r.LongestQueue, r.Refused)
	check("overload keeps", r.DroppedInOverload == 0 && r.ConnectedInOverload >= 0.95, "0, 95%",
		"%d dropped, %.1f%% connected", r.DroppedInOverload, 100*r.ConnectedInOverload)
	check("overload ends", r.Reopened, "a login", "%t", r.Reopened)
	back := func(name string, slack int, of func(usage) int) {
		before, after := of(r.Before), of(r.After)
		check(name, after > 0 && after <= before+slack, fmt.Sprint(before+slack), "%d before, %d loaded, %d after", before, of(r.Loaded), after)
	}
	back("heap KiB", heapSlackKiB, func(u usage) int { return u.HeapKiB })
	back("goroutines", goroutineSlack, func(u usage) int { return u.Goroutines })
	back("descriptors", 0, func(u usage) int { return u.Descriptors })
	check("nothing left", r.After.Sessions+r.After.Rooms == 0, "0", "%d sessions, %d rooms", r.After.Sessions, r.After.Rooms)
}

func (r *report) print(w io.Writer) error { return json.NewEncoder(w).Encode(r) }
