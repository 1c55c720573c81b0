package evenstep_test

import (
	"context"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/wire"
)

// sleep is slow work that heeds its context.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestShutdownFinishesSlowSavesWithinItsDeadline(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		var saved atomic.Int32
		save := func(ctx context.Context) error {
			err := sleep(ctx, 15*time.Second)
			if err == nil {
				saved.Add(1)
			}
			return err
		}
		evenstep.DefineData(r.srv, nil, func(ctx context.Context, _ *evenstep.Session, _ *int) error { return save(ctx) })
		r.defineChat(evenstep.RoomConfig[chat]{Capacity: 1, Close: func(_ *chat, ctx context.Context) error { return save(ctx) }})
		r.onDo(func(ctx context.Context, _ *evenstep.Session, _ string) (string, error) {
			return "", sleep(ctx, time.Hour)
		})
		var players []*player
		for i := range 10 {
			players = append(players, r.login(strconv.Itoa(i)))
			players[i].join("chat")
		}
		players[0].goOffline()
		players[1].link.Abandon()
		players[2].doLater("stuck")
		r.peer() // has said nothing yet
		settle()

		start := time.Now()
		r.stop()
		must(t, r.served())
		wantBetween(t, "time to drain", time.Since(start), 15*time.Second, 25*time.Second)
		wantEqual(t, "saves", saved.Load(), 20)
		r.wantNothingLeft()
	})
}

func TestShutdownAnswersWhatHasArrivedAndThenGivesItsReason(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{TickRate: 1})
		r.onDo(func(ctx context.Context, _ *evenstep.Session, _ string) (string, error) {
			return "", sleep(ctx, time.Second)
		})
		ann := r.login("ann")
		seat := ann.join("chat")
		call := ann.doLater("slow")
		say(t, seat, "last words")
		pass(rtt)
		wantEqual(t, "readiness", r.admin("/readyz").Code, http.StatusOK)

		drained := later(func() error { return r.srv.Shutdown(context.Background()) })
		wantEqual(t, "readiness", r.admin("/readyz").Code, http.StatusServiceUnavailable)
		wantEqual(t, "health", r.admin("/healthz").Code, http.StatusOK)
		must(t, <-call)
		must(t, <-drained)
		must(t, r.served())
		ann.inbox.want("last words", "left shutdown")
		ann.states.want("resuming shutdown")
		r.events.want("join ann", "leave ann shutdown", "close")
	})
}

func TestShutdownGivesUpOnASaveThatOverrunsTheDeadline(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{ShutdownTimeout: 4 * time.Second})
		r.defineChat(evenstep.RoomConfig[chat]{Close: func(_ *chat, ctx context.Context) error { return sleep(ctx, time.Hour) }})
		r.login("ann").join("chat")
		start := time.Now()
		r.stop()
		wantError(t, r.served(), context.DeadlineExceeded)
		wantEqual(t, "time to give up", time.Since(start), 4*time.Second)
		settle()
		r.wantMetric("save_failures_total", 1)
	})
}

func TestSecondShutdownKeepsItsOwnDeadline(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		evenstep.DefineData(r.srv, nil, func(ctx context.Context, _ *evenstep.Session, _ *int) error { return sleep(ctx, 10*time.Second) })
		r.login("ann")
		r.stop()
		settle()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, r.srv.Shutdown(ctx), context.DeadlineExceeded)
		must(t, r.served())
		must(t, r.srv.Shutdown(ctx))
	})
}

func TestClientFindsARestartedServer(t *testing.T) {
	simulate(t, func(t *testing.T) {
		auth := evenstep.Guests(secret)
		first := newRig(t, evenstep.Config{Auth: auth})
		first.defineChat(evenstep.RoomConfig[chat]{})
		guest := first.player(client.Config{}).connect()
		user, oldSeat := guest.UserID(), guest.join("chat")
		guest.goOffline()
		first.stop()
		must(t, first.served())
		call := guest.doLater("during the restart")

		second := newRig(t, evenstep.Config{Auth: auth})
		second.net = first.net
		second.defineChat(evenstep.RoomConfig[chat]{})
		second.link()
		guest.goOnline()
		wantError(t, <-call, wire.ErrOutcomeUnknown)
		guest.inbox.want("resync", "left expired")
		wantEqual(t, "user", guest.UserID(), user)

		// The new server gives out the same number again.
		wantEqual(t, "seat", guest.join("chat").Number(), oldSeat.Number())
		wantDoError(t, oldSeat, "", wire.ErrNoSeat)
	})
}
