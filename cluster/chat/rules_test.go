package chat_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/chat"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestADryRunChangesNothing(t *testing.T) {
	t.Parallel()
	n := start(t, "", config{Rate: wire.Rate{PerSecond: 0.001, Burst: 1}})
	ann := n.login("ann", "a")
	clustertest.DryRun(t, ann.session, func(ctx context.Context, s *evenstep.Session) (err error) {
		for _, s := range []*evenstep.Session{s, ann.session} {
			err = errors.Join(err,
				n.chat.Say(ctx, s, "a", &note{Text: "said"}), n.chat.Announce(ctx, "a", &note{Text: "announced"}),
				n.chat.Join(ctx, s, "b"), n.chat.Leave(ctx, s, "a"), n.chat.Ignore(ctx, s, []string{"ann"}),
				n.chat.Mute(ctx, "ann", "a", time.Hour), n.presence.Follow(ctx, s, []string{"ann"}))
		}
		return err
	})
	want(t, ann.say("b", "hi"), wire.ErrNotInChannel)
	if err := ann.say("a", "hi"); err != nil {
		t.Fatal(err)
	}
	ann.hears("hi")
}

func TestArgumentsOutOfRangeAreInvalidFields(t *testing.T) {
	t.Parallel()
	n := start(t, "", config{})
	for _, d := range []time.Duration{-1, 366 * 24 * time.Hour} {
		want(t, n.chat.MuteEverywhere(t.Context(), "ann", d), wire.ErrInvalidField)
	}
	for _, users := range [][]string{numbers(0, 1001), {strings.Repeat("*", 5000)}} {
		_, err := n.presence.Online(t.Context(), users)
		want(t, err, wire.ErrInvalidField)
	}
	want(t, n.chat.Mute(t.Context(), strings.Repeat("*", 5000), "a", time.Hour), wire.ErrInvalidField)
	want(t, n.chat.Announce(t.Context(), strings.Repeat("*", 5000), &note{}), wire.ErrInvalidField)
	n.announce(strings.Repeat("*", 256), "the connection lives")
}

func TestASealedLineNeedsConsent(t *testing.T) {
	t.Parallel()
	clustertest.Start(t, clustertest.Options{Game: func(_ *evenstep.Server, node *cluster.Node) {
		chat.Define(node, "allowed", chat.Config[testpb.Whisper]{StoreSealed: true})
		defer func() {
			if got := fmt.Sprint(recover()); !strings.Contains(got, "StoreSealed") {
				t.Errorf("got %q, want a panic", got)
			}
		}()
		chat.Define(node, "refused", chat.Config[testpb.Whisper]{})
	}})
}
