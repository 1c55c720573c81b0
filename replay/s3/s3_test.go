package s3_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/replay/s3"
	"github.com/evenstep/evenstep/sim"
)

var (
	game   = sim.Game[int64, int8]{Name: "sum", Step: func(s *int64, t *sim.Tick[int8]) { *s += int64(t.Players[0].Held) }}
	module = []byte("a module")
	silent = slog.New(slog.DiscardHandler)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(ctx context.Context, store replay.Store, id string) error {
	h := replay.Header{Description: must(game.Describe()), Module: sha256.Sum256(module), Match: id, Players: 1}
	rec := recorder.Record(store, h, recorder.Options{Module: module, OnDone: func(recorder.Stats, error) {}})
	rec.Tick(&sim.Inputs{Held: []byte{1}, Presence: []sim.Presence{0}})
	rec.End(replay.End{})
	_, err := rec.Wait(ctx)
	return err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestReplaysReachSeaweedFSAfterAnOutageAndARestart(t *testing.T) {
	ctx := t.Context()
	config := s3.Config{Endpoint: startSeaweed(t), Bucket: bucket, Prefix: "/eu/", AccessKey: accessKey, SecretKey: secretKey, Spool: t.TempDir(), Logger: silent}
	cutOff := config
	cutOff.Transport = roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") })
	store := must(s3.Open(cutOff))
	check(t, record(ctx, store, "during/the outage"))
	file := must(replay.Load(ctx, store, "during/the outage"))
	if err := store.Close(ctx); err == nil || !strings.Contains(err.Error(), "left in the spool: 2") {
		t.Fatal(err)
	}
	check(t, os.WriteFile(filepath.Join(config.Spool, "crashed.replay.part"), file[:len(file)-5], 0o600))
	running := must(store.Create(ctx, "running.replay")) // as by an older process that is draining
	defer running.Close()
	must(running.Write(file[:20]))

	store = must(s3.Open(config))
	check(t, record(ctx, store, "after"))
	check(t, store.Close(ctx))
	if left := must(filepath.Glob(filepath.Join(config.Spool, "*.*"))); len(left) != 1 || store.Stats().WaitingBytes != 0 {
		t.Errorf("the spool holds %q, %+v", left, store.Stats())
	}

	config.Spool = ""
	remote := must(s3.Open(config))
	if _, err := replay.LoadVerdict(ctx, remote, "after"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing verdict: %v", err)
	}
	var heard []string
	w := replay.Worker{
		Store: remote, OnVerdict: func(v replay.Verdict) { heard = append(heard, v.ID+": "+string(v.Status)) },
		Simulation: func(_ context.Context, _ *replay.Header, kept []byte) (sim.Program, error) {
			if !slices.Equal(kept, module) {
				return nil, errors.New("the module is not in the bucket")
			}
			return game, nil
		},
	}
	check(t, errors.Join(w.Once(ctx), w.Once(ctx)))
	slices.Sort(heard)
	if want := []string{"after: verified", "crashed: cut_short", "during/the outage: verified"}; !slices.Equal(heard, want) || must(replay.LoadVerdict(ctx, remote, "after")).Ticks != 1 {
		t.Errorf("%q", heard)
	}

	check(t, errors.Join(remote.Delete(ctx, "after.verdict.json"), remote.Delete(ctx, "after.verdict.json")))
	if _, err := replay.LoadVerdict(ctx, remote, "after"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted verdict: %v", err)
	}

	wrongKey, wrongBucket := config, config
	wrongKey.SecretKey, wrongBucket.Bucket = "wrong", "absent"
	for _, o := range []s3.Config{wrongKey, wrongBucket} {
		if names, err := must(s3.Open(o)).List(ctx); err == nil {
			t.Errorf("%+v listed %q", o, names)
		}
	}
}

func TestUploadsBackOffAndTheSpoolIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var stored []string
		healed := time.Now().Add(time.Hour)
		store := must(s3.Open(s3.Config{
			Endpoint: "http://store.invalid", Bucket: bucket, Region: "here", Spool: t.TempDir(), MaxSpool: 200, Timeout: 5 * time.Second, Logger: silent,
			Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
				if time.Now().Before(healed) {
					<-r.Context().Done()
					return nil, r.Context().Err()
				}
				status := http.StatusOK
				if strings.HasSuffix(r.URL.Path, "/banned.replay") {
					status = http.StatusForbidden
				} else {
					mu.Lock()
					defer mu.Unlock()
					stored = append(stored, filepath.Ext(r.URL.Path))
				}
				return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("")), Request: r}, nil
			}),
		}))
		check(t, errors.Join(record(t.Context(), store, "banned"), record(t.Context(), store, "fine")))
		time.Sleep(59 * time.Minute)
		if err := record(t.Context(), store, "too much"); !errors.Is(err, s3.ErrSpoolFull) {
			t.Errorf("with a full spool: %v", err)
		}
		if s := store.Stats(); s.Failures < 50 || s.Failures > 110 || s.Refused != 1 || s.Uploaded != 0 {
			t.Errorf("after an hour: %+v", s)
		}
		time.Sleep(3 * time.Minute)
		if err := store.Close(t.Context()); err == nil || !slices.Equal(stored, []string{".wasm", ".replay"}) {
			t.Errorf("stored %q: %v", stored, err)
		}
	})
}

func TestOpenRefusesBadOptions(t *testing.T) {
	for _, o := range []s3.Config{{Bucket: "b"}, {Endpoint: "host:9000", Bucket: "b"}, {Endpoint: "https://host/b", Bucket: "b"}, {Endpoint: "https://host"}} {
		if _, err := s3.Open(o); err == nil {
			t.Errorf("accepted %+v", o)
		}
	}
}
