package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/replay"
)

// verifyQueue is `evenstep verify --nats`.
type verifyQueue struct {
	nats    natsFlags
	config  verification.Config
	metrics string
}

func (q *verifyQueue) add(cmd *cobra.Command) {
	q.nats.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&q.config.Name, "queue", "", "the `name` of the work queue (default replays)")
	flags.DurationVar(&q.config.Silence, "silence", 0, "how long a worker may be unheard before its replays go to another (default 30s)")
	flags.IntVar(&q.config.Tries, "tries", 0, "how often a replay may outlive a worker or --timeout before it has failed (default 5)")
	flags.IntVar(&q.config.Passes, "passes", 0, "how often workers may pass on a replay that they cannot run before it has failed (default 500)")
	flags.StringVar(&q.metrics, "metrics", "", "an `address` on which to serve the queue's metrics")
}

func (q *verifyQueue) check(cmd *cobra.Command) error {
	if q.nats.url != "" {
		if once, _ := cmd.Flags().GetBool("once"); once {
			return errors.New("--once looks at the store alone; leave out either it or --nats")
		}
		return nil
	}
	for _, name := range []string{"nats-prefix", "nats-credentials", "nats-ca", "queue", "silence", "tries", "passes", "metrics"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s needs --nats", name)
		}
	}
	return nil
}

func (q *verifyQueue) work(ctx context.Context, judge replay.Worker) error {
	nats, err := q.nats.config()
	if err != nil {
		return err
	}
	q.config.SweepEvery = judge.Interval
	worker, err := verification.Connect(ctx, nats, judge, q.config)
	if err != nil {
		return err
	}
	defer worker.Close()
	if q.metrics != "" {
		ln, err := listenForFlag("--metrics", q.metrics)
		if err != nil {
			return err
		}
		web := &http.Server{Handler: worker.Metrics(), ReadHeaderTimeout: 10 * time.Second}
		defer web.Close()
		go func() { _ = web.Serve(ln) }() // until Close
	}
	worker.Run(ctx)
	return nil
}
