package replay_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	const id = "-late/ü 1"
	ctx, module := t.Context(), []byte("\x00asm")
	h := header("m1")
	h.Module, h.FirstTick = sha256.Sum256(module), 20
	dir := golden.Folder(t, "store-1.json", func(dir string) {
		store := must(replay.OpenFolder(dir, replay.FolderConfig{}))
		first := h
		first.Match, first.FirstTick = "empty", 0
		rec := recorder.Record(store, first, recorder.Options{Module: module})
		rec.End(replay.End{Abort: "nobody came"})
		must(rec.Wait(ctx))
		check(t, replay.Save(ctx, store, id, take{header: func(to *replay.Header) { *to = h }, tamper: hurtAt(65)}.bytes(t)))
		worker := replay.Worker{Store: store, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return duel, nil }}
		must(worker.Judge(ctx, id))
	})

	store := must(replay.OpenFolder(dir, replay.FolderConfig{}))
	if ids := slices.Sorted(slices.Values(must(replay.List(ctx, store)))); !slices.Equal(ids, []string{id, "empty"}) {
		t.Errorf("it lists %q", ids)
	}
	if end := must(replay.Parse(must(replay.Load(ctx, store, "empty")))).End; end.Abort != "nobody came" {
		t.Errorf("the end is %+v", end)
	}
	r := must(replay.Parse(must(replay.Load(ctx, store, id))))
	if !reflect.DeepEqual(r.Header, h) || !slices.Equal(r.Places, []replay.Place{{Tick: 50, Player: 2, UserID: "cy\n\"<b>"}}) || r.End.Established != "vote" {
		t.Errorf("the replay has %+v, %+v and %+v", r.Header, r.Places, r.End)
	}
	if got := must(replay.LoadModule(ctx, store, r.Header.Module)); !bytes.Equal(got, module) {
		t.Errorf("the module is %q", got)
	}
	got, want := must(replay.LoadVerdict(ctx, store, id)), must(replay.Verify(ctx, r, duel))
	if !strings.Contains(got.Reason, "Fighters[2].HP: 40 vs 55") || want.Divergence == nil {
		t.Errorf("the reason is %q", got.Reason)
	}
	if want.ID, want.Reason = id, got.Reason; !reflect.DeepEqual(got, want) {
		t.Errorf("the verdict is %+v, want %+v", got, want)
	}
}

func TestAVerdictOfANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	const newer = `{"status":"verified","ticks":"many","format":2}`
	dir := t.TempDir()
	store, path := must(replay.OpenFolder(dir, replay.FolderConfig{})), filepath.Join(dir, "m1.verdict.json")
	check(t, errors.Join(replay.Save(t.Context(), store, "m1", firstFormat(t)), os.WriteFile(path, []byte(newer), 0o600)))
	if _, err := replay.LoadVerdict(t.Context(), store, "m1"); err == nil || !strings.Contains(err.Error(), "of format 2") {
		t.Errorf("got %v", err)
	}
	worker := replay.Worker{Store: store, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return duel, nil }}
	if check(t, worker.Once(t.Context())); string(must(os.ReadFile(path))) != newer {
		t.Error("a worker replaced it")
	}
}

func TestAChunkOfALaterReleaseIsSkippedOnlyIfItsKindIsLowerCase(t *testing.T) {
	parts := split(firstFormat(t))
	with := func(kind byte) []byte {
		return resealed(slices.Insert(slices.Clone(parts), 2, append([]byte{kind}, "_____a note____"...)))
	}
	if v := must(replay.Verify(t.Context(), must(replay.Parse(with('n'))), duel)); v.Status != replay.Verified || v.Ticks != 100 {
		t.Errorf("got %+v", v)
	}
	if _, err := replay.Parse(with('N')); !errors.Is(err, replay.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
