package battle_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func TestEveryWayToEndGivesOneOutcome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config battle.Config
		end    func(r *rig, m *battle.Match, a, b *bot)
		want   battle.Ending
	}{
		"abort":    {end: func(_ *rig, m *battle.Match, _, _ *bot) { m.Abort(); m.Abort() }, want: battle.Aborted},
		"leave":    {end: func(_ *rig, m *battle.Match, a, _ *bot) { a.Close(); m.Remove("b", nil) }, want: battle.Abandoned},
		"shutdown": {end: func(r *rig, _ *battle.Match, _, _ *bot) { _ = r.srv.Shutdown(r.Context()) }, want: battle.Shutdown},
		"time":     {config: battle.Config{MaxDuration: 3 * time.Second}, want: battle.TooLong},
		"history":  {config: battle.Config{MaxHistory: 200}, want: battle.TooLong},
		"crash": {config: battle.Config{Trust: battle.Live}, want: battle.Failed, end: func(r *rig, m *battle.Match, _, _ *bot) {
			_ = m.Command(r.Context(), sumgame.Crash)
		}},
		"silence": {config: battle.Config{SeatHold: time.Second}, want: battle.Abandoned, end: func(_ *rig, m *battle.Match, a, b *bot) {
			a.Link.Silence(netsim.Both)
			b.Link.Silence(netsim.Both)
			<-m.Done()
			a.Link.Restore()
			b.Link.Restore()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, sumgame.Game, c.config, func(r *rig) {
				a, b := r.bot("a", lossy), r.bot("b", lossy)
				m := r.start(0, "a", "b")
				if time.Sleep(2 * time.Second); c.end != nil {
					c.end(r, m, a, b)
				}
				o := r.ended(m, c.want)
				m.Abort()
				if (o.Err != nil) != (c.want == battle.Failed) || !errors.Is(m.Command(r.Context(), 0), battle.ErrEnded) {
					r.Errorf("%+v", o)
				}
				for _, b := range []*bot{a.wait(), b.wait()} {
					if b.err == nil && b.outcome.Ending.String() != c.want.String() || b.given != b.noticed {
						r.Errorf("a client ended with %+v, %d commands and %d notices", b.outcome, b.given, b.noticed)
					}
				}
			})
		})
	}
}

func TestOnlyTheServerSeatsAnyoneAndNonsenseIsCounted(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{}, func(r *rig) {
		a, stranger := r.bot("a", netsim.Profile{}), r.bot("stranger", netsim.Profile{})
		m := r.start(60, "a")
		time.Sleep(time.Second)
		seat := a.Seats()[0]
		for _, options := range []client.JoinOptions{{InviteCode: seat.InviteCode()}, {RoomID: m.ID()}, {Kind: "sum"}} {
			if _, err := stranger.Join(r.Context(), options); err == nil {
				r.Errorf("a stranger got in by %+v", options)
			}
		}
		if _, err := r.srv.Session("stranger").Join(r.Context(), evenstep.JoinOptions{Kind: "sum"}); !errors.Is(err, wire.ErrNoRoom) {
			r.Errorf("a room without a match: %v", err)
		}
		_, _ = seat.Send(&syspb.BattleInput{Data: []byte{1}}), seat.Send(&syspb.BattleReport{})
		r.agree(r.ended(m, battle.Finished), a)

		page := httptest.NewRecorder()
		r.srv.Admin().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		for _, want := range []string{`battle_refused_total{kind="sum",reason="malformed"} `, `battle_matches_ended_total{ending="finished",kind="sum"} 1`} {
			if body := page.Body.String(); !strings.Contains(body, want) || strings.Contains(body, want+"0") {
				r.Errorf("the metrics lack %s", want)
			}
		}
	})
}

func TestMistakesAreRefusedWithoutAnOutcome(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{}, func(r *rig) {
		a := r.bot("a", netsim.Profile{})
		for want, options := range map[string]battle.Options{
			"at least one user": {Roster: []string{""}},
			"at most 64":        {Roster: append(make([]string, 64), "a")},
			"twice":             {Roster: []string{"a", "a"}},
			"no_session":        {Roster: []string{"a", "nobody"}},
			"the most is":       {Roster: []string{"a"}, Data: make([]byte, battle.MaxData+1)},
		} {
			if _, err := r.kind.Start(r.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
				r.Errorf("got %v, want %q", err, want)
			}
		}
		if time.Sleep(time.Minute); len(r.outcomes)+len(a.Seats()) > 0 {
			r.Error("something was started")
		}
		m, err := r.kind.Start(r.Context(), battle.Options{Roster: []string{"a"}, Data: append(sumgame.Data(5, 0), make([]byte, battle.MaxData-2)...)})
		if err != nil {
			r.Fatal(err)
		}
		r.agree(r.ended(m, battle.Finished), a)
	})
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "TickRate is over 120") {
			t.Error(got)
		}
	}()
	battle.Host(newServer(), sumgame.Game, battle.Config{TickRate: 121})
}
