package matchmaking_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/wire"
)

var solo matchmaking.Ticket

func TestTeamsAreBalancedAndKeptToOneVersionAndRegion(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{TeamSize: 2})
	a, b := r.add(cluster.Both), r.add(cluster.Gateway)
	id, _ := sumgame.Game.Identity()
	version := matchmaking.VersionOf(id)
	id.Assets++
	old, far := a.login("old"), b.login("far")
	old.enter(matchmaking.Ticket{Version: matchmaking.VersionOf(id), Region: "eu"})
	far.enter(matchmaking.Ticket{Version: version, Region: "us"})

	var players []player
	var tickets []string
	for i, n := range []*node{a, b, a, b} {
		players = append(players, n.login(fmt.Sprint("p", i)))
		tickets = append(tickets, players[i].enter(matchmaking.Ticket{
			Rating: float64(10 * i), Data: []byte{byte(i)}, Version: version,
			Latency: map[string]time.Duration{"us": 5 * time.Second, "eu": 30 * time.Millisecond},
		}))
	}
	var teams []int
	for i, p := range players {
		result := p.ends(tickets[i], nil)
		m := r.matches()[0]
		if result.Match != m.ID || m.Version != version || m.Region != "eu" || !slices.ContainsFunc(m.Teams[result.Team], func(o matchmaking.Player) bool {
			return o.UserID == p.UserID() && o.Rating == float64(10*i) && o.Data[0] == byte(i)
		}) {
			t.Errorf("%s was told %+v of %+v", p.UserID(), result, m)
		}
		teams = append(teams, result.Team)
	}
	if teams[0] != teams[3] || teams[1] != teams[2] {
		t.Errorf("the teams are %v", teams)
	}
	if old.waiting() != "main" || far.waiting() != "main" || players[0].waiting() != "" {
		t.Error("the wrong players are waiting")
	}
	b.awaitMetric(`matchmaking_tickets_waiting{queue="main"} 1`)
	b.awaitMetric(`matchmaking_tickets_ended_total{queue="main",reason="matched"} 2`)
	b.awaitMetric(`matchmaking_ticket_wait_seconds_count{queue="main",reason="matched"} 2`)
}

func TestBadTicketsAndSecondOnesAreRefused(t *testing.T) {
	t.Parallel()
	n := newRig(t, matchmaking.Config{TeamSize: 2}).add(cluster.Both)
	ann, bob, cy := n.login("ann"), n.login("bob"), n.login("cy")
	for _, ticket := range []matchmaking.Ticket{
		{Rating: math.NaN()}, {Rating: math.Inf(-1)}, {Data: make([]byte, 1025)}, with(ann), with(bob, cy),
		{Version: "\xff"}, {Region: strings.Repeat("x", 65)}, {Latency: map[string]time.Duration{"eu": -1}},
		{Region: "eu", Latency: map[string]time.Duration{"eu": 1}},
	} {
		if _, err := ann.try(n.main, ticket); !errors.Is(err, wire.ErrInvalidField) {
			t.Errorf("%+v: %v", ticket, err)
		}
	}
	first := ann.enter(solo)
	if _, err := bob.try(n.main, matchmaking.Ticket{Party: []matchmaking.Player{{UserID: "nobody"}}}); !errors.Is(err, wire.ErrNoSession) {
		t.Errorf("with an absent friend: %v", err)
	}
	if _, err := ann.try(n.other, solo); !errors.Is(err, wire.ErrAlreadyQueued) {
		t.Errorf("a second ticket: %v", err)
	}
	if _, err := bob.try(n.other, with(ann)); !errors.Is(err, wire.ErrAlreadyQueued) || bob.waiting() != "" {
		t.Errorf("a party with a queued player: %v", err)
	}
	n.awaitMetric(`matchmaking_tickets_refused_total{queue="other",reason="evenstep.already_queued"} 2`)

	again := n.login("ann")
	second := again.enter(solo)
	ann.ends(first, wire.ErrNoSession)
	if !again.cancel() || again.cancel() {
		t.Error("the first cancel, and only that, should win")
	}
	again.ends(second, wire.ErrTicketCancelled)
	last := bob.enter(solo)
	n.Stop()
	if reason := bob.end(last).Reason; !errors.Is(reason, wire.ErrShutdown) && !errors.Is(reason, wire.ErrNoSession) {
		t.Errorf("a shutdown ended a ticket with %v", reason)
	}
}

