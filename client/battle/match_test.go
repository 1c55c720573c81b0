package battle_test

import (
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// The tests with a server are those of package battle.
func TestFramesBlendAndCommandsTakeTheSlotOfTheirMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, err := battle.Offline(sumgame.Game, sim.Setup{Players: 2, Data: sumgame.Data(5, 0)}, 10)
		if err != nil {
			t.Fatal(err)
		}
		var ran []sim.Command
		m.OnConfirmed = func(c rollback.Confirmation) { ran = append(ran, c.Inputs.Commands...) }
		m.Frame()
		time.Sleep(275 * time.Millisecond)
		if f := m.Frame(); f.Tick != 3 || f.Current.Ticks != 3 || f.Previous.Ticks != 2 || math.Abs(f.Blend-0.75) > 1e-9 {
			t.Errorf("%+v", f)
		}

		id, _ := m.Command(sumgame.Attack, 7)
		_, excluded := m.Command(sumgame.Ultimate)
		_, long := m.Command(sumgame.Potion, 1, 2, 3, 4, 5)
		for range 3 {
			_, _ = m.Command(sumgame.Potion)
		}
		if _, many := m.Command(sumgame.Potion); !errors.Is(excluded, battle.ErrExcluded) || !errors.Is(many, battle.ErrTooMany) || long == nil {
			t.Error(excluded, many, long)
		}
		time.Sleep(time.Second)
		f := m.Frame()
		if len(f.Notices) != 4 || f.Notices[0] != (battle.Notice{ID: id, Fate: battle.Ran, Tick: 3}) ||
			!slices.Contains(ran, sim.Command{Slot: 2, Args: [4]int64{7}}) {
			t.Errorf("notices %+v, commands %+v", f.Notices, ran)
		}
		if _, err := m.Command(sumgame.Potion); f.Phase != battle.Over || f.Tick != 5 || !errors.Is(err, battle.ErrNotPlaying) {
			t.Errorf("%+v, %v", f, err)
		}
	})
}
