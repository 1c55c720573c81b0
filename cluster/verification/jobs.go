package verification

import (
	"context"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/pause"
)

const (
	jobFormat = 1
	// maxJobs bounds the queue. What does not fit waits in the store for a sweep.
	maxJobs = 1_000_000
	// natsTimeout bounds one exchange with NATS.
	natsTimeout  = 3 * time.Second
	measureEvery = 2 * time.Second
)

type job struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

type series struct {
	depth            *metrics.Gauges
	queued, outcomes *metrics.Counters
}

func declare(m metrics.Maker) *series {
	return &series{
		depth:    m.Gauge("verification_depth", "Replays in the queue, those in a worker's hands included.", "queue"),
		queued:   m.Counter("verification_queued", "Replays that were offered to the queue.", "queue", "result"),
		outcomes: m.Counter("verification_results", "What became of the replays that this worker took.", "queue", "result"),
	}
}

// jobs is the stream of one queue, as both ends see it.
type jobs struct {
	Config
	broker *broker.Broker
	log    *logsample.Logger
	series *series
}

func (j *jobs) streamName() string { return "verification_" + j.Name }

func (j *jobs) open(ctx context.Context) (jetstream.Stream, error) {
	return j.broker.Stream(ctx, jetstream.StreamConfig{
		Name: j.streamName(), Subjects: []string{j.broker.Subject("verification", j.Name, "*")},
		Retention: jetstream.WorkQueuePolicy, MaxMsgs: maxJobs, Discard: jetstream.DiscardNew,
	})
}

// add queues a replay unless it is queued, and counts that as result. Each has a
// subject of its own, so NATS can tell.
func (j *jobs) add(ctx context.Context, id, result string) error {
	ctx, cancel := context.WithTimeout(ctx, natsTimeout)
	defer cancel()
	body, _ := json.Marshal(job{jobFormat, broker.Token(id)}) // an id need not be UTF-8
	subject := j.broker.Subject("verification", j.Name, broker.Token(id))
	_, err := j.broker.JetStream().Publish(ctx, subject, body, jetstream.WithExpectLastSequencePerSubject(0))
	if broker.Conflict(err) {
		return nil
	} else if err != nil {
		result = "missed"
	}
	j.series.queued.WithLabelValues(j.Name, result).Inc()
	return broker.Unavailable(err)
}

// measure keeps the depth up to date until ctx ends.
func (j *jobs) measure(ctx context.Context) {
	for ok := true; ok; ok = pause.For(ctx, measureEvery) {
		asking, cancel := context.WithTimeout(ctx, natsTimeout)
		if s, err := j.broker.JetStream().Stream(asking, j.broker.Name(j.streamName())); err == nil {
			j.series.depth.WithLabelValues(j.Name).Set(float64(s.CachedInfo().State.Msgs))
		}
		cancel()
	}
}