func TestMistakesInADefinitionPanic(t *testing.T) {
	t.Parallel()
	start := func(context.Context, matchmaking.Match) error { return nil }
	clustertest.Start(t, clustertest.Options{Game: func(_ *evenstep.Server, n *cluster.Node) {
		matchmaking.Define(n, "defined", matchmaking.Config{Start: start})
		for name, config := range map[string]matchmaking.Config{
			"defined": {Start: start}, "": {Start: start}, "Start": {}, "TeamSize": {Start: start, TeamSize: 129},
			"MinTeamSize": {Start: start, MinTeamSize: 1}, "ShortAfter": {Start: start, ShortAfter: time.Hour},
			"Rating": {Start: start, Rating: matchmaking.Window{Start: math.NaN()}},
		} {
			func() {
				defer func() {
					if _, why, _ := strings.Cut(fmt.Sprint(recover()), `": `); why == "" || !strings.Contains(why, name) {
						t.Errorf("%q gave %q", name, why)
					}
				}()
				matchmaking.Define(n, name, config)
			}()
		}
	}})
}

func TestACancelThatRacesAStartSaysWhoWon(t *testing.T) {
	t.Parallel()
	g := make(gate)
	r := newRig(t, matchmaking.Config{Start: g.start, StartTimeout: time.Minute})
	n := r.add(cluster.Both)
	ann, bob := n.login("ann"), n.login("bob")
	for _, answer := range []error{nil, wire.ErrUnavailable} {
		hers, his := ann.enter(solo), bob.enter(solo)
		c, cancelled := g.next(t), make(chan bool)
		// A cancel that is given up has still been noted, and has decided nothing yet.
		hasty, stop := context.WithTimeout(t.Context(), 50*time.Millisecond)
		if _, err := matchmaking.Cancel(hasty, n.Node.Node, ann.Session); !errors.Is(err, wire.ErrOutcomeUnknown) {
			t.Errorf("a cancel during the start: %v", err)
		}
		stop()
		go func() { cancelled <- bob.cancel() }()
		if c.answer <- answer; <-cancelled != (answer != nil) {
			t.Errorf("after %v the cancel says the opposite", answer)
		}
		want := wire.ErrTicketCancelled
		if answer == nil {
			want = nil
		}
		ann.ends(hers, want)
		bob.ends(his, want)
	}
}

func TestAFailedStartSendsTheOthersBackWithTheirWaitingTime(t *testing.T) {
	t.Parallel()
	g := make(gate)
	r := newRig(t, matchmaking.Config{Start: g.start, StartTimeout: time.Minute})
	a, b := r.add(cluster.Both), r.add(cluster.Gateway)
	ann, bob, cy := a.login("ann"), b.login("bob"), b.login("cy")
	hers, entered := ann.enter(solo), time.Now()

	his := bob.enter(solo)
	c := g.next(t)
	bob.Kick(nil)
	c.answer <- fmt.Errorf("seating: %w", wire.ErrNoSession)
	bob.ends(his, wire.ErrNoSession)

	his = cy.enter(solo)
	g.next(t).answer <- matchmaking.Blame("cy", wire.ErrBusy)
	cy.ends(his, wire.ErrBusy)

	his = cy.enter(solo)
	c, waited := g.next(t), time.Since(entered)
	c.answer <- nil
	if result := ann.ends(hers, nil); result.Waited < waited || result.Match != cy.ends(his, nil).Match {
		t.Errorf("after %v: %+v", waited, result)
	}

	hers, his = ann.enter(solo), cy.enter(solo)
	g.next(t).answer <- errors.New("a secret")
	ann.ends(hers, wire.ErrInternal)
	cy.ends(his, wire.ErrInternal)
}

func TestAHookThatPanicsOrOverrunsLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{Teams: 1, StartTimeout: 50 * time.Millisecond, Start: func(ctx context.Context, m matchmaking.Match) error {
		switch m.Region {
		case "panic":
			panic("oops")
		case "doubt": // one player may have a seat
			return errors.Join(wire.ErrNoSession, wire.ErrOutcomeUnknown)
		}
		<-ctx.Done()
		return ctx.Err()
	}})
	ann := r.add(cluster.Both).login("ann")
	for _, region := range []string{"panic", "overrun", "doubt"} {
		ann.ends(ann.enter(matchmaking.Ticket{Region: region}), wire.ErrOutcomeUnknown)
	}
}

func TestOffersAreFilledOnTheirTeamsUntilWithdrawn(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{TeamSize: 8})
	a, b := r.add(cluster.Both), r.add(cluster.Gateway)
	ann, bob, cy := a.login("ann"), a.login("bob"), a.login("cy")
	offer := func(v matchmaking.Vacancy, answers ...error) func() {
		script := make(chan error, len(answers))
		for _, err := range answers {
			script <- err
		}
		v.Version, v.Seat = "schema 0", func(_ context.Context, team int, players []matchmaking.Player) error {
			if len(script) == 0 || len(players) > v.Places[team] {
				t.Errorf("%q was given %v for team %d", v.Match, players, team)
				return wire.ErrRoomFull
			}
			return <-script
		}
		withdraw, err := b.main.Offer(v)
		if err != nil {
			t.Fatal(err)
		}
		return withdraw
	}
	done := make(chan struct{})
	offer(matchmaking.Vacancy{Match: "withdrawn", Places: []int{2}})()
	offer(matchmaking.Vacancy{Match: "over", Places: []int{2}, Done: done})
	close(done)
	offer(matchmaking.Vacancy{Match: "closed", Places: []int{2}}, wire.ErrRoomClosed)
	party := ann.enter(with(bob))
	b.awaitMetric(`matchmaking_offers{queue="main"} 0`)

	offer(matchmaking.Vacancy{Match: "open", Places: []int{1, 2}}, wire.ErrUnavailable, nil, nil)
	hers, his := ann.ends(party, nil), bob.ends(party, nil)
	third := cy.ends(cy.enter(solo), nil)
	if hers.Match != "open" || hers.Team != 1 || his.Team != 1 || third.Match != "open" || third.Team != 0 {
		t.Errorf("got %+v, %+v and %+v", hers, his, third)
	}
	b.awaitMetric(`matchmaking_offers{queue="main"} 0`)
	if _, err := b.main.Offer(matchmaking.Vacancy{Places: []int{1}}); !errors.Is(err, wire.ErrInvalidField) {
		t.Errorf("an offer without Seat: %v", err)
	}
}

// BenchmarkMatch is two players on a gateway, from entering until both are told
// of their match, which a game node starts.
func BenchmarkMatch(b *testing.B) {
	r := newRig(b, matchmaking.Config{})
	r.add(cluster.Game)
	gateway, players, tickets := r.add(cluster.Gateway), make([]player, 200), make([]string, 200)
	for i := range players {
		players[i] = gateway.login(fmt.Sprint(i))
	}
	b.ResetTimer()
	for left := 2 * b.N; left > 0; left -= len(players) {
		batch := players[:min(left, len(players))]
		for i, p := range batch {
			tickets[i] = p.enter(solo)
		}
		for i, p := range batch {
			p.ends(tickets[i], nil)
		}
	}
}
