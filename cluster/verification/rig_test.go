package verification_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

var (
	game = sumgame.Game
	// quick never sweeps again, so only the queue can bring a worker a replay.
	quick = verification.Config{Silence: 2 * time.Second, SweepEvery: time.Hour}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if url := os.Getenv("STUCK_WORKER_NATS"); url != "" {
		beStuck(url, os.Getenv("STUCK_WORKER_STORE"))
	}
	m.Run()
}

// beStuck is a worker that stops in the middle of its first replay.
func beStuck(url, dir string) {
	stuck := game
	stuck.Step = func(s *sumgame.State, t *sim.Tick[sumgame.Input]) {
		if t.Number == 5 {
			fmt.Println("simulating")
			select {}
		}
		game.Step(s, t)
	}
	go must(verification.Connect(context.Background(), cluster.NATS{URL: url}, replay.Worker{
		Store: must(replay.OpenFolder(dir, replay.FolderConfig{})), Parallel: 1,
		Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return stuck, nil },
	}, quick)).Run(context.Background())
	_, _ = io.Copy(io.Discard, os.Stdin) // it never outlives the test
	os.Exit(1)
}

type rig struct {
	testing.TB
	url, dir string
	store    replay.Store
	config   verification.Config
	workers  []*verification.Worker

	mu       sync.Mutex
	verdicts map[string][]replay.Verdict
}

func newRig(t testing.TB, url string, config verification.Config) *rig {
	dir := t.TempDir()
	return &rig{TB: t, url: url, dir: dir, store: must(replay.OpenFolder(dir, replay.FolderConfig{})), config: config, verdicts: map[string][]replay.Verdict{}}
}

// node returns once the node has opened the queue.
func (r *rig) node(url string, host func(*evenstep.Server, replay.Store)) (n *clustertest.Node, store replay.Store) {
	n = clustertest.Start(r, clustertest.Options{
		Cluster: cluster.Config{NATS: cluster.NATS{URL: url}, LeaseTTL: time.Minute},
		Game: func(srv *evenstep.Server, n *cluster.Node) {
			if store = verification.Define(n, r.store, r.config).Store(); host != nil {
				host(srv, store)
			}
		},
	})
	clustertest.Await(r, "the queue is open", func() bool { _, ok := metric(n.Server.Admin(), depth); return ok })
	return n, store
}

// stuckWorker starts a process, and once that is in mid-job returns what kills it.
func (r *rig) stuckWorker() (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "STUCK_WORKER_NATS="+r.url, "STUCK_WORKER_STORE="+r.dir)
	must(cmd.StdinPipe())
	out := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	r.Cleanup(kill)
	defer time.AfterFunc(clustertest.Patience, kill).Stop()
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "simulating\n" {
		r.Fatalf("the worker said %q, %v", line, err)
	}
	return kill
}

func (r *rig) work(judge replay.Worker) {
	if judge.Simulation == nil {
		judge.Simulation = func(context.Context, *replay.Header, []byte) (sim.Program, error) { return game, nil }
	}
	judge.Store, judge.Parallel = r.store, 1
	judge.OnVerdict = func(v replay.Verdict) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.verdicts[v.ID] = append(r.verdicts[v.ID], v)
	}
	w := must(verification.Connect(r.Context(), cluster.NATS{URL: r.url}, judge, r.config))
	var running sync.WaitGroup
	running.Go(func() { w.Run(r.Context()) })
	r.Cleanup(func() { running.Wait(); w.Close() })
	r.workers = append(r.workers, w)
}

// verdict waits for a replay's verdict, which must be the only one.
func (r *rig) verdict(id string, want replay.Status) replay.Verdict {
	r.Helper()
	var all []replay.Verdict
	clustertest.Await(r, id+" has a verdict", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		all = r.verdicts[id]
		return all != nil
	})
	stored, err := replay.LoadVerdict(r.Context(), r.store, id)
	if len(all) != 1 || all[0].Status != want || err != nil || stored.Status != want {
		r.Errorf("%s has the verdicts %+v, and in the store %+v, %v; want one that is %s", id, all, stored, err, want)
	}
	return stored
}

func (r *rig) outcomes(outcome string) (sum float64) {
	for _, w := range r.workers {
		n, _ := metric(w.Metrics(), `results_total{queue="replays",result="`+outcome+`"}`)
		sum += n
	}
	return sum
}

func (r *rig) awaitOutcomes(outcome string, n float64) {
	r.Helper()
	clustertest.Await(r, fmt.Sprint(n, " jobs are ", outcome), func() bool { return r.outcomes(outcome) >= n })
}

const depth = `depth{queue="replays"}`

func metric(h http.Handler, name string) (float64, bool) {
	return scrape.Of(h).Find("verification_" + name)
}

func (r *rig) awaitMetric(h http.Handler, name string, want float64) {
	r.Helper()
	clustertest.Await(r, fmt.Sprint(name, " is ", want), func() bool { got, ok := metric(h, name); return ok && got == want })
}

// record stores a short replay of a version of the game.
func (r *rig) record(store replay.Store, id, version string) {
	r.Helper()
	g := game
	g.Version = version
	rec := recorder.Record(store, replay.Header{Description: must(g.Describe()), Match: id, TickRate: 30}, recorder.Options{})
	for tick := range uint64(10) {
		rec.Tick(&sim.Inputs{Number: tick})
	}
	rec.End(replay.End{Ticks: 10, Abort: "abandoned"})
	if _, err := rec.Wait(r.Context()); err != nil {
		r.Fatal(err)
	}
}
