package verification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/replay"
)

// notesKept outlasts any backlog that is worth working off.
const notesKept = 7 * 24 * time.Hour

// A Worker takes replays from a queue. It needs no game server.
type Worker struct {
	jobs     *jobs
	judge    replay.Worker
	metrics  http.Handler
	consumer jetstream.Consumer
	notes    jetstream.KeyValue // each job's passes, and when the store was last swept
	hooks    sync.Mutex
}

// Connect returns a worker that verifies with judge, whose Interval is not used.
// ctx bounds the connecting, and the log is slog's default. The caller must Close it.
func Connect(ctx context.Context, to cluster.NATS, judge replay.Worker, config Config) (*Worker, error) {
	config, err := config.complete()
	switch {
	case err != nil:
		return nil, err
	case judge.Store == nil || judge.Simulation == nil:
		return nil, errors.New("verification: a worker needs a Store and a Simulation")
	case to.URL == "":
		return nil, errors.New("verification: a worker needs the URL of NATS; inside a node, use Queue.Work")
	}
	b, err := broker.Open(ctx, clustered.BrokerConfig(to))
	if err != nil {
		return nil, fmt.Errorf("verification: %w", err)
	}
	set := metrics.New()
	w := &Worker{jobs: &jobs{config, b, logsample.New(slog.Default()), metrics.Extend(set, declare)}, judge: judge, metrics: set.Handler}
	if err := w.open(ctx); err != nil {
		b.Close()
		return nil, fmt.Errorf("verification: %w", err)
	}
	return w, nil
}

func (w *Worker) open(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream, err := w.jobs.open(ctx)
	if err != nil {
		return err
	}
	if w.notes, err = w.jobs.broker.Bucket(ctx, jetstream.KeyValueConfig{Bucket: w.jobs.streamName(), TTL: notesKept}); err != nil {
		return err
	}
	return broker.Retry(ctx, func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, natsTimeout)
		defer cancel()
		// Jobs that were passed on count as pending, and must not hold up the rest.
		w.consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: "workers", AckPolicy: jetstream.AckExplicitPolicy, AckWait: w.jobs.Silence, MaxAckPending: -1, MaxWaiting: 1 << 16,
		})
		return err
	})
}

// Run works until ctx ends, and then finishes the replays in hand. It waits out
// any outage of NATS.
func (w *Worker) Run(ctx context.Context) {
	var measuring sync.WaitGroup
	measuring.Go(func() { w.jobs.measure(ctx) })
	w.run(ctx, context.WithoutCancel(ctx))
	measuring.Wait()
}

// Metrics serves the worker's series to Prometheus.
func (w *Worker) Metrics() http.Handler { return w.metrics }

// Close disconnects, once Run has returned.
func (w *Worker) Close() { w.jobs.broker.Close() }

// run takes jobs while taking lasts, and puts them back if working ends.
func (w *Worker) run(taking, working context.Context) {
	var running sync.WaitGroup
	for range cmp.Or(max(w.judge.Parallel, 0), runtime.GOMAXPROCS(0)) {
		running.Go(func() {
			for taking.Err() == nil {
				if msg := w.next(taking); msg != nil {
					w.work(working, msg)
				}
			}
		})
	}
	for ok := true; ok; ok = pause.For(taking, w.jobs.SweepEvery/4) {
		if err := w.sweep(taking); err != nil && taking.Err() == nil {
			w.report("", err)
		}
	}
	running.Wait()
}

// next asks for one job only, so that none waits here while another worker idles.
func (w *Worker) next(ctx context.Context) jetstream.Msg {
	asking, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	msg, err := w.consumer.Next(jetstream.FetchContext(asking))
	if err != nil && asking.Err() == nil && !errors.Is(err, nats.ErrTimeout) {
		if w.jobs.broker.Connected() { // the broker logs an outage
			w.jobs.log.Sample(slog.LevelWarn, "the queue of replays does not answer", "queue", w.jobs.Name, "error", err)
		}
		pause.For(ctx, 500*time.Millisecond)
	}
	return msg
}

func (w *Worker) report(id string, err error) {
	w.hooks.Lock()
	defer w.hooks.Unlock()
	if w.judge.OnError != nil {
		w.judge.OnError(id, err)
	} else {
		w.jobs.log.Sample(slog.LevelWarn, "a replay has no verdict yet", "id", id, "error", err)
	}
}

func (w *Worker) announce(v replay.Verdict) {
	w.hooks.Lock()
	defer w.hooks.Unlock()
	if w.judge.OnVerdict != nil {
		w.judge.OnVerdict(v)
	}
}
