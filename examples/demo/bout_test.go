package demo

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/grid"
)

// yard is so small that all are within reach of each other.
func yard(kinds ...pb.Kind) *Land {
	cells, _ := grid.New(5, 4)
	land := newLand(cells, grid.Cell{X: 2, Y: 2})
	for _, kind := range kinds {
		land.dens = append(land.dens, den{kind, grid.Cell{X: 2, Y: 1}})
	}
	return land
}

func (v *visitor) id() uint64 { return v.world.Self().ID() }

func (v *visitor) monsters(kind pb.Kind) []*sighted {
	return slices.DeleteFunc(v.world.Entities(), func(e *sighted) bool { return e.State().Kind != kind })
}

func (v *visitor) start(t *testing.T, target uint64) (uint64, error) {
	rsp, err := client.Call(t.Context(), v.seat, &pb.FightStartReq{Target: target})
	return rsp.GetChallenge(), err
}

func (v *visitor) mustStart(t *testing.T, target uint64) uint64 {
	t.Helper()
	challenge, err := v.start(t, target)
	if err != nil {
		t.Fatal(err)
	}
	settle()
	return challenge
}

func (v *visitor) answer(t *testing.T, challenge uint64, accept bool) error {
	_, err := client.Call(t.Context(), v.seat, &pb.FightAnswerReq{Challenge: challenge, Accept: accept})
	settle()
	return err
}

func duel(t *testing.T, from, to *visitor) {
	t.Helper()
	if err := to.answer(t, from.mustStart(t, to.id()), true); err != nil {
		t.Fatal(err)
	}
}

// await returns the only message of a type, once it has come.
func await[T any](t *testing.T, v *visitor) T {
	t.Helper()
	for i := 0; i < 150 && len(heard[T](v)) == 0; i++ {
		settle()
	}
	settle()
	all := heard[T](v)
	if len(all) != 1 {
		t.Fatalf("heard %d of %T", len(all), all)
	}
	return all[0]
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAHeroBeatsAPackAndReturnsToTheSameSpot(t *testing.T) {
	inLand(t, yard(pb.Kind_KIND_SLIME, pb.Kind_KIND_SLIME, pb.Kind_KIND_OGRE), func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		spot, slime := ann.at(), ann.monsters(pb.Kind_KIND_SLIME)[0].ID()
		ann.mustStart(t, slime)
		began := await[*pb.FightBegan](t, ann)
		if c := began.Bout.Contenders; len(c) != 3 || c[0].Name != "Ann" || c[1].Entity != slime || c[2].Kind != pb.Kind_KIND_SLIME ||
			began.Bout.Match != await[*client.Seat](t, ann).RoomID() {
			t.Errorf("began: %v", began)
		}
		ended := await[*pb.FightEnded](t, ann)
		if ended.Verdict != pb.Verdict_VERDICT_WON || ended.Proof != pb.Proof_PROOF_SIMULATED || ended.Gold != 10 || ended.KnockOuts != 2 {
			t.Errorf("ended: %v", ended)
		}
		if self := ann.world.Self(); ann.at() != spot || self.Busy() || self.State().Wins != 1 || self.State().Gold != 10 {
			t.Errorf("Ann left %v, and is at %v as %v", spot, ann.at(), self.State())
		}
		gone := len(ann.monsters(pb.Kind_KIND_SLIME))
		time.Sleep(respawnAfter)
		if back := len(ann.monsters(pb.Kind_KIND_SLIME)); gone != 0 || back != 2 {
			t.Errorf("%d slimes, and later %d", gone, back)
		}
		ann.walk(t, 0.5, 0.5)
	})
}

func TestTwoHeroesCannotClaimOneMonsterAndALossPaysNothing(t *testing.T) {
	inLand(t, yard(pb.Kind_KIND_OGRE), func(t *testing.T, server *evensteptest.Server) {
		heroes := []*visitor{visit(t, server, "Ann", ""), visit(t, server, "Bob", "")}
		ogre, errs := heroes[0].monsters(pb.Kind_KIND_OGRE)[0].ID(), make([]error, 2)
		done := make(chan struct{})
		for i, v := range heroes {
			v.passive.Store(true)
			go func() { _, errs[i] = v.start(t, ogre); done <- struct{}{} }()
		}
		<-done
		<-done
		first := slices.Index(errs, nil)
		if first < 0 {
			t.Fatal(errs)
		}
		wantError(t, errs[1-first], pb.ErrFightTargetBusy)
		_, err := heroes[first].start(t, heroes[1-first].id())
		wantError(t, err, pb.ErrFightBusy)
		if ended := await[*pb.FightEnded](t, heroes[first]); ended.Verdict != pb.Verdict_VERDICT_LOST || ended.TotalWins+ended.TotalGold != 0 {
			t.Errorf("ended: %v", ended)
		}
		heroes[1-first].mustStart(t, ogre)
	})
}

func TestAFightNeedsATargetWithinReach(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		far := slices.MaxFunc(ann.monsters(pb.Kind_KIND_SLIME), func(a, b *sighted) int {
			return int(apart(a.Pose(time.Now()).Point, ann.at()) - apart(b.Pose(time.Now()).Point, ann.at()))
		})
		for target, want := range map[uint64]error{far.ID(): pb.ErrFightTooFar, ann.id(): pb.ErrFightNoTarget, 1 << 60: pb.ErrFightNoTarget} {
			_, err := ann.start(t, target)
			wantError(t, err, want)
		}
	})
}

