package evenstep_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// newRecordingRig writes a session's hooks and notes to the events.
func newRecordingRig(t *testing.T) (r *rig) {
	r = newRig(t, evenstep.Config{
		OnLogin:  func(context.Context, *evenstep.Session) { r.events.add("login") },
		OnResync: func(context.Context, *evenstep.Session) { r.events.add("resync") },
		OnEnd:    func(_ *evenstep.Session, reason error) { r.events.add("end %s", key(reason)) },
	})
	r.recordNotes()
	return r
}

func (r *rig) defineRecordedData(name string, loadErr error) {
	evenstep.DefineData(r.srv,
		func(context.Context, *evenstep.Session) (*int, error) {
			r.events.add("load %s", name)
			return nil, loadErr
		},
		func(ctx context.Context, _ *evenstep.Session, _ *int) error {
			r.events.add("save %s", name)
			return ctx.Err()
		})
}

func TestLogoutRunsWhatWasSentAndThenTheHooksInOrder(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRecordingRig(t)
		r.defineRecordedData("bag", nil)
		r.defineRecordedData("mail", nil)
		ann := r.login("ann")
		s := r.srv.Session("ann")
		wantEqual(t, "attribute", s.Attr("name"), "ANN")
		say(t, ann, "one", "two")
		ann.Close()
		r.events.want("load bag", "load mail", "login", "one", "two", "end logged_out", "save mail", "save bag")
		wantError(t, s.Context().Err(), context.Canceled)
		wantError(t, s.Send(&testpb.Note{}), wire.ErrNoSession)
		r.wantMetric("save_failures_total", 0)
		r.wantNothingLeft()
	})
}

func TestLogoutIsALeaveWithoutAnAway(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		r.onDo(func(ctx context.Context, _ *evenstep.Session, _ string) (string, error) { return "", sleep(ctx, rtt) })
		ann := r.login("ann")
		ann.join("chat")
		ann.doLater("still running when the connection closes")
		ann.Close()
		r.events.want("join ann", "leave ann logged_out", "close")
	})
}

func TestFailedLoadRefusesTheLoginAndSavesOnlyWhatLoaded(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRecordingRig(t)
		r.defineRecordedData("bag", nil)
		r.defineRecordedData("mail", errNoGold)
		r.defineRecordedData("guild", nil)
		wantError(t, r.player(client.Config{Token: "ann"}).tryConnect(time.Minute), errNoGold)
		r.events.want("load bag", "load mail", "save bag")
		r.wantNothingLeft()
	})
}

func TestEachLoadSeesTheSaveBeforeIt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		var stored, open atomic.Int32
		gold := evenstep.DefineData(r.srv,
			func(context.Context, *evenstep.Session) (*int32, error) {
				if open.Add(1) != 1 {
					t.Error("a load began before the last save had finished")
				}
				return new(stored.Load() + 1), nil
			},
			func(_ context.Context, _ *evenstep.Session, gold *int32) error {
				time.Sleep(time.Second)
				stored.Store(*gold)
				open.Add(-1)
				return nil
			})
		r.onDo(func(_ context.Context, s *evenstep.Session, _ string) (string, error) {
			time.Sleep(time.Second) // past the session's end
			*gold.Of(s) += 100
			return "", nil
		})
		r.login("ann").doLater("earn")
		pass(rtt)
		for range 5 {
			r.peer().write(hello(), loginAs("ann"))
		}
		pass(time.Minute)
		wantEqual(t, "gold", stored.Load(), 106)
		wantEqual(t, "loads without a save", open.Load(), 0)
	})
}

func TestFailedSaveIsLoggedAndTheOthersStillRun(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineRecordedData("bag", nil)
		evenstep.DefineData(r.srv, nil, func(context.Context, *evenstep.Session, *int) error { return errors.New("disk full") })
		evenstep.DefineData(r.srv, nil, func(context.Context, *evenstep.Session, *int) error { panic("oops") })
		r.login("ann").Close()
		r.events.want("load bag", "save bag")
		r.wantMetric("save_failures_total", 1)
		r.wantLog("disk full")
	})
}

func TestLoadHookThatOverflowsTheQueueCausesAResync(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		evenstep.DefineData(r.srv, func(_ context.Context, s *evenstep.Session) (*int, error) {
			for s.Send(&testpb.Note{Padding: make([]byte, 100<<10)}) == nil {
			}
			return nil, nil
		}, nil)
		ann := r.login("ann")
		ann.inbox.want("resync")
		ann.echo("works")
	})
}

func TestSecondLoginKeepsTheSeats(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		phone := r.login("ann")
		seat := phone.join("chat")
		laptop := r.login("ann")
		phone.states.want("closed replaced")
		r.events.want("join ann", "away ann", "back ann fresh=true")
		wantEqual(t, "seats", len(laptop.Seats()), 1)
		wantEqual(t, "seat", laptop.Seats()[0].Number(), seat.Number())
		say(t, laptop.Seats()[0], "same seat")
		laptop.inbox.want("same seat")
	})
}

func TestClientReplacedWhileOfflineDoesNotTakeTheSessionBack(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		phone := r.login("ann")
		phone.goOffline()
		laptop := r.login("ann")
		phone.goOnline()
		wantError(t, phone.Err(), wire.ErrReplaced)
		laptop.echo("mine")
		laptop.states.want()
	})
}

func TestKickIsFinalAndComesAfterWhatWasSent(t *testing.T) {
	for want, reason := range map[string]*wire.Error{"kicked": nil, "test.no_gold": errNoGold} {
		simulate(t, func(t *testing.T) {
			r := newRig(t, evenstep.Config{})
			r.defineChat(evenstep.RoomConfig[chat]{})
			ann := r.login("ann")
			ann.join("chat")
			r.push("ann", "goodbye")
			r.srv.Session("ann").Kick(reason)
			pass(time.Minute)
			ann.inbox.want("goodbye", "left "+want)
			ann.states.want("closed " + want)
			r.events.want("join ann", "leave ann "+want, "close")
			r.wantNothingLeft()
		})
	}
}

func TestHeartbeatsMeasureTheRoundTripAndTheServersTime(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.onDo(func(ctx context.Context, _ *evenstep.Session, _ string) (string, error) {
			return "", sleep(ctx, time.Hour)
		})
		ann := r.login("ann")
		ann.doLater("heartbeats pass a slow handler")
		ann.link.SetProfile(netsim.Profile{RTT: 200 * time.Millisecond, Jitter: 40 * time.Millisecond})
		pass(time.Minute)
		for range 100 {
			before := ann.ServerTime()
			pass(time.Second)
			wantBetween(t, "a second of server time", ann.ServerTime().Sub(before), 950*time.Millisecond, 1050*time.Millisecond)
			wantBetween(t, "error of the clock", ann.ServerTime().Sub(r.srv.Now()), -20*time.Millisecond, 20*time.Millisecond)
			wantBetween(t, "the client's round trip", ann.RTT(), 160*time.Millisecond, 240*time.Millisecond)
			wantBetween(t, "the server's round trip", r.srv.Session("ann").RTT(), 160*time.Millisecond, 240*time.Millisecond)
		}
		ann.states.want()
	})
}
