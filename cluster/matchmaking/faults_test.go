package matchmaking_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/wire"
)

const inOffice = `matchmaking_matcher{queue="main"} 1`

func TestADeadMatchersTicketsWaitOnUnlessItWasStartingThem(t *testing.T) {
	t.Parallel()
	g := make(gate)
	r := newRig(t, matchmaking.Config{Start: g.start, StartTimeout: time.Minute})
	first, gateway := r.add(cluster.Game), r.add(cluster.Gateway)
	first.awaitMetric(inOffice)
	r.add(cluster.Game)
	ann, bob, cy := gateway.login("ann"), gateway.login("bob"), gateway.login("cy")
	hers, his := ann.enter(solo), bob.enter(solo)
	lost := g.next(t)
	third := cy.enter(solo)

	first.Sever()
	lost.answer <- nil
	ann.ends(hers, wire.ErrOutcomeUnknown)
	bob.ends(his, wire.ErrOutcomeUnknown)
	hers = ann.enter(solo)
	c := g.next(t)
	if c.answer <- nil; !slices.Equal(c.match.Roster(), []string{"cy", "ann"}) {
		t.Errorf("the next matcher started %q", c.match.Roster())
	}
	cy.ends(third, nil)
	ann.ends(hers, nil)
}

func TestADrainingMatcherHandsOnAtOnceAndFinishesItsStarts(t *testing.T) {
	t.Parallel()
	g := make(gate)
	r := newRig(t, matchmaking.Config{Start: g.start, StartTimeout: time.Minute})
	first, gateway := r.add(cluster.Game), r.add(cluster.Gateway)
	first.awaitMetric(inOffice)
	r.add(cluster.Game)
	ann, bob, cy, di := gateway.login("ann"), gateway.login("bob"), gateway.login("cy"), gateway.login("di")
	hers, his := ann.enter(solo), bob.enter(solo)
	slow, drained := g.next(t), make(chan error, 1)
	third := cy.enter(solo)
	go func() { drained <- first.Drain() }()
	first.awaitMetric(`matchmaking_matcher{queue="main"} 0`)

	di.enter(solo)
	g.next(t).answer <- nil
	cy.ends(third, nil)
	slow.answer <- nil
	ann.ends(hers, nil)
	bob.ends(his, nil)
	if err := <-drained; err != nil {
		t.Error(err)
	}
}

func TestANewMatcherLearnsOfMoreThanOneAnswerHolds(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{})
	gateway := r.add(cluster.Gateway)
	seat := func(context.Context, int, []matchmaking.Player) error { return nil }
	for i := range 1100 { // an answer holds 512
		name := fmt.Sprint(i)
		if _, err := gateway.main.Offer(matchmaking.Vacancy{Match: name, Places: []int{1}, Version: "1", Region: name, Seat: seat}); err != nil {
			t.Fatal(err)
		}
	}
	r.add(cluster.Game)
	ann := gateway.login("ann")
	for i := 0; i < 1100; i += 150 {
		if result := ann.ends(ann.enter(matchmaking.Ticket{Version: "1", Region: fmt.Sprint(i)}), nil); result.Match != fmt.Sprint(i) {
			t.Errorf("region %d gave %+v", i, result)
		}
	}
}

func TestWithoutNATSTicketsStillEndAndMatchingComesBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{Timeout: 4 * time.Second})
	r.add(cluster.Game)
	gateway := r.add(cluster.Gateway)
	ann, bob, cy := gateway.login("ann"), gateway.login("bob"), gateway.login("cy")
	hers, his := ann.enter(solo), bob.enter(matchmaking.Ticket{Region: "moon"})
	r.nats.Stop()
	if !bob.cancel() {
		t.Error("a cancel needed NATS")
	}
	bob.ends(his, wire.ErrTicketCancelled)
	if result := ann.ends(hers, wire.ErrNoMatch); result.Waited < r.config.Timeout {
		t.Errorf("it timed out after %v", result.Waited)
	}
	if _, err := cy.try(gateway.main, solo); !errors.Is(err, wire.ErrUnavailable) {
		t.Errorf("entering without NATS: %v", err)
	}
	r.nats.Restart()
	clustertest.Await(t, "a match is made", func() bool {
		hers, his = ann.enter(solo), bob.enter(solo)
		result, _ := ann.end(hers), bob.end(his)
		return result.Reason == nil
	})
}

