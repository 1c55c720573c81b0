package demo

import (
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

// conclude pays for a fight that is over, and tells all who were there.
func (t *town) conclude(b *bout, outcome battle.Outcome) {
	t.bouts = slices.DeleteFunc(t.bouts, func(other *bout) bool { return other == b })
	proof, result := proofs[outcome.Basis], fight.Result{}
	if outcome.Ending != battle.Finished || proof == pb.Proof_PROOF_UNKNOWN || !sim.ReadEvent(outcome.Result, &result) {
		proof, result = pb.Proof_PROOF_UNKNOWN, fight.Result{Winner: fight.Draw}
	}
	news := func() *pb.FightEnded {
		n := &pb.FightEnded{
			Bout: b.Bout, Verdict: pb.Verdict_VERDICT_WATCHED, Proof: proof,
			Winner: int32(result.Winner), DurationMs: uint32(outcome.Ticks * 1000 / fight.TickRate),
		}
		if b.Match != "" {
			n.ReplayUrl = "/replays/" + b.Match
		}
		if proof == pb.Proof_PROOF_UNKNOWN {
			n.Verdict = pb.Verdict_VERDICT_ABORTED
		} else if result.Winner == fight.Draw {
			n.Verdict = pb.Verdict_VERDICT_DRAWN
		}
		return n
	}
	for place, e := range b.heroes {
		n := news()
		n.Damage, n.KnockOuts = uint32(result.Scores[place].Damage), uint32(result.Scores[place].KnockOuts)
		if int(result.Winner) == place {
			n.Verdict, n.Gold = pb.Verdict_VERDICT_WON, t.reward(b, e)
		} else if result.Winner != fight.Draw || outcome.Ending == battle.Abandoned {
			n.Verdict = pb.Verdict_VERDICT_LOST
		}
		tellEnd(e, n)
	}
	for e, watched := range t.watching {
		if watched == b {
			delete(t.watching, e)
			tellEnd(e, news())
		}
	}
	if n := news(); proof != pb.Proof_PROOF_UNKNOWN {
		t.keep(&pb.Recording{Bout: b.Bout, Winner: n.Winner, DurationMs: n.DurationMs, ReplayUrl: n.ReplayUrl})
	}
}

func (t *town) reward(b *bout, winner *entity) (gold uint32) {
	if len(b.monsters) == 0 {
		gold = duelGold
	}
	for _, e := range b.monsters {
		gold += habits[e.State().Kind].gold
		t.slay(e)
	}
	if !winner.Removed() {
		hero := winner.Edit()
		hero.Wins, hero.Gold = hero.Wins+1, hero.Gold+gold
	}
	return gold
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
