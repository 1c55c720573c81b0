package evenstep_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// keepScroll gives sessions a text that server calls add to. Loading and saving
// it take a second each.
func keepScroll(r *rig) evenstep.Data[scroll] {
	scrolls := evenstep.DefineData(r.srv,
		func(context.Context, *evenstep.Session) (*scroll, error) {
			time.Sleep(time.Second)
			return &scroll{"loaded"}, nil
		},
		func(_ context.Context, _ *evenstep.Session, s *scroll) error {
			time.Sleep(time.Second)
			r.events.add("saved %s", s.text)
			return nil
		})
	evenstep.HandleServerCall(r.srv, func(_ context.Context, s *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
		switch req.Text {
		case "refuse":
			return nil, errNoGold
		case "unavailable":
			return nil, wire.ErrUnavailable
		case "no session":
			return nil, wire.ErrNoSession
		case "fail":
			return nil, errors.New("the disk is full")
		case "panic":
			panic("a bug")
		case "slow":
			time.Sleep(time.Minute)
		}
		scrolls.Of(s).text += " " + req.Text
		return &testpb.DoRsp{Text: scrolls.Of(s).text}, nil
	})
	return scrolls
}

func (r *rig) wantSessionCall(user, text, want string, wantErr error) {
	r.t.Helper()
	rsp, err := evenstep.CallSession(r.t.Context(), r.srv, user, &testpb.DoReq{Text: text})
	if !errors.Is(err, wantErr) || rsp.GetText() != want {
		r.t.Fatalf("%q for %q gave %q and %v, want %q and %v", text, user, rsp.GetText(), err, want, wantErr)
	}
}

func TestServerCallTakesItsTurnInASession(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		scrolls := keepScroll(r)
		r.onDo(func(_ context.Context, s *evenstep.Session, text string) (string, error) {
			d, _ := time.ParseDuration(text)
			time.Sleep(d)
			scrolls.Of(s).text += " " + text
			return "", nil
		})
		ann := r.login("ann")
		done := ann.doLater("5s")
		settle()
		r.wantSessionCall("ann", "win", "loaded 5s win", nil)
		must(t, <-done)

		done = ann.doLater("40s")
		settle()
		r.wantSessionCall("ann", "never", "", wire.ErrTimeout)
		<-done
		r.wantSessionCall("ann", "slow", "", wire.ErrOutcomeUnknown)
		pass(time.Minute)
		r.wantSessionCall("ann", "last", "loaded 5s win 40s slow last", nil)
	})
}

func TestServerCallWaitsForALoginAndForASave(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		keepScroll(r)
		ann := r.player(client.Config{Token: "ann"})
		connected := later(func() error { return ann.tryConnect(time.Minute) })
		settle()
		r.wantSessionCall("ann", "win", "loaded win", nil)
		must(t, <-connected)

		r.srv.Session("ann").Kick(nil)
		r.wantSessionCall("ann", "late", "", wire.ErrNoSession)
		r.events.want("saved loaded win")
	})
}

func TestServerCallFailsByNameAndIsClosedToClients(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		keepScroll(r)
		wantDoError(t, r.login("ann").Client, "win", wire.ErrUnknownMessage)
		r.wantSessionCall("bob", "win", "", wire.ErrNoSession)
		r.wantSessionCall("ann", "refuse", "", errNoGold)
		r.wantSessionCall("ann", "unavailable", "", wire.ErrOutcomeUnknown)
		r.wantSessionCall("ann", "no session", "", wire.ErrOutcomeUnknown)
		r.wantSessionCall("ann", "fail", "", wire.ErrInternal)
		r.wantLog("the disk is full")
		r.wantSessionCall("ann", "panic", "", wire.ErrInternal)
		_, err := evenstep.CallSession(t.Context(), r.srv, "ann", &testpb.EchoReq{})
		wantError(t, err, wire.ErrUnknownMessage)
		r.wantSessionCall("ann", "win", "loaded win", nil)
	})
}

func TestServerCallReachesASessionOnAnotherNode(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.game = func(n *simNode) { keepScroll(n.rig) }
		gateway, game := f.start("gateway", asGateway), f.start("game", asGame)
		ann := f.login("ann", gateway)
		game.wantSessionCall("ann", "far", "loaded far", nil)
		ann.join("chat") // which leaves a stand-in on the game node
		game.wantSessionCall("ann", "seated", "loaded far seated", nil)
		gateway.wantSessionCall("ann", "near", "loaded far seated near", nil)
		game.wantSessionCall("ann", "refuse", "", errNoGold)
		game.wantSessionCall("bob", "win", "", wire.ErrNoSession)
		game.wantSessionCall("", "win", "", wire.ErrNoSession)
		game.wantSessionCall("ann", "slow", "", wire.ErrOutcomeUnknown)
	})
}
