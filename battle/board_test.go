package battle_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
)

func TestTheConsoleLearnsOfAWorkersVerdict(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		cast   string
		length uint64
		check  func(replay.Moment) error
	}{
		"finished: [] []":                {"a", 20, nil},
		"abandoned: [X wrong_result] []": {"X", 300, nil},
		"disputed: [] [ disputed]":       {"a", 20, func(replay.Moment) error { return errors.New("impossible") }},
	} {
		store, results := folder(t), make(chan battle.Result, 1)
		run(t, sumgame.Game, battle.Config{Trust: battle.Deferred, Replays: store, OnResult: collect(results)}, func(r *rig) {
			board := inside.BoardOf(inside.ServerOf(r.srv))
			board.Watched.Store(true)
			roster, _ := r.cast(c.cast, endingAt(20))
			r.ended(r.start(c.length, roster...), battle.Finished)
			if !board.Ended()[0].Provisional {
				r.Error("the match is not shown as provisional")
			}
			judge := worker(store)
			judge.Check = c.check
			_ = judge.Once(r.Context())
			r.next(results)
			told := func(signals []inside.Signal) (all []string) {
				for _, s := range signals {
					all = append(all, s.User+" "+s.Reason)
				}
				return all
			}
			m := board.Ended()[0]
			if got := fmt.Sprint(m.Ending, ": ", told(board.Desyncs()), told(board.Cheats())); got != want || m.Provisional {
				r.Errorf("got %q, want %q; %+v", got, want, m)
			}
		})
	}
}
