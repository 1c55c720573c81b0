package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/replay/s3"
	"github.com/evenstep/evenstep/sim"
)

func newVerifyCommand() *cobra.Command {
	var (
		worker   replay.Worker
		sims     simulations
		modules  []string
		endpoint string
		once     bool
		queue    verifyQueue
	)
	cmd := &cobra.Command{
		Use:   "verify STORE",
		Short: "Watch a store of replays, and give each a verdict by re-simulating it",
		Long: `Re-simulate each finished replay that has no verdict, store the verdict beside it
and print it as a line of JSON. STORE is a folder or s3://BUCKET/PREFIX; the keys
for S3 come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.
SIGTERM lets the replays in hand finish.

With --nats it takes the replays from the cluster's work queue, so that any number
of workers share one store.
` + natsHelp,
		Example: "  evenstep verify data/replays\n  evenstep verify s3://matches/ranked --endpoint https://s3.example.com --once\n  evenstep verify data/replays --nats nats://nats.example.com:4222",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return misuse(cmd, "verify takes one folder or s3://BUCKET/PREFIX")
			}
			if worker.Interval < 0 || worker.Timeout < 0 || worker.Parallel < 0 {
				return errors.New("--interval, --timeout and --parallel cannot be negative")
			}
			if err := queue.check(cmd); err != nil {
				return err
			}
			if worker.Store, err = openReplayStore(args[0], endpoint); err != nil {
				return err
			}
			var given []sim.Program
			for _, path := range modules {
				m, err := sims.loadFile(path)
				if err != nil {
					return err
				}
				given = append(given, m)
			}
			worker.Simulation = func(_ context.Context, h *replay.Header, kept []byte) (sim.Program, error) {
				program, _, err := sims.choose(h, kept, given...)
				return program, err
			}
			// The store has the verdict, whatever becomes of the output.
			worker.OnVerdict = func(v replay.Verdict) { _ = json.NewEncoder(cmd.OutOrStdout()).Encode(v) }
			worker.OnError = func(id string, err error) {
				if id != "" {
					fmt.Fprintf(cmd.ErrOrStderr(), "evenstep: %q has no verdict yet: %v\n", id, err)
				} else if !once {
					fmt.Fprintf(cmd.ErrOrStderr(), "evenstep: the store was not listed: %v\n", err)
				}
			}
			if queue.nats.url != "" {
				return queue.work(cmd.Context(), worker)
			} else if once {
				return worker.Once(cmd.Context())
			}
			return worker.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&once, "once", false, "verify what is there and exit; the status is 0 if each has a verdict, whatever it says")
	flags.StringArrayVar(&modules, "sim", nil, "a `module` for replays that have none of their build beside them; may be repeated")
	flags.StringVar(&endpoint, "endpoint", "", "the `URL` of the S3 service (default $AWS_ENDPOINT_URL)")
	flags.DurationVar(&worker.Interval, "interval", 0, "the pause between looks at the store (default 5s; with --nats 1m, by one of the workers)")
	flags.DurationVar(&worker.Timeout, "timeout", 0, "the longest that one replay may take (default 10m)")
	flags.IntVar(&worker.Parallel, "parallel", 0, "how many replays to verify at once (default: one for each CPU)")
	sims.addLimits(cmd)
	queue.add(cmd)
	return cmd
}

func openReplayStore(place, endpoint string) (replay.Store, error) {
	if rest, ok := strings.CutPrefix(place, "s3://"); ok {
		if endpoint = cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL")); endpoint == "" {
			return nil, errors.New("an S3 store needs its address, as in --endpoint https://s3.example.com")
		}
		bucket, prefix, _ := strings.Cut(rest, "/")
		return s3.Open(s3.Config{
			Endpoint: endpoint, Bucket: bucket, Prefix: prefix, Region: os.Getenv("AWS_REGION"),
			AccessKey: os.Getenv("AWS_ACCESS_KEY_ID"), SecretKey: os.Getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: os.Getenv("AWS_SESSION_TOKEN"),
		})
	}
	if info, err := os.Stat(place); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; for one file, use `evenstep replay verify`", place)
	}
	return replay.OpenFolder(place, replay.FolderConfig{})
}
