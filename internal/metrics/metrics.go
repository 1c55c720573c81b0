// Package metrics declares a server's Prometheus series. No label takes a
// value that a client chose.
package metrics

import (
	"net/http"
	"reflect"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/evenstep/evenstep/wire"
)

// Counter, Gauge and Observer are single series.
type (
	Counter  = prometheus.Counter
	Gauge    = prometheus.Gauge
	Observer = prometheus.Observer
)

// Counters, Gauges and Histograms are series by label.
type (
	Counters   = prometheus.CounterVec
	Gauges     = prometheus.GaugeVec
	Histograms = prometheus.HistogramVec
)

// A Set is the series of one server.
type Set struct {
	Handler http.Handler

	Connections, Rooms, Seats           *prometheus.GaugeVec
	Sessions, Away                      Gauge
	Closed, Ended, Resumes              *prometheus.CounterVec
	Received, Refused, Limited, Dropped *prometheus.CounterVec
	Panics, SkippedTicks, HeldInputs    *prometheus.CounterVec
	Transfers, TransferBytes            *prometheus.CounterVec
	Logins, SaveFailures, BytesSent     Counter
	RTT, Backlog, FragmentDrops         Observer
	Tick, Handling                      *prometheus.HistogramVec

	maker    Maker
	mu       sync.Mutex
	extended map[reflect.Type]any
}

// A Maker adds series, whose names it completes, to a Set's registry.
type Maker struct {
	auto       promauto.Factory
	histograms *sync.Map // by name
	labels     *sync.Map // how many, by *prometheus.MetricVec
}

// Gauge adds a gauge.
func (m Maker) Gauge(name, help string, labels ...string) *Gauges {
	vec := m.auto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	m.labels.Store(vec.MetricVec, len(labels))
	return vec
}

// Counter adds a counter.
func (m Maker) Counter(name, help string, labels ...string) *Counters {
	vec := m.auto.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: help}, labels)
	m.labels.Store(vec.MetricVec, len(labels))
	return vec
}

// Histogram adds a histogram of 14 buckets, each twice the one before.
func (m Maker) Histogram(name, help string, lowest float64, labels ...string) *Histograms {
	vec := m.auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(lowest, 2, 14)}, labels)
	m.histograms.Store(name, vec)
	m.labels.Store(vec.MetricVec, len(labels))
	return vec
}

// Seconds adds a histogram of times.
func (m Maker) Seconds(name, help string, lowest float64, labels ...string) *Histograms {
	return m.Histogram(name+"_seconds", help, lowest, labels...)
}

// Extend returns another package's series, which declare makes once for each Set.
func Extend[T any](s *Set, declare func(Maker) *T) *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := reflect.TypeFor[T]()
	if s.extended[key] == nil {
		s.extended[key] = declare(s.maker)
	}
	return s.extended[key].(*T)
}

// Reveal makes every series show, with empty labels, though nothing has been
// counted in it. It is for tests of what names them.
func (s *Set) Reveal() {
	for vec, labels := range s.maker.labels.Range {
		_, _ = vec.(*prometheus.MetricVec).GetMetricWithLabelValues(make([]string, labels.(int))...) // their number is right
	}
}

// New returns a Set in a registry of its own, with the Go runtime's and the
// process's series.
func New() *Set {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	maker := Maker{promauto.With(prometheus.WrapRegistererWithPrefix("evenstep_", registry)), new(sync.Map), new(sync.Map)}
	gauge, counter, seconds := maker.Gauge, maker.Counter, maker.Seconds
	return &Set{
		maker: maker, extended: make(map[reflect.Type]any),
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),

		Connections: gauge("connections", "Open connections.", "transport"),
		Closed:      counter("connections_closed", "Connections that ended or were refused.", "reason"),
		BytesSent:   counter("sent_bytes", "Bytes of frames written for sessions.").WithLabelValues(),

		Sessions:     gauge("sessions", "Live sessions, connected or away.").WithLabelValues(),
		Away:         gauge("sessions_away", "Live sessions that wait for a resume.").WithLabelValues(),
		Logins:       counter("logins", "Sessions begun.").WithLabelValues(),
		Resumes:      counter("resumes", "Attempts to resume: resumed, resync or refused.", "result"),
		Ended:        counter("sessions_ended", "Sessions ended.", "reason"),
		SaveFailures: counter("save_failures", "Save and room Close hooks that failed.").WithLabelValues(),
		RTT:          seconds("rtt", "Round trips measured by heartbeats.", 0.001).WithLabelValues(),

		Backlog:       maker.Histogram("backlog_bytes", "What a connected session has not had acknowledged, at each heartbeat.", 128).WithLabelValues(),
		FragmentDrops: maker.Histogram("fragment_drop_ratio", "The share of a client's fragmented messages that never became whole, at each heartbeat that follows any.", 1.0/8192).WithLabelValues(),

		Received: counter("messages_received", "Messages of a known type.", "type"),
		Refused:  counter("messages_refused", "Messages answered with an error.", "reason"),
		Limited:  counter("rate_limited", "Messages refused or delayed by a rate limit.", "type"),
		Dropped:  counter("dropped", "Datagrams, and realtime or soft messages, dropped without an error.", "reason"),
		Handling: seconds("handler", "Time to handle a message; one in 64 is measured.", 0.00025, "type"),
		Panics:   counter("panics", "Panics in game code.", "in"),

		Transfers:     counter("transfers", "Transfers that have ended: done, or the reason why not.", "direction", "result"),
		TransferBytes: counter("transfer_bytes", "Bytes that crossed in transfers that have ended.", "direction"),

		Rooms:        gauge("rooms", "Open rooms.", "kind"),
		Seats:        gauge("seats", "Members of rooms, present or away.", "kind"),
		Tick:         seconds("tick", "Time to run a room's tick and hand over its messages.", 0.000065, "kind"), // so that the periods of 15, 30, 60 and 120 Hz are bounds
		SkippedTicks: counter("ticks_skipped", "Ticks left out because a room was too far behind.", "kind"),
		HeldInputs:   counter("inputs_held", "Messages put off to the next tick by a room's input budget.", "kind"),
	}
}

// Count adds one to the series of reason.
func Count(series *prometheus.CounterVec, reason *wire.Error) {
	series.WithLabelValues(Label(reason)).Inc()
}

// Label names reason. A game's own errors share one label, since their keys
// are not known to be few.
func Label(reason *wire.Error) string {
	if wire.ID(reason.Code).Reserved() {
		return reason.Key
	}
	return "game"
}
