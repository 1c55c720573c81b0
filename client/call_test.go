package client_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestUnansweredCallEndsAsOutcomeUnknown(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		c := r.connect(client.Config{})
		start := time.Now()
		_, err := client.Call(t.Context(), c, &testpb.DoReq{})
		wantError(t, err, wire.ErrOutcomeUnknown, context.DeadlineExceeded)
		wantEqual(t, "wait without a deadline", time.Since(start), 30*time.Second)

		time.AfterFunc(time.Second, c.Close)
		_, err = client.Call(t.Context(), c, &testpb.DoReq{})
		wantError(t, err, wire.ErrOutcomeUnknown, wire.ErrLoggedOut)
	})
}

func TestLateResponseIsNotTakenForTheNextCalls(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		c := r.connect(client.Config{})
		ctx, cancel := context.WithTimeout(t.Context(), rtt/2)
		defer cancel()
		_, err := client.Call(ctx, c, &testpb.EchoReq{Text: "late"})
		wantError(t, err, wire.ErrOutcomeUnknown)
		rsp, err := client.Call(t.Context(), c, &testpb.EchoReq{Text: "next"})
		must(t, err)
		wantEqual(t, "response", rsp.Text, "next")
	})
}

func TestCallThatWasNeverSentHasAKnownOutcome(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		c := r.connect(client.Config{})
		_, early := client.Call(t.Context(), r.client(client.Config{}), &testpb.EchoReq{})
		_, cancelled := client.Call(ended, c, &testpb.EchoReq{})
		_, large := client.Call(t.Context(), c, &testpb.EchoReq{Text: strings.Repeat("x", 256<<10)})
		all := errors.Join(early, cancelled, large)
		wantError(t, all, wire.ErrNoSession, context.Canceled, wire.ErrTooLarge)
		wantEqual(t, "any outcome unknown", errors.Is(all, wire.ErrOutcomeUnknown), false)
		if c.Send(&testpb.EchoReq{}) == nil {
			t.Error("Send took a request")
		}
	})
}

type idempotentEcho struct{ *testpb.EchoReq }

func (e idempotentEcho) WireType() *wire.Type {
	typ := *e.EchoReq.WireType()
	typ.Idempotent = true
	return &typ
}

// The C library holds the game's thread until a call has its place.
func TestCallThatFindsTheQueueFullSaysSoBeforeItRetries(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		c, text := r.connect(client.Config{}), strings.Repeat("x", 30<<10)
		var full error
		for full == nil {
			full = c.Send(&testpb.Note{Text: text})
		}
		wantError(t, full, wire.ErrQueueFull)
		start, waits := time.Now(), []time.Duration(nil)
		ctx := tap.OnQueued(t.Context(), func() { waits = append(waits, time.Since(start)) })
		_, err := client.Call(ctx, c, idempotentEcho{&testpb.EchoReq{Text: text + text}})
		must(t, err)
		wantEqual(t, "first wait", waits[0], 0)
	})
}
