package battle_test

import (
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
)

func TestInferredRollbacksAreCloseToTheClientsOwn(t *testing.T) {
	t.Parallel()
	for _, link := range []netsim.Profile{lossy, {RTT: 250 * time.Millisecond}} {
		run(t, sumgame.Game, battle.Config{}, func(r *rig) {
			bots := []*bot{r.bot("ann", link), r.bot("bob", link)}
			r.ended(r.start(600, "ann", "bob"), battle.Finished)
			var rollbacks, ticks float64
			for _, b := range bots {
				stats := b.wait().stats
				rollbacks, ticks = rollbacks+float64(stats.Rollbacks), ticks+float64(stats.Resimulated)
			}
			inferred := inside.ServerOf(r.srv).Metrics().Buckets("battle_rollback_ticks")
			count, median := float64(inferred.Samples()), inferred.Quantile(0.5)
			r.Logf("%v: the clients had %v of %.1f ticks; inferred %v of %.1f", link.RTT, rollbacks, ticks/rollbacks, count, median)
			if count < 0.75*rollbacks || count > 1.25*rollbacks || median < ticks/rollbacks/2 || median > 2*ticks/rollbacks {
				r.Error("the inference is too far off")
			}
		})
	}
}
