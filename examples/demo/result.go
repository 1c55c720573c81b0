package demo

import (
	"cmp"
	"context"
	"slices"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

const duelGold = 25

// proofs has the bases on which a result counts.
var proofs = map[battle.Basis]pb.Proof{
	battle.Majority: pb.Proof_PROOF_MAJORITY, battle.Unanimous: pb.Proof_PROOF_UNANIMOUS, battle.Simulated: pb.Proof_PROOF_SIMULATED,
}

// A verdict is how a fight ended, in the game's terms.
type verdict struct {
	bout    *pb.Bout
	outcome battle.Outcome
	proof   pb.Proof // unknown if no result stands
	result  fight.Result
}

func judge(bout *pb.Bout, outcome battle.Outcome) verdict {
	v := verdict{bout: bout, outcome: outcome, proof: proofs[outcome.Basis]}
	if outcome.Ending != battle.Finished || v.proof == pb.Proof_PROOF_UNKNOWN || !sim.ReadEvent(outcome.Result, &v.result) {
		v.proof, v.result = pb.Proof_PROOF_UNKNOWN, fight.Result{Winner: fight.Draw}
	}
	return v
}

// forSpectator returns the news of it.
func (v verdict) forSpectator() *pb.FightEnded {
	news := &pb.FightEnded{
		Bout: v.bout, Verdict: pb.Verdict_VERDICT_WATCHED, Proof: v.proof,
		Winner: int32(v.result.Winner), DurationMs: uint32(v.outcome.Ticks * 1000 / fight.TickRate),
	}
	if v.bout.Match != "" {
		news.ReplayUrl = "/replays/" + v.bout.Match
	}
	if v.proof == pb.Proof_PROOF_UNKNOWN {
		news.Verdict = pb.Verdict_VERDICT_ABORTED
	} else if v.result.Winner == fight.Draw {
		news.Verdict = pb.Verdict_VERDICT_DRAWN
	}
	return news
}

// forPlayer returns the news for the hero in a place, with the gold that they are owed.
func (v verdict) forPlayer(place int) *pb.FightEnded {
	news, score := v.forSpectator(), v.result.Scores[place]
	news.Damage, news.KnockOuts = uint32(score.Damage), uint32(score.KnockOuts)
	if int(v.result.Winner) == place {
		news.Verdict, news.Gold = pb.Verdict_VERDICT_WON, prize(v.bout)
	} else if v.result.Winner != fight.Draw || v.outcome.Ending == battle.Abandoned {
		news.Verdict = pb.Verdict_VERDICT_LOST
	}
	return news
}

func prize(bout *pb.Bout) (gold uint32) {
	for _, c := range bout.Contenders {
		gold += habits[c.Kind].gold
	}
	return cmp.Or(gold, duelGold)
}

// conclude pays for a fight that is over, and tells all who were there.
func (t *town) conclude(b *bout, outcome battle.Outcome) {
	t.bouts = slices.DeleteFunc(t.bouts, func(other *bout) bool { return other == b })
	v := judge(b.Bout, outcome)
	for place, e := range b.heroes {
		news := v.forPlayer(place)
		if news.Verdict == pb.Verdict_VERDICT_WON {
			t.reward(b, e, news.Gold)
		}
		tellEnd(e, news)
	}
	for e, watched := range t.watching {
		if watched == b {
			delete(t.watching, e)
			tellEnd(e, v.forSpectator())
		}
	}
	if n := v.forSpectator(); v.proof != pb.Proof_PROOF_UNKNOWN {
		t.keep(&pb.Recording{Bout: b.Bout, Winner: n.Winner, DurationMs: n.DurationMs, ReplayUrl: n.ReplayUrl})
	}
}

func (t *town) reward(b *bout, winner *entity, gold uint32) {
	for _, e := range b.monsters {
		t.slay(e)
	}
	if winner.Removed() {
		return
	}
	hero := winner.Edit()
	hero.Wins, hero.Gold = hero.Wins+1, hero.Gold+gold
	if user := hero.User; user != "" { // bots fight all day, and would fill the disk
		t.Room().Go(func(ctx context.Context) error { t.game.pay(ctx, user, b.Match, gold); return nil }, nil)
	}
}

func tellEnd(e *entity, news *pb.FightEnded) {
	news.TotalGold, news.TotalWins = e.State().Gold, e.State().Wins
	tell(e, news)
}

// tell sends to a hero who may have left the town.
func tell(e *entity, msg wire.Message) {
	if !e.Removed() {
		_ = e.Member().Send(msg) // each is small, and goes the right way
	}
}
