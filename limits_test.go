package evenstep_test

import (
	"bytes"
	"context"
	"crypto"
	"errors"
	"net/http"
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

func wantLimit(t *testing.T, err error, want *wire.Error, limit string) {
	t.Helper()
	wantError(t, err, want)
	reason, _ := errors.AsType[*wire.Error](err)
	wantEqual(t, "limit", reason.Args["limit"], limit)
}

func TestConnectionCapsNameThemselvesAndLift(t *testing.T) {
	for limit, limits := range map[string]evenstep.Limits{
		"connections":             {Connections: 2},
		"connections_per_address": {ConnectionsPerAddress: 2},
	} {
		for _, scheme := range []string{"tcp", "ws"} {
			t.Run(limit+" "+scheme, func(t *testing.T) {
				simulate(t, func(t *testing.T) {
					r := newRig(t, evenstep.Config{Limits: limits})
					home := r.link()
					fromHome := func(user string) *player {
						return newPlayer(t, client.Config{URL: scheme + "://game.test:1", Token: user, Dial: home.Dial})
					}
					first := fromHome("ann").connect()
					fromHome("bob").connect()
					wantLimit(t, fromHome("cat").tryConnect(time.Second), wire.ErrServerFull, limit)
					first.Close()
					fromHome("cat").connect()
				})
			})
		}
	}
}

func TestFullServerStillTakesResumesAndReplacingLogins(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{Sessions: 1}})
		ann := r.login("ann")
		ann.goOffline()
		wantLimit(t, r.player(client.Config{Token: "bob"}).tryConnect(time.Second), wire.ErrServerFull, "sessions")
		ann.goOnline()
		ann.echo("resumed")
		r.login("ann").echo("replaced")
	})
}

func TestConnectionThatDoesNotLogInIsClosedInTime(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Auth: evenstep.AuthFunc(func(ctx context.Context, _ evenstep.Login) (evenstep.Identity, error) {
			return evenstep.Identity{}, sleep(ctx, time.Hour)
		})})
		silent, pinging, waiting, browsing := r.peer(), r.peer(), r.peer(), r.peer()
		waiting.write(hello(), loginAs("ann"))
		browsing.write([]byte("GET / HTTP/1.1\r\n"))
		start := time.Now()
		for range 9 {
			pinging.write(ping(""))
			pass(time.Second)
		}
		pinging.wantClose(wire.ErrTimeout, false)
		waiting.wantClose(wire.ErrTimeout, false)
		_, _ = silent.next()
		_, _ = browsing.next()
		wantBetween(t, "time to close them all", time.Since(start), 9900*time.Millisecond, 10100*time.Millisecond)
		r.wantMetric(`connections_closed_total{reason="evenstep.timeout"}`, 3)
	})
}

func TestMessageCapHoldsInBothDirections(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const limit = 40_000
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{MessageBytes: limit}})
		r.onDo(func(context.Context, *evenstep.Session, string) (string, error) {
			return strings.Repeat("x", limit), nil
		})
		ann := r.login("ann")
		ann.echo(strings.Repeat("x", limit-4)) // with its tag and length, exactly the limit
		over := &testpb.Note{Padding: make([]byte, limit-3)}
		wantLimit(t, ann.Send(over), wire.ErrTooLarge, strconv.Itoa(limit))
		wantLimit(t, r.srv.Session("ann").Send(over), wire.ErrTooLarge, strconv.Itoa(limit))
		wantDoError(t, ann.Client, "", wire.ErrInternal)
		r.wantLog("Limits.MessageBytes")
		ann.states.want()
	})
}

func TestQueueCapStopsAnHonestClientAndEndsOneThatIgnoresIt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{MessageBytes: 16 << 10, QueuedBytes: 80 << 10}})
		r.recordNotes()
		r.onDo(func(ctx context.Context, _ *evenstep.Session, _ string) (string, error) {
			return "", sleep(ctx, time.Minute)
		})
		padding := make([]byte, 10<<10)

		ann := r.login("ann")
		ann.doLater("blocks")
		settle()
		var err error
		sent := -1
		for ; err == nil; settle() {
			sent++
			err = ann.Send(&testpb.Note{Text: strconv.Itoa(sent), Padding: padding})
		}
		wantError(t, err, wire.ErrQueueFull)
		wantEqual(t, "messages accepted", sent, 7)
		pass(time.Minute)
		r.events.want(counting(sent)...)
		must(t, ann.Send(&testpb.Note{Padding: padding}))

		p := r.peer().login("bob")
		p.write(p.numbered(&testpb.DoReq{}))
		settle()
		for range 11 {
			p.write(p.numbered(&testpb.Note{Padding: padding}))
		}
		wantLimit(t, p.wantClose(wire.ErrAbuse, true), wire.ErrAbuse, "queued_bytes")
	})
}

func TestClientThatPingsWithoutReadingIsClosed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		p := r.peer().login("ann")
		for range 60 {
			_, _ = p.conn.Write(bytes.Repeat(ping(strings.Repeat("x", 64)), 100)) // fails once it is closed
			pass(time.Second)
		}
		r.wantMetric(`connections_closed_total{reason="evenstep.too_slow"}`, 1)
		r.wantMetric("connections", 0)
	})
}

func TestRoomAndSeatCapsNameThemselves(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{Rooms: 3, SeatsPerUser: 2}})
		r.defineChat(evenstep.RoomConfig[chat]{})
		create := func(p *player) error {
			_, err := p.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat"})
			return err
		}
		ann, bob := r.login("ann"), r.login("bob")
		must(t, errors.Join(create(ann), create(ann)))
		wantError(t, create(ann), wire.ErrTooManySeats)
		must(t, create(bob))
		wantLimit(t, create(bob), wire.ErrServerFull, "rooms")
		must(t, ann.Seats()[0].Leave(t.Context()))
		must(t, create(bob))
	})
}

func TestBadConfigIsRefusedByName(t *testing.T) {
	type limits = evenstep.Limits
	for name, config := range map[string]evenstep.Config{
		"HeartbeatInterval":    {HeartbeatInterval: time.Millisecond},
		"HeartbeatTimeout":     {HeartbeatTimeout: 6 * time.Second},
		"ResumeWindow":         {ResumeWindow: -1},
		"SaveTimeout":          {SaveTimeout: -1},
		"Origins":              {Origins: []string{"example.com"}},
		"Limits.Rate":          {Limits: limits{Rate: wire.Rate{PerSecond: -1}}},
		"Limits.MessageBytes":  {Limits: limits{MessageBytes: 10}},
		"Limits.QueuedBytes":   {Limits: limits{QueuedBytes: 256 << 10}},
		"Limits.SeatsPerUser":  {Limits: limits{SeatsPerUser: 65}},
		"must not be negative": {Limits: limits{Connections: -1}},
		"key 2 of Guests":      {Auth: evenstep.FirstOf(evenstep.Guests(secret, []byte("short")))},
		"JWTConfig.Secret":     {Auth: evenstep.JWT(evenstep.JWTConfig{})},
		"JWTConfig.PublicKeys": {Auth: evenstep.JWT(evenstep.JWTConfig{PublicKeys: []crypto.PublicKey{"PEM"}})},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, config)
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if err := r.srv.Serve(ctx, netsim.New(1).Listen()); err == nil || !strings.Contains(err.Error(), name) {
					t.Errorf("Serve returned %v", err)
				}
				wantEqual(t, "status when mounted", get(r.srv, "/").Code, http.StatusInternalServerError)
			})
		})
	}
}