func TestADuelIsWatchedAndWonByOne(t *testing.T) {
	inLand(t, yard(), func(t *testing.T, server *evensteptest.Server) {
		ann, bob, cy := visit(t, server, "Ann", ""), visit(t, server, "Bob", ""), visit(t, server, "Cy", "")
		bob.passive.Store(true)
		duel(t, ann, bob)
		list, err := client.Call(t.Context(), cy.seat, &pb.FightListReq{})
		if err != nil || len(list.Live) != 1 || list.Live[0].Contenders[1].Name != "Bob" || !cy.sees(bob).Busy() {
			t.Fatalf("%v, %v", list, err)
		}
		// Asking twice costs no seat.
		for _, req := range []*pb.FightWatchReq{{Entity: bob.id()}, {Match: list.Live[0].Match}} {
			if _, err := client.Call(t.Context(), cy.seat, req); err != nil {
				t.Fatal(err)
			}
		}
		for v, want := range map[*visitor]pb.Verdict{ann: pb.Verdict_VERDICT_WON, bob: pb.Verdict_VERDICT_LOST, cy: pb.Verdict_VERDICT_WATCHED} {
			ended, own := await[*pb.FightEnded](t, v), await[clientbattle.Outcome](t, v)
			if ended.Verdict != want || ended.Proof != pb.Proof_PROOF_UNANIMOUS || (ended.Gold == duelGold) != (v == ann) ||
				own.Ending != clientbattle.Finished || own.Hash != heard[clientbattle.Outcome](ann)[0].Hash {
				t.Errorf("want %v: %v, %+v", want, ended, own)
			}
		}
		if began := heard[*pb.FightBegan](cy)[0]; began.Place != spectator || heard[*pb.FightBegan](bob)[0].Place != 1 {
			t.Errorf("Cy was told %v", began)
		}
		_, err = client.Call(t.Context(), cy.seat, &pb.FightWatchReq{Match: list.Live[0].Match})
		wantError(t, err, pb.ErrFightNoFight)
		if list, err = client.Call(t.Context(), cy.seat, &pb.FightListReq{}); err != nil || len(list.Live) != 0 || len(list.Replays) != 1 {
			t.Errorf("%v, %v", list, err)
		}
	})
}

func TestAChallengeEndsInOneAnswer(t *testing.T) {
	inLand(t, yard(), func(t *testing.T, server *evensteptest.Server) {
		ann, bob, cy := visit(t, server, "Ann", ""), visit(t, server, "Bob", ""), visit(t, server, "Cy", "")
		id := ann.mustStart(t, bob.id())
		if asked := await[*pb.FightChallenged](t, bob); asked.Challenge != id || asked.From.Name != "Ann" {
			t.Errorf("Bob was asked %v", asked)
		}
		_, err := cy.start(t, bob.id())
		wantError(t, err, pb.ErrFightTargetBusy)
		wantError(t, cy.answer(t, id, true), pb.ErrFightNoChallenge)
		wantError(t, ann.answer(t, id, true), pb.ErrFightNoChallenge)
		wantError(t, bob.answer(t, id, false), nil)
		_, err = ann.start(t, bob.id())
		wantError(t, err, pb.ErrFightTooSoon)

		id = cy.mustStart(t, bob.id())
		time.Sleep(challengeFor)
		wantError(t, bob.answer(t, id, true), pb.ErrFightNoChallenge)
		wantError(t, ann.answer(t, ann.mustStart(t, bob.id()), false), nil)
		ann.mustStart(t, bob.id())
		wantError(t, ann.seat.Leave(t.Context()), nil)
		settle()

		var answers []pb.Answer
		for _, a := range heard[*pb.FightAnswered](bob) {
			answers = append(answers, a.Answer)
		}
		want := []pb.Answer{pb.Answer_ANSWER_DECLINED, pb.Answer_ANSWER_EXPIRED, pb.Answer_ANSWER_WITHDRAWN, pb.Answer_ANSWER_WITHDRAWN}
		if !slices.Equal(answers, want) || len(heard[*pb.FightBegan](bob)) != 0 {
			t.Errorf("answers: %v", answers)
		}
	})
}

func TestADuelOutlastsAReloadAndADisconnect(t *testing.T) {
	inLand(t, yard(), func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		duel(t, ann, bob)
		bob.Link.Silence(netsim.Both)
		ann.Link.Silence(netsim.Both)
		again := connect(t, server, ann.token)
		began, ended := await[*pb.FightBegan](t, again), await[*pb.FightEnded](t, again)
		if began.Bout.Match != heard[*pb.FightBegan](ann)[0].Bout.Match || ended.Proof != pb.Proof_PROOF_SIMULATED || again.world.Self().Busy() {
			t.Errorf("%v, then %v", began, ended)
		}
		bob.Link.Restore()
		// Either may win, since the simulation fights for one who is away.
		if his := await[*pb.FightEnded](t, bob); his.Winner != ended.Winner || (his.TotalWins == 1) != (his.Winner == 1) {
			t.Errorf("Bob heard %v", his)
		}
		bob.walk(t, 0.5, 0.5)
	})
}

func TestLeavingAFightLosesItAndFreesTheMonster(t *testing.T) {
	inLand(t, yard(pb.Kind_KIND_OGRE), func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		ogre := ann.monsters(pb.Kind_KIND_OGRE)[0].ID()
		ann.mustStart(t, ogre)
		wantError(t, heard[*client.Seat](ann)[0].Leave(t.Context()), nil)
		if ended := await[*pb.FightEnded](t, ann); ended.Verdict != pb.Verdict_VERDICT_LOST || ended.Proof != pb.Proof_PROOF_UNKNOWN {
			t.Errorf("ended: %v", ended)
		}
		bob.mustStart(t, ogre)
		wantError(t, bob.seat.Leave(t.Context()), nil) // the town itself
		settle()
		ann.mustStart(t, ogre)
	})
}
