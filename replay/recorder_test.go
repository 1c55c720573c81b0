package replay_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/internal/recorder"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

// A disk is a store for one recording, whose calls pass through trouble first.
type disk struct {
	replay.Store
	trouble func(call string, size int) error

	mu   sync.Mutex
	file []byte
}

func (d *disk) Create(context.Context, string) (io.WriteCloser, error) {
	return d, d.trouble("create", 0)
}
func (d *disk) Close() error { return d.trouble("close", 0) }

func (d *disk) Write(b []byte) (int, error) {
	if err := d.trouble("write", len(d.bytes())); err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.file = append(d.file, b...)
	return len(b), nil
}

func (d *disk) bytes() []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.file
}

func (d *disk) ticks() uint64 {
	synctest.Wait()
	r, _ := replay.Parse(d.bytes())
	return r.Ticks()
}

func healthy(string, int) error { return nil }

func quiet(recorder.Stats, error) {}

func TestTheRecorderWritesOnTimeWhenFullWhenAskedAndAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{trouble: healthy}
		rec := recorder.Record(d, header("m"), recorder.Options{})
		var next uint64
		play := func(n int) {
			for range n {
				rec.Tick(inputsOf(next))
				next++
				synctest.Wait()
			}
		}
		if play(50); d.ticks() != 0 {
			t.Error("it wrote at once")
		}
		if time.Sleep(3 * time.Second); d.ticks() != 50 {
			t.Errorf("after 3 s: %d ticks", d.ticks())
		}
		play(1)
		if rec.Flush(); d.ticks() != 51 {
			t.Errorf("after Flush: %d ticks", d.ticks())
		}
		if play(5000); d.ticks() < 3000 {
			t.Errorf("with a full buffer: %d ticks", d.ticks())
		}
		rec.End(replay.End{Abort: "enough"})
		rec.Tick(inputsOf(next))
		stats, r := must(rec.Wait(t.Context())), must(replay.Parse(d.bytes()))
		if stats.Ticks != 5051 || r.End.Ticks != 5051 {
			t.Errorf("%+v, and the file ends %+v", stats, r.End)
		}
	})
}

func TestARecordedMatchVerifiesAndKeepsItsModule(t *testing.T) {
	store, module := must(replay.OpenFolder(t.TempDir(), replay.FolderConfig{})), []byte("a module")
	source := take{header: lateJoiner}.replay(t)
	h := source.Header
	h.Module = sha256.Sum256(module)
	rec := recorder.Record(store, h, recorder.Options{Module: module, MaxBuffer: 1 << 16})
	rec.KeyFrame(24, must(source.KeyFrame(24)))
	for tick := uint64(25); tick < 100; tick++ {
		in := inputsOf(tick)
		rec.Tick(in)
		clear(in.Held) // it was copied
	}
	rec.KeyFrame(39, make([]byte, 1<<17))
	rec.KeyFrame(79, must(source.KeyFrame(79)))
	rec.Hash(source.Hashes[0].Tick, source.Hashes[0].Hash)
	rec.Place(source.Places[0])
	rec.End(*source.End)
	stats := must(rec.Wait(t.Context()))
	r := must(replay.Parse(must(replay.Load(t.Context(), store, "m1"))))
	if v := must(replay.Verify(t.Context(), r, duel)); v.Status != replay.Verified || v.KeyFrames != 2 || v.Hashes != 2 || stats.KeyFramesDropped != 1 {
		t.Errorf("%+v, %+v", v, stats)
	}
	if !bytes.Equal(must(replay.LoadModule(t.Context(), store, h.Module)), module) || r.Places[0] != source.Places[0] {
		t.Error("the module or the place is not as recorded")
	}
}