func TestAPartyAcrossGatewaysStandsAndFallsTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{TeamSize: 2})
	a, b := r.add(cluster.Both), r.add(cluster.Gateway)
	ann, bob, cy, di := a.login("ann"), b.login("bob"), a.login("cy"), b.login("di")

	party := ann.enter(with(bob))
	if _, err := cy.try(a.other, with(bob)); !errors.Is(err, wire.ErrAlreadyQueued) || cy.waiting() != "" {
		t.Errorf("a second party: %v", err)
	}
	if !bob.cancel() {
		t.Error("a member could not cancel")
	}
	bob.ends(party, wire.ErrTicketCancelled)
	if reason := ann.ends(party, wire.ErrTicketCancelled).Reason; !strings.Contains(reason.Error(), `user="bob"`) {
		t.Errorf("the leader was told %v", reason)
	}

	party = ann.enter(with(bob))
	cy.enter(solo)
	di.enter(solo)
	if hers, his := ann.ends(party, nil), bob.ends(party, nil); hers.Team != his.Team || hers.Match != his.Match {
		t.Errorf("the party was split: %+v and %+v", hers, his)
	}

	party = ann.enter(with(bob))
	bob.Kick(nil)
	ann.ends(party, wire.ErrNoSession)

	clustertest.Await(t, "the others know of their match", func() bool { return cy.waiting()+di.waiting() == "" })
	party = di.enter(with(ann))
	b.Kill()
	ann.ends(party, wire.ErrNoSession)
	di = a.login("di")
	party = di.enter(with(ann))
	cy.enter(with(a.login("eve")))
	di.ends(party, nil)
}

// Players enter alone and in parties that overlap, and cancel, while the matcher
// drains. Each must be in just the matches that they were told of.
func TestNobodyIsPlacedTwiceInARush(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{TeamSize: 2})
	first := r.add(cluster.Game)
	first.awaitMetric(inOffice)
	gateways := []*node{r.add(cluster.Both), r.add(cluster.Gateway)}
	var players []player
	for i := range 16 {
		players = append(players, gateways[i%2].login(fmt.Sprint(i)))
	}
	var (
		wg      sync.WaitGroup
		stop    atomic.Bool
		entered = make([][]berth, len(players))
		wins    atomic.Int64
	)
	halt := func() { stop.Store(true); wg.Wait() }
	defer halt()
	for i, p := range players {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(uint64(i), 0))
			for !stop.Load() {
				ticket := solo
				if rng.IntN(3) == 0 {
					ticket = with(players[(i+1+rng.IntN(len(players)-1))%len(players)])
				}
				if id, err := p.try(p.node.main, ticket); err == nil {
					entered[i] = append(entered[i], berth{id, p.UserID()})
					for _, friend := range ticket.Party {
						entered[i] = append(entered[i], berth{id, friend.UserID})
					}
				} else if !errors.Is(err, wire.ErrAlreadyQueued) && !errors.Is(err, wire.ErrUnavailable) {
					t.Error(err)
				}
				time.Sleep(time.Duration(rng.IntN(40)) * time.Millisecond)
				if rng.IntN(3) == 0 && p.cancel() {
					wins.Add(1)
				}
			}
		})
	}
	clustertest.Await(t, "matches are made", func() bool { return len(r.matches()) >= 20 })
	if err := first.Drain(); err != nil {
		t.Error(err)
	}
	before := len(r.matches())
	clustertest.Await(t, "more are made", func() bool { return len(r.matches()) >= before+20 && wins.Load() > 10 })
	halt()

	byUser, told, cancelled := make(map[string]player), make(map[string][]string), int64(0)
	for _, p := range players {
		if byUser[p.UserID()] = p; p.cancel() {
			wins.Add(1)
		}
	}
	all, fates := slices.Concat(entered...), make(map[string]string)
	for _, b := range all {
		result := byUser[b.user].end(b.ticket)
		if fate, seen := fates[b.ticket]; seen && fate != result.Match {
			t.Errorf("the party of %v was split", b)
		}
		if fates[b.ticket] = result.Match; result.Reason == nil {
			told[result.Match] = append(told[result.Match], b.user)
		} else if cancelled++; !errors.Is(result.Reason, wire.ErrTicketCancelled) {
			t.Errorf("%v ended with %v", b, result.Reason)
		}
	}
	for _, m := range r.matches() {
		roster := slices.Compact(slices.Sorted(slices.Values(m.Roster())))
		if slices.Sort(told[m.ID]); len(roster) != 4 || !slices.Equal(roster, told[m.ID]) {
			t.Errorf("%q played, and %q were told so", m.Roster(), told[m.ID])
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(told) != len(r.started) || len(r.ends) != len(all) || wins.Load() > cancelled {
		t.Errorf("%d matches told of %d; %d ends for %d berths; %d cancels won of %d", len(told), len(r.started), len(r.ends), len(all), wins.Load(), cancelled)
	}
}
