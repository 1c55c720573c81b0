package verification

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/replay"
)

// storeTimeout bounds the small reads and writes around a verification.
const storeTimeout = 30 * time.Second

// A turn is one delivery of a job. NATS counts the deliveries and the workers
// count the passes, so the rest are tries, even those that nobody lived to tell of.
type turn struct {
	*Worker
	msg           jetstream.Msg
	id, note      string
	tries, passes int // before this one
}

func (w *Worker) work(ctx context.Context, msg jetstream.Msg) {
	held, release := context.WithCancel(context.Background())
	beating := make(chan struct{})
	go func() {
		defer close(beating)
		for pause.For(held, w.jobs.Silence/4) {
			_ = msg.InProgress() // if these keep failing, the job goes to another
		}
	}()
	t := turn{Worker: w, msg: msg}
	outcome, again := t.take(ctx)
	release()
	<-beating

	// If NATS misses either, the job comes back after Silence.
	if again {
		_ = msg.NakWithDelay(min(100*time.Millisecond<<min(t.passes, 10), time.Minute))
	} else {
		acking, cancel := context.WithTimeout(context.Background(), natsTimeout)
		defer cancel()
		_ = msg.DoubleAck(acking)
	}
	w.jobs.series.outcomes.WithLabelValues(w.jobs.Name, outcome).Inc()
}

// take returns the outcome's label, and whether the job is to come again.
func (t *turn) take(ctx context.Context) (outcome string, again bool) {
	defer func() {
		if v := recover(); v != nil { // in a node it would end every match
			t.jobs.log.Sample(slog.LevelError, "game code panicked", "in", "verification", "id", t.id, "panic", fmt.Sprint(v), "stack", string(debug.Stack()))
			outcome, again = "panicked", true
		}
	}()
	err := t.count(ctx)
	if err != nil {
		t.passes = 6 // for the pause
	} else if err = t.read(); err != nil {
		t.notePass(ctx) // so that a newer worker still has all its tries
	}
	if err != nil {
		t.jobs.log.Sample(slog.LevelWarn, "a job of the queue of replays was put back unread", "queue", t.jobs.Name, "error", err)
		return "unread", true
	}
	looking, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	switch _, err := replay.LoadVerdict(looking, t.judge.Store, t.id); {
	case err == nil:
		return "duplicate", false
	case !errors.Is(err, fs.ErrNotExist):
		return t.pass(ctx, err)
	case t.tries >= t.jobs.Tries:
		return t.giveUp(ctx, fmt.Errorf("given up after %d tries, in which a worker died, panicked or ran out of time", t.tries))
	}
	v, err := t.judge.Judge(ctx, t.id)
	switch {
	case err == nil:
		t.announce(v)
		return string(v.Status), false
	case errors.Is(err, context.DeadlineExceeded):
		t.report(t.id, err)
		return "timed_out", true
	}
	return t.pass(ctx, err)
}

func (t *turn) read() error {
	var j job
	err := json.Unmarshal(t.msg.Data(), &j)
	if j.Format != jobFormat {
		return fmt.Errorf("its format is %d, not %d; upgrade this worker", j.Format, jobFormat)
	} else if err == nil {
		t.id, err = broker.FromToken(j.ID)
	}
	return err
}

// count sets the tries and the passes.
func (t *turn) count(ctx context.Context) error {
	meta, err := t.msg.Metadata()
	if err != nil {
		return err
	}
	if t.note = "passes." + strconv.FormatUint(meta.Sequence.Stream, 10); meta.NumDelivered == 1 {
		return nil
	}
	entry, err := t.jobs.broker.Latest(ctx, t.notes, t.note)
	if err == nil {
		t.passes, err = strconv.Atoi(string(entry.Value()))
	} else if errors.Is(err, jetstream.ErrKeyNotFound) {
		err = nil
	}
	t.tries = int(meta.NumDelivered) - 1 - t.passes
	return err
}

// pass puts back a job that failed through no fault of its own.
func (t *turn) pass(ctx context.Context, why error) (outcome string, again bool) {
	if ctx.Err() == nil {
		t.report(t.id, why)
		if t.passes >= t.jobs.Passes {
			return t.giveUp(ctx, fmt.Errorf("given up after it was passed on %d times: %w", t.passes, why))
		}
	}
	t.notePass(ctx)
	return "passed", true
}

func (t *turn) notePass(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), natsTimeout)
	defer cancel()
	_, _ = t.notes.PutString(ctx, t.note, strconv.Itoa(t.passes+1)) // else it counts as a try
}

// giveUp stores a verdict, so that the battle hears of it and no sweep queues the
// replay again. It does so only while the store works and has the replay unjudged.
func (t *turn) giveUp(ctx context.Context, why error) (outcome string, again bool) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	data, err := replay.Load(ctx, t.judge.Store, t.id)
	if errors.Is(err, fs.ErrNotExist) {
		t.jobs.log.Error("a queued replay never reached this worker's store", "id", t.id)
		return "missing", false
	}
	v := replay.Verdict{ID: t.id, Status: replay.Failed, Reason: why.Error()}
	if r, _ := replay.Parse(data); r != nil {
		v.Match, v.Kind = r.Header.Match, r.Header.Kind
	}
	if err == nil {
		if _, err = replay.LoadVerdict(ctx, t.judge.Store, t.id); err == nil {
			return "duplicate", false
		} else if errors.Is(err, fs.ErrNotExist) {
			name, _ := shelf.Name(t.id, shelf.Verdict) // Load accepted the id
			err = t.judge.Store.Put(ctx, name, shelf.VerdictFile(v))
		}
	}
	if err != nil {
		t.report(t.id, err)
		t.notePass(ctx)
		return "passed", true
	}
	t.jobs.log.Error("a replay was given up", "id", t.id, "reason", why)
	t.announce(v)
	return "given_up", false
}
