package dialect

import (
	"errors"
	"fmt"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/syspb"
)

var (
	startID = (*syspb.BattleStart)(nil).WireType().ID
	ticksID = (*syspb.BattleTicks)(nil).WireType().ID
	feedID  = (*syspb.BattleFeed)(nil).WireType().ID
)

type fighter struct {
	*seated
	hand   *game.Hand
	core   *player.Player   // nil before the start
	data   syspb.BattleFeed // the server's three messages have one shape
	frames int
}

// Fighter returns a player who enlists for a battle and plays it. In the mode
// Littered it also calls the handler that makes garbage, twice a second.
func Fighter(mode Mode, index int, socket *load.Socket) (_ load.Player, err error) {
	f := &fighter{hand: game.NewHand(index), frames: index}
	f.seated, err = newSeated(mode, index, socket, f)
	return f.seated, err
}

func (f *fighter) enter() error { return f.queue(&frame.Message{ID: game.EnlistID}) }

func (f *fighter) take(m *frame.Message) error {
	err := f.data.UnmarshalVT(m.Body)
	switch {
	case err != nil:
	case m.ID == startID && f.core == nil:
		f.seat = m.Seat
		f.core, err = player.New(game.Tally, f.data.Data, player.Options{Poll: f.poll})
	case (m.ID == ticksID || m.ID == feedID) && f.core != nil:
		err = f.core.Receive(f.data.Data)
	default:
		err = unexpected(m)
	}
	return err
}

func (f *fighter) poll(uint64) {
	held, command := f.hand.Next()
	_ = f.core.SetHeld([]byte{held.Stick, held.Buttons}) // it has the right size
	if command != fight.DoNothing {
		_, _ = f.core.Command(command, [4]int64{}) // refused only during a stall
	}
}

func (f *fighter) frame() (err error) {
	if f.core == nil {
		return nil
	}
	if f.core.Frame(int64(f.now)); f.core.Phase() >= player.Finished {
		return errors.Join(fmt.Errorf("the battle is over: %v", f.core.End().Ending), f.core.Err())
	}
	f.core.TakeEvents()
	f.core.TakeNotices()
	for report := f.core.TakeReport(); report != nil; report = f.core.TakeReport() {
		err = errors.Join(err, f.send(&syspb.BattleReport{Data: report}))
	}
	if input := f.core.TakeInput(); input != nil {
		err = errors.Join(err, f.send(&syspb.BattleInput{Data: input}))
	}
	if f.frames++; f.mode == Littered && f.frames%30 == 0 {
		err = errors.Join(err, f.queue(&frame.Message{ID: game.LitterID}))
	}
	return err
}

func (f *fighter) playing() bool { return f.core != nil && f.core.Phase() == player.Playing }

func (f *fighter) count(t *load.Tally) {
	if f.core != nil {
		s := f.core.Stats()
		t.Updates, t.Inputs, t.Late = t.Updates+int(s.Confirmed), t.Inputs+int(s.Inputs), t.Late+int(s.Late)
	}
}