func TestABadStoreNeverStallsAMatchAndIsReportedOnce(t *testing.T) {
	for _, c := range []struct {
		call    string
		hang    time.Duration
		failure error
		want    error
	}{
		{"create", 0, syscall.EACCES, syscall.EACCES},
		{"write", 0, syscall.ENOSPC, syscall.ENOSPC},
		{"close", 0, syscall.EIO, syscall.EIO},
		{"create", time.Hour, nil, recorder.ErrStoreTimeout},
		{"write", time.Hour, nil, recorder.ErrStoreTimeout},
		{"close", time.Hour, nil, recorder.ErrStoreTimeout},
		{"write", 20 * time.Second, nil, recorder.ErrBehind},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := &disk{trouble: func(call string, size int) error {
				if call != c.call || call == "write" && size < 600 {
					return nil
				}
				if c.hang > 0 {
					time.Sleep(c.hang)
				}
				return c.failure
			}}
			heard := make(chan error, 9)
			rec := recorder.Record(d, header("m"), recorder.Options{MaxBuffer: 6000, OnDone: func(_ recorder.Stats, err error) { heard <- err }})
			for tick := range uint64(1500) {
				time.Sleep(time.Second / 30)
				before := time.Now()
				if rec.Tick(inputsOf(tick)); time.Since(before) > 0 {
					t.Fatalf("%+v: tick %d waited", c, tick)
				}
			}
			rec.End(replay.End{})
			time.Sleep(3 * time.Hour)
			if _, err := rec.Wait(t.Context()); !errors.Is(err, c.want) || len(heard) != 1 || <-heard != err {
				t.Errorf("%+v: %v", c, err)
			}
			if r, err := replay.Parse(d.bytes()); c.call == "write" && (!errors.Is(err, replay.ErrCutShort) || r.Ticks() == 0) {
				t.Errorf("%+v: the file: %v", c, err)
			}
		})
	}
}

func TestAMisusedRecorderKeepsWhatCameBefore(t *testing.T) {
	d := &disk{trouble: healthy}
	rec := recorder.Record(d, header("m"), recorder.Options{OnDone: quiet})
	rec.Tick(inputsOf(0))
	rec.Tick(inputsOf(2))
	_, err := rec.Wait(t.Context())
	if r, _ := replay.Parse(d.bytes()); err == nil || !strings.Contains(err.Error(), "tick 1 is due") || r.Ticks() != 1 {
		t.Errorf("%v, with %d ticks", err, r.Ticks())
	}
	rec = recorder.Record(&disk{trouble: healthy}, header("m"), recorder.Options{OnDone: quiet})
	rec.Hash(0, 1)
	rec.Tick(inputsOf(0))
	rec.End(replay.End{})
	if _, err := rec.Wait(t.Context()); err == nil || !strings.Contains(err.Error(), "call Tick first") {
		t.Errorf("an early hash: %v", err)
	}
	for _, h := range []replay.Header{{}, header(""), header(strings.Repeat("x", 81))} {
		rec := recorder.Record(d, h, recorder.Options{OnDone: quiet})
		rec.Tick(inputsOf(0))
		if _, err := rec.Wait(t.Context()); err == nil {
			t.Errorf("the id %q was accepted", h.Match)
		}
	}
	var none *recorder.Recorder
	none.Tick(inputsOf(0))
	none.Flush()
	must(none.Wait(t.Context()))
}

// announcing prints a line after each write.
type announcing struct {
	replay.Store
	io.WriteCloser
}

func (a announcing) Create(ctx context.Context, name string) (_ io.WriteCloser, err error) {
	a.WriteCloser, err = a.Store.Create(ctx, name)
	return a, err
}

func (a announcing) Write(b []byte) (int, error) {
	defer fmt.Println("written")
	return a.WriteCloser.Write(b)
}

func TestAfterKill9EveryWholeChunkIsReadable(t *testing.T) {
	const variable = "REPLAY_TEST_VICTIM"
	if dir := os.Getenv(variable); dir != "" {
		h := header("victim")
		rec := recorder.Record(announcing{Store: must(replay.OpenFolder(dir, replay.FolderConfig{}))}, h, recorder.Options{})
		m := must(duel.Open(sim.Setup{Seed: h.Seed, Players: h.Players, Data: h.Data}))
		for tick, orders := uint64(0), bufio.NewScanner(os.Stdin); orders.Scan(); rec.Flush() {
			for range 30 {
				must(m.Step(inputsOf(tick)))
				rec.Tick(inputsOf(tick))
				rec.Hash(tick, must(m.Hash()))
				tick++
			}
		}
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	orders, writes := must(child.StdinPipe()), bufio.NewScanner(must(child.StdoutPipe()))
	check(t, child.Start())
	for range 4 { // the header, and three chunks of inputs
		writes.Scan()
		fmt.Fprintln(orders)
	}
	check(t, child.Process.Kill())
	_ = child.Wait()
	r, err := replay.ReadFile(filepath.Join(dir, "victim.replay.part"))
	if !errors.Is(err, replay.ErrCutShort) {
		t.Fatal(err)
	}
	if v := must(replay.Verify(t.Context(), r, duel)); v.Status != replay.CutShort || v.Ticks < 61 || v.Hashes < 60 {
		t.Errorf("%+v", v)
	}
}
