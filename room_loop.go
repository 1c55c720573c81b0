package evenstep

import (
	"context"
	"time"

	"github.com/evenstep/evenstep/internal/mailbox"
	"github.com/evenstep/evenstep/wire"
)

// unjoinedTime is how long a room that is not permanent waits for its first
// member.
const unjoinedTime = time.Minute

func (r *Room) post(fn func()) { r.loop.Post(mailbox.Func(fn)) }

// await runs fn on the loop and waits for it. If ctx ends first, fn may still run.
func await[T any](ctx context.Context, r *Room, fn func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	r.post(func() {
		var err error
		value, err = fn()
		done <- err
	})
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// game runs game code on the loop. It reports false if the code did not run to
// its end, which closes the room.
func (r *Room) game(fn func()) (ok bool) {
	if r.hooks == nil || r.lease != nil && !r.awaitLease() {
		return false
	}
	defer r.catch()
	fn()
	return true
}

func (r *Room) catch() {
	if v := recover(); v != nil {
		r.fail(r.srv.recovered("room", v, "kind", r.kind.name, "room", r.id))
	}
}

func (r *Room) fail(err error) {
	r.hooks, r.failure = nil, err
	r.close(wire.ErrInternal)
}

// open is the loop's first task.
func (r *Room) open() {
	if r.lease != nil && !r.awaitLease() {
		return
	}
	defer r.catch()
	hooks, err := r.kind.newState(r)
	if err != nil {
		r.fail(err)
		return
	}
	if r.hooks, r.saved = hooks, nil; r.stashed {
		r.forgetStash()
	}
	if r.kind.period > 0 {
		r.startTimer(r.kind.period, r.kind.period, r.tick).skipped = r.kind.skippedTicks
	}
	if !r.permanent {
		r.After(unjoinedTime, r.closeIfEmpty)
	}
}

func (r *Room) afterBatch() {
	if r.kind.period == 0 {
		r.Flush()
	}
}

func (r *Room) tick() {
	start := r.srv.now()
	if len(r.kind.packets) > 0 {
		r.runPackets()
	}
	r.hooks.tick(r.kind.period)
	r.Flush()
	r.kind.tickTime.Observe((r.srv.now() - start).Seconds())
	r.nextBudget()
}

func (r *Room) closeIfEmpty() {
	if !r.permanent && r.srv.rooms.unlistIfEmpty(r) {
		r.post(func() { r.shut(wire.ErrRoomClosed) })
	}
}

// close may be called from anywhere, any number of times.
func (r *Room) close(reason *wire.Error) {
	if r.srv.rooms.unlist(r) {
		r.post(func() { r.shut(reason) })
	}
}

func (r *Room) shut(reason *wire.Error) {
	if reason == wire.ErrShutdown && r.lease != nil && r.kind.saves {
		r.save()
	}
	r.shutting = true
	for t := range r.timers {
		t.Stop()
	}
	for len(r.members) > 0 {
		r.members[len(r.members)-1].leave(reason)
	}
	r.Flush()
	r.nextBudget() // refuses the inputs that were held
	close(r.emptied)

	deadline := time.AfterFunc(r.srv.config.SaveTimeout, r.cancel)
	context.AfterFunc(r.ctx, func() { deadline.Stop() })
	r.finishIfIdle()
}

// finishIfIdle runs the Close hook once a closing room has no work left.
func (r *Room) finishIfIdle() {
	if !r.shutting || r.finished || r.working > 0 {
		return
	}
	r.finished = true
	r.game(func() {}) // a room whose lease is lost must not save
	hooks := r.hooks
	r.hooks = nil
	// Off the loop, which must stay free to refuse the messages still on their way.
	go func() {
		defer r.srv.rooms.remove(r)
		defer r.cancel()
		// Not the room's context, which work that hung has used up.
		ctx, cancel := context.WithTimeout(r.srv.alive, r.srv.config.SaveTimeout)
		defer cancel()
		if r.srv.node != nil {
			defer r.depart()
		}
		if hooks == nil {
			return
		}
		if err := r.srv.guard("room", func() error { return hooks.close(ctx) }); err != nil {
			r.srv.metrics.SaveFailures.Inc()
			r.srv.log.Error("closing a room failed", "kind", r.kind.name, "room", r.id, "error", err)
		}
	}()
}

// Go runs slow work, such as a database call, off the loop, then done on the
// loop with its error. done may be nil. work must not touch the room's state.
//
// A closing room waits for its work, and cancels the context after
// Config.SaveTimeout. A panic in work reaches done as wire.ErrInternal. Do not
// call Go from the Close hook, which can do the work itself.
func (r *Room) Go(work func(context.Context) error, done func(error)) {
	r.working++
	go func() {
		err := r.srv.guard("room", func() error { return work(r.ctx) })
		r.post(func() {
			if done != nil {
				r.game(func() { done(err) })
			} else if err != nil {
				r.srv.log.Error("a room's work failed", "kind", r.kind.name, "room", r.id, "error", err)
			}
			r.working--
			r.finishIfIdle()
		})
	}()
}
