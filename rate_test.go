package evenstep_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// burst makes n calls at one instant, and returns the refusals.
func burst[Rsp wire.Message](p *player, n int, req wire.Call[Rsp]) (refusals []*wire.Error) {
	p.t.Helper()
	calls := make([]<-chan error, n)
	for i := range calls {
		calls[i] = later(func() error { _, err := client.Call(context.Background(), p.Client, req); return err })
	}
	for _, call := range calls {
		if err := <-call; err != nil {
			wantError(p.t, err, wire.ErrRateLimited)
			refusal, _ := errors.AsType[*wire.Error](err)
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

func TestDefaultRateIsFiftyASecondAndAHundredAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ann, bob := r.login("ann"), r.login("bob")
		wantEqual(t, "refused of a first 130", len(burst(ann, 130, &testpb.EchoReq{})), 30)
		pass(time.Second - rtt)
		wantEqual(t, "refused of 130 a second later", len(burst(ann, 130, &testpb.EchoReq{})), 80)
		wantEqual(t, "refused of another session", len(burst(bob, 100, &testpb.EchoReq{})), 0)

		r.wantMetric(`rate_limited_total{type="EchoReq"}`, 110)
		wantEqual(t, "lines in the log", strings.Count(r.log.String(), "rate limit hit"), 11)
		r.wantLog("skipped=20")
		ann.states.want()
	})
}

func TestRequestOverItsOwnRateIsToldWhenToRetry(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		evenstep.Handle(r.srv, func(context.Context, *evenstep.Session, *testpb.BuyReq) (*testpb.BuyRsp, error) { return nil, nil })
		ann := r.login("ann")
		refusals := burst(ann, 7, &testpb.BuyReq{})
		wantEqual(t, "refused", len(refusals), 2)
		retry, err := strconv.Atoi(refusals[0].Args["retry_ms"])
		must(t, err)
		wantBetween(t, "retry_ms", retry, 500, 501)
		ann.echo("other messages are not held back")
		pass(time.Duration(retry) * time.Millisecond)
		wantEqual(t, "refused after the wait", len(burst(ann, 2, &testpb.BuyReq{})), 1)
	})
}

func TestNotifyOverItsRateIsDelayedAndNotDropped(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		var start time.Time
		evenstep.HandleNotify(r.srv, func(_ context.Context, _ *evenstep.Session, shout *testpb.Shout) error {
			r.events.add("%d at %v", shout.Number, time.Since(start).Round(time.Second))
			return nil
		})
		r.recordNotes()
		ann := r.login("ann")
		start = time.Now()
		for i := range uint64(5) {
			must(t, ann.Send(&testpb.Shout{Number: i}))
		}
		say(t, ann, "keeps its place")
		pass(5 * time.Second)
		r.events.want("0 at 0s", "1 at 0s", "2 at 1s", "3 at 2s", "4 at 3s", "keeps its place")
		ann.inbox.want()
		r.wantMetric(`rate_limited_total{type="Shout"}`, 3)
	})
}

func TestSteadyAbuseIsKicked(t *testing.T) {
	for name, msg := range map[string]wire.Message{"notifies": &testpb.Note{}, "requests": &testpb.EchoReq{}, "unknown ids": &testpb.BuyReq{}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				r.recordNotes()
				p := r.peer().login("ann")
				s, start := r.srv.Session("ann"), time.Now()
				for s.Context().Err() == nil && time.Since(start) < 2*time.Minute {
					for range 15 {
						p.write(p.numbered(msg))
					}
					pass(100 * time.Millisecond)
				}
				wantBetween(t, "time to the kick", time.Since(start), 10*time.Second, 40*time.Second)
				wantLimit(t, p.wantClose(wire.ErrAbuse, true), wire.ErrAbuse, "rate")
				r.wantLog("kicked for steady abuse")
			})
		})
	}
}

func TestHonestBacklogIsNotAbuse(t *testing.T) {
	for name, c := range map[string]struct {
		interrupt func(*player)
		lasts     time.Duration
	}{
		"a stall":  {func(p *player) { p.link.Silence(netsim.Up) }, 9 * time.Second},
		"a resume": {(*player).goOffline, 100 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				r.recordNotes()
				ann := r.login("ann")
				const gap = 25 * time.Millisecond
				texts := counting(int(c.lasts / gap))
				for range 3 {
					c.interrupt(ann)
					for _, text := range texts {
						say(t, ann, text)
						time.Sleep(gap)
					}
					ann.goOnline()
					r.events.want(texts...)
					ann.echo("not limited")
				}
				r.wantMetric("rate_limited_total", 0)
			})
		})
	}
}

func TestOutageEarnsNoMoreThanItsOwnTokens(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ann := r.login("ann")
		pass(time.Hour)
		for range 5 {
			ann.link.Cut()
			pass(time.Second)
		}
		// At most the burst, and 50 for each second since the heartbeat before the cuts.
		wantBetween(t, "refused of 1,000", len(burst(ann, 1000, &testpb.EchoReq{})), 1000-100-50*10, 900)
	})
}
