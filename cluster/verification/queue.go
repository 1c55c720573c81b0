package verification

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/replay"
)

// A Queue is a node's end of the work queue for one store.
type Queue struct {
	jobs   *jobs
	inside inside.Server
	store  replay.Store
}

// Define sets up the queue for a store that the workers can reach too. Call it
// before serving. It panics if config is invalid, or its name is taken.
func Define(node *cluster.Node, store replay.Store, config Config) *Queue {
	config, err := config.complete()
	if err != nil {
		panic(err)
	} else if store == nil {
		panic("verification: a queue needs a store")
	}
	parts := clustered.Of(node)
	in := parts.Inside
	q := &Queue{&jobs{config, parts.Broker, in.Log(), metrics.Extend(in.Metrics(), declare)}, in, store}
	type key struct{ name string }
	if in.Shared(key{config.Name}, func() any { return q }) != q {
		panic("verification: the queue " + config.Name + " is defined already; give each store's its own Config.Name")
	}
	in.OnStart(func(context.Context) {
		if q.persist(func(ctx context.Context) error { _, err := q.jobs.open(ctx); return err }) {
			q.jobs.measure(in.Draining())
		}
	})
	return q
}

// persist reports whether open succeeded before the shutdown.
func (q *Queue) persist(open func(context.Context) error) bool {
	for ctx := q.inside.Draining(); ; {
		err := open(ctx)
		if err == nil || !pause.For(ctx, time.Second) {
			return err == nil
		}
		q.jobs.log.Sample(slog.LevelError, "the queue of replays could not be opened", "queue", q.jobs.Name, "error", err)
	}
}

// Store returns the queue's store, wrapped so that each replay is queued once it
// is stored. Failing to queue one fails no write, since a sweep will find it.
func (q *Queue) Store() replay.Store { return queueing{q.store, q} }

// Work makes this node a worker too, as a game in one process needs. Call it
// before serving. judge's Store defaults to the queue's, and its Interval is not
// used. A shutdown puts back the replays in hand.
func (q *Queue) Work(judge replay.Worker) {
	if judge.Simulation == nil {
		panic("verification: a worker needs a Simulation")
	} else if judge.Store == nil {
		judge.Store = q.store
	}
	w := &Worker{jobs: q.jobs, judge: judge}
	q.inside.OnStart(func(context.Context) {
		if q.persist(w.open) {
			w.run(q.inside.Draining(), q.inside.Draining())
		}
	})
}

func (q *Queue) stored(ctx context.Context, name string) {
	if id, ok := shelf.ID(name, shelf.Replay); ok {
		if err := q.jobs.add(ctx, id, "stored"); err != nil {
			q.jobs.log.Sample(slog.LevelWarn, "a replay was not queued, and waits for a sweep", "id", id, "error", err)
		}
	}
}

type queueing struct {
	replay.Store
	queue *Queue
}

func (s queueing) Put(ctx context.Context, name string, data []byte) error {
	err := s.Store.Put(ctx, name, data)
	if err == nil {
		s.queue.stored(ctx, name)
	}
	return err
}

func (s queueing) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	w, err := s.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return file{w, func() { s.queue.stored(ctx, name) }}, nil
}

type file struct {
	io.WriteCloser
	closed func()
}

func (f file) Close() error {
	err := f.WriteCloser.Close()
	if err == nil {
		f.closed()
	}
	return err
}
