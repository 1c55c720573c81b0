package evenstep_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func countNotes(r *rig, each time.Duration) *atomic.Int64 {
	count := new(atomic.Int64)
	evenstep.HandleNotify(r.srv, func(context.Context, *evenstep.Session, *testpb.Note) error {
		time.Sleep(each)
		count.Add(1)
		return nil
	})
	return count
}

func TestALongBacklogOnASlowLinkIsNotAbuse(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ran := countNotes(r, 0)
		p := r.login("ann")
		p.goOffline()
		for range 4000 {
			say(t, p, strings.Repeat("x", 200))
			pass(25 * time.Millisecond)
		}
		p.link.SetProfile(netsim.Profile{RTT: rtt, Up: 32_000, Down: 32_000})
		p.goOnline()
		pass(time.Minute)
		wantEqual(t, "notes run", ran.Load(), 4000)
	})
}

func TestLoggingInAgainRefillsNoBucket(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{Rate: wire.Rate{PerSecond: 0.1, Burst: 3}}})
		answered := 0
		for range 5 {
			p := r.login("ann")
			if _, err := client.Call(t.Context(), p.Client, &testpb.EchoReq{}); !errors.Is(err, wire.ErrRateLimited) {
				must(t, err)
				answered++
			}
			p.Close()
		}
		wantEqual(t, "calls answered", answered, 3)
		pass(time.Minute)
		r.wantNothingLeft()
	})
}

func TestAStormOfResumesIsSlowedAndLosesNothing(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ran := countNotes(r, 0)
		p := r.login("ann")
		for range 100 {
			say(t, p, "x")
			p.link.Cut()
			p.Wake()
			pass(5 * rtt / 2)
			p.Wake()
		}
		pass(10 * time.Second)
		if r.metric(`rate_limited_total{type="login"}`) == 0 {
			t.Error("no resume was refused")
		}
		wantEqual(t, "notes run", ran.Load(), 100)
	})
}

func TestWhatWasSentBeforeALogoutRunsBeforeTheNextLogin(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ran := countNotes(r, 100*time.Millisecond)
		p := r.login("ann")
		for range 10 {
			say(t, p, "x")
		}
		p.Close()
		r.login("ann")
		wantEqual(t, "notes run", ran.Load(), 10)
	})
}

func TestAReplacedDeviceStaysOutWhileTheNewOneIsAway(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		old := r.login("ann")
		old.goOffline()
		current := r.login("ann")
		current.goOffline()
		old.goOnline()
		pass(10 * time.Second)
		current.goOnline()
		pass(10 * time.Second)
		wantError(t, old.Err(), wire.ErrReplaced)
		wantEqual(t, "the new device", current.State(), client.Connected)
	})
}

func TestOneAddressCannotFillTheServerWithSessions(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{SessionsPerAddress: 2}})
		link := r.link()
		connect := func(user string) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return newPlayer(t, client.Config{URL: "game.test:7470", Token: user, Dial: link.Dial}).Connect(ctx)
		}
		must(t, errors.Join(connect("a"), connect("b")))
		wantError(t, connect("c"), wire.ErrServerFull)
		must(t, connect("a"))
		r.login("elsewhere")
	})
}

func TestLongArgumentsAreRefused(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		p, long := r.login("ann"), &testpb.Note{Padding: make([]byte, 5<<10)}
		_, err := p.Join(t.Context(), client.JoinOptions{Kind: "chat", Args: long})
		wantError(t, err, wire.ErrTooLarge)
		_, err = p.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat", RoomArgs: long})
		wantError(t, err, wire.ErrTooLarge)
	})
}
