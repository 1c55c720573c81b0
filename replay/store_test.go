package replay_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func TestIDsStayTextAndInsideTheFolder(t *testing.T) {
	outer := t.TempDir()
	store := must(replay.OpenFolder(filepath.Join(outer, "replays"), replay.FolderConfig{}))
	ids := []string{"../up", `..\up`, "/etc/x", ".", "a b\n\x00", "-rf", "%41", "A", "試合", "x.replay.part", "modules/x", string(make([]byte, 80))}
	for _, id := range ids {
		check(t, replay.Save(t.Context(), store, id, []byte(id)))
	}
	for _, id := range ids {
		if got := must(replay.Load(t.Context(), store, id)); string(got) != id {
			t.Errorf("%q holds %q", id, got)
		}
	}
	if got := must(replay.List(t.Context(), store)); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(ids))) {
		t.Errorf("listed %q", got)
	}
	if store.Put(t.Context(), "../x", nil) == nil || len(must(os.ReadDir(outer))) != 1 {
		t.Error("a file left the folder")
	}
	rec := recorder.Record(store, header("A"), recorder.Options{OnDone: quiet})
	if _, err := rec.Wait(t.Context()); !errors.Is(err, fs.ErrExist) || string(must(replay.Load(t.Context(), store, "A"))) != "A" {
		t.Errorf("recording over a replay: %v", err)
	}
}

func TestRetentionSparesWhatIsUnfinishedOrNeeded(t *testing.T) {
	dir, day := t.TempDir(), 24*time.Hour
	put := func(name string, data []byte, age time.Duration) {
		path := filepath.Join(dir, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, data, 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(-age))))
	}
	module := func(name string) string { return fmt.Sprintf("modules/%x.wasm", sha256.Sum256([]byte(name))) }
	var size int64
	for name, age := range map[string]time.Duration{"old.replay": 11 * day, "third.replay": 3 * day, "second.replay": 2 * day, "new.replay": day, "crashed.replay.part": 12 * day} {
		file := take{header: func(h *replay.Header) { h.Module = sha256.Sum256([]byte(name)) }}.bytes(t)
		size = int64(len(file))
		put(name, file, age)
		put(module(name), []byte(name), 99*day)
	}
	running := must(must(replay.OpenFolder(dir, replay.FolderConfig{})).Create(t.Context(), "running.replay"))
	defer running.Close()
	put("running.replay.part", take{header: func(h *replay.Header) { h.Module = sha256.Sum256([]byte("running")) }}.bytes(t), 99*day)
	put(module("running"), []byte("running"), 99*day)
	put("empty.replay.part", nil, day)
	put(".left.draft", []byte("half"), day)
	put("old.verdict.json", nil, 0)
	put("notes.txt", nil, 99*day)
	put(module("just published"), nil, time.Minute)
	gone := func(want ...string) {
		t.Helper()
		for _, name := range want {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				t.Errorf("%s is still there", name)
			}
		}
	}
	if n := must(must(replay.OpenFolder(dir, replay.FolderConfig{MaxAge: -1, MaxBytes: -1})).Prune()); n != 0 {
		t.Errorf("%d deleted without limits", n)
	}
	if n := must(must(replay.OpenFolder(dir, replay.FolderConfig{MaxAge: 10 * day})).Prune()); n != 2 {
		t.Errorf("%d deleted by age", n)
	}
	gone("old.replay", "old.verdict.json", module("old.replay"), "crashed.replay", "crashed.replay.part", "empty.replay.part", ".left.draft")
	small := must(replay.OpenFolder(dir, replay.FolderConfig{MaxBytes: 3*size - 1, Logger: slog.New(slog.DiscardHandler)}))
	rec := recorder.Record(small, header("newest"), recorder.Options{})
	rec.End(replay.End{})
	must(rec.Wait(t.Context()))
	gone("third.replay", module("third.replay"))
	for _, name := range []string{"newest.replay", "second.replay", "running.replay.part", "notes.txt", module("second.replay"), module("running"), module("just published")} {
		must(os.Stat(filepath.Join(dir, name)))
	}
}

func TestTheWorkerJudgesEachFinishedReplayOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, module := must(replay.OpenFolder(t.TempDir(), replay.FolderConfig{})), []byte("v0")
		honest := take{}.bytes(t)
		older := duel
		older.Version = "0"
		for id, file := range map[string][]byte{
			"honest": honest, "cut": honest[:len(honest)-3], "junk": []byte("junk"), "cheat": take{tamper: hurtAt(5)}.bytes(t),
			"old": take{header: func(h *replay.Header) { h.Description, h.Module = must(older.Describe()), sha256.Sum256(module) }}.bytes(t),
		} {
			check(t, replay.Save(t.Context(), store, id, file))
		}
		defer must(store.Create(t.Context(), "running.replay")).Close()
		var heard []string
		var failures int
		w := replay.Worker{
			Store: store,
			Simulation: func(_ context.Context, _ *replay.Header, kept []byte) (sim.Program, error) {
				if string(kept) == "v0" {
					return older, nil
				}
				return duel, nil
			},
			OnVerdict: func(v replay.Verdict) { heard = append(heard, v.ID+" "+string(v.Status)) },
			OnError:   func(string, error) { failures++ },
		}
		if err := w.Once(t.Context()); err == nil || failures != 1 || len(heard) != 4 {
			t.Fatalf("without the old module: %v, %q", err, heard)
		}
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- w.Run(ctx) }()
		time.Sleep(10 * time.Minute)
		check(t, store.Put(ctx, fmt.Sprintf("modules/%x.wasm", sha256.Sum256(module)), module))
		must(replay.AwaitVerdict(ctx, store, "old"))
		stop()
		check(t, <-done)
		slices.Sort(heard)
		if want := []string{"cheat mismatch", "cut cut_short", "honest verified", "junk damaged", "old verified"}; !slices.Equal(heard, want) || failures > 10 {
			t.Errorf("%q, after %d failures", heard, failures)
		}
		if v := must(replay.LoadVerdict(t.Context(), store, "cheat")); v.Divergence.Fields[0].String() != "Fighters[2].HP: 40 vs 55" || v.Result == nil {
			t.Errorf("%+v", v)
		}
	})
}

func TestAStoppedWorkerFinishesTheReplayInHandOnly(t *testing.T) {
	store := must(replay.OpenFolder(t.TempDir(), replay.FolderConfig{}))
	check(t, errors.Join(replay.Save(t.Context(), store, "a", take{}.bytes(t)), replay.Save(t.Context(), store, "b", take{}.bytes(t))))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	w := replay.Worker{Store: store, Parallel: 1, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) {
		stop()
		return duel, nil
	}}
	check(t, w.Run(ctx))
	if _, err := replay.LoadVerdict(t.Context(), store, "b"); !errors.Is(err, fs.ErrNotExist) || must(replay.LoadVerdict(t.Context(), store, "a")).Status != replay.Verified {
		t.Error(err)
	}
}
