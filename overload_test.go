package evenstep_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/strain"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// A crowdRig has enough players to be blamed for strain. Most are in one room,
// and ann is in another. Each room's ticks can be made too slow.
type crowdRig struct {
	*rig
	ann                  *player
	slowCrowd, slowAnnex atomic.Bool
}

func newCrowdRig(t *testing.T, config evenstep.Config) *crowdRig {
	config.HeartbeatInterval, config.ResumeWindow = time.Minute, 5*time.Second
	r := &crowdRig{rig: newRig(t, config)}
	for name, slow := range map[string]*atomic.Bool{"crowd": &r.slowCrowd, "annex": &r.slowAnnex} {
		evenstep.DefineRoom(r.srv, name, evenstep.RoomConfig[chat]{
			TickRate: 10, Capacity: strain.MinPlayers, SeatHold: time.Hour,
			Tick: func(*chat, time.Duration) {
				if slow.Load() {
					time.Sleep(150 * time.Millisecond)
				}
			},
		})
	}
	r.ann = r.login("ann")
	r.ann.join("annex")
	var burst sync.WaitGroup
	for i := range strain.MinPlayers {
		p := r.player(client.Config{Token: strconv.Itoa(i)})
		burst.Go(func() {
			if err := errors.Join(p.tryConnect(time.Second), p.tryJoin(client.JoinOptions{Kind: "crowd"})); err != nil {
				t.Error(err)
			}
		})
	}
	burst.Wait()
	r.login("starts the watch")
	return r
}

func TestOverloadHoldsBackNewcomersOnly(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newCrowdRig(t, evenstep.Config{})
		r.slowAnnex.Store(true)
		pass(10 * time.Second)
		r.wantMetric("overload", 0) // one small room is no overload
		r.slowAnnex.Store(false)

		seated := r.login("seated")
		seated.join("annex")
		seated.goOffline()
		r.slowCrowd.Store(true)
		pass(8 * time.Second)
		r.wantMetric("overload", 2)
		r.wantLog("overloaded")

		refused := later(func() error { return r.player(client.Config{Token: "bob"}).tryConnect(3100 * time.Millisecond) })
		pass(time.Second)
		r.wantMetric("login_queue", 1)
		err := <-refused
		wantLimit(t, err, wire.ErrServerFull, "overload")
		refusal, _ := errors.AsType[*wire.Error](err)
		hint, _ := strconv.Atoi(refusal.Args["retry_ms"])
		wantBetween(t, "retry_ms", hint, 5000, 10000)
		r.wantMetric(`overload_logins_total{result="refused"}`, 1)

		r.ann.goOffline()
		r.ann.goOnline()
		r.ann.echo("resumed")
		must(t, r.player(client.Config{Token: "starts the watch"}).tryConnect(time.Second))
		wantEqual(t, "the session of the user who has only a seat", r.srv.Session("seated"), nil)
		must(t, r.player(client.Config{Token: "seated"}).tryConnect(time.Second))
		r.wantMetric(`overload_logins_total{result="returning"}`, 2)

		r.slowCrowd.Store(false)
		pass(time.Second)
		must(t, r.player(client.Config{Token: "cat"}).tryConnect(3*time.Second))
		r.wantMetric(`overload_logins_total{result="admitted"}`, 1)
		r.wantMetric("overload", 1)

		pass(70 * time.Second)
		r.wantMetric("overload", 0)
		samples := r.metric("scheduling_delay_seconds_count")
		pass(5 * time.Second)
		r.wantMetric("scheduling_delay_seconds_count", samples) // nobody logs in, so nothing is measured
	})
}

func TestOverloadControlCanBeSwitchedOff(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newCrowdRig(t, evenstep.Config{AdmitWhenOverloaded: true})
		r.slowCrowd.Store(true)
		pass(8 * time.Second)
		must(t, r.player(client.Config{Token: "bob"}).tryConnect(time.Second))
		r.wantMetric("scheduling_delay_seconds_count", 0)
	})
}

func TestAnAddressThatKeepsFailingToAuthenticateMustWait(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var asked atomic.Int64
		r := newRig(t, evenstep.Config{Auth: evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
			asked.Add(1)
			return evenstep.Identity{UserID: login.Token}, map[string]error{"guess": wire.ErrAuthFailed, "outage": wire.ErrUnavailable}[login.Token]
		})})
		evenstep.AllowHTTP[testpb.EchoReq](r.srv)
		evenstep.HandleService(r.srv, evenstep.ServiceConfig{Verify: func(context.Context, evenstep.ServiceCall) (evenstep.Caller, error) {
			return evenstep.Caller{}, wire.ErrAuthFailed
		}}, func(context.Context, evenstep.Caller, *testpb.DoReq) (*testpb.DoRsp, error) { return nil, nil })
		home := r.link()
		home.SetProfile(netsim.Profile{})
		browser := &http.Client{Transport: &http.Transport{DialContext: home.Dial, DisableKeepAlives: true}}
		wantAnswers := func(times int, name, token, want string) {
			t.Helper()
			for range times {
				if got, _ := summary(browser.Do(rpc(name, token, "{}"))); got != want {
					t.Fatalf("%s as %s got %q, want %q", name, token, got, want)
				}
			}
		}
		fromHome := func(token string) error {
			return newPlayer(t, client.Config{URL: "game.test:1", Token: token, Dial: home.Dial}).tryConnect(time.Millisecond)
		}
		wantAnswers(3, "EchoReq", "outage", "503 unavailable")
		wantAnswers(999, "EchoReq", "guess", "401 auth_failed")
		wantError(t, fromHome("guess"), wire.ErrAuthFailed)
		wantAnswers(1, "EchoReq", "guess", "429 rate_limited")
		wantError(t, fromHome("ann"), wire.ErrRateLimited)
		wantEqual(t, "calls of the authenticator", asked.Load(), 1003)
		r.wantMetric(`rate_limited_total{type="authentication"}`, 2)
		wantAnswers(1, "DoReq", "", "401 auth_failed") // services have a bucket of their own

		r.login("bob")
		must(t, fromHome("ann"))
	})
}
