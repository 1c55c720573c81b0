package lab

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

type battleReport struct {
	Ticks         int     `json:"ticks"`
	Rollbacks     uint64  `json:"rollbacks"`
	Desyncs       int     `json:"desyncs"`
	Doubled       int     `json:"commands_doubled"`
	Lost          int     `json:"commands_lost_silently"`
	Frozen        int     `json:"healthy_frozen_ticks"`
	LateShare     float64 `json:"healthy_late_share"`
	Lead          float64 `json:"healthy_lead_ticks"`
	MaxPrediction int     `json:"healthy_max_prediction_ticks"`
	Down          float64 `json:"down_bytes_per_player_s"`
	ReplayBytes   float64 `json:"replay_input_bytes_per_player_tick"`

	Commands       int     `json:"commands"`
	Refused        int     `json:"commands_refused"`
	Dropped        int     `json:"commands_dropped_with_notice"`
	Hashes         int     `json:"hashes_compared"`
	WorstLateShare float64 `json:"healthy_worst_late_share"`
	Delay          int     `json:"healthy_last_input_delay_ticks"`
	DownStream     float64 `json:"down_stream_bytes_per_player_s"`
	PhoneFrozen    uint64  `json:"player0_frozen_ticks"`
	PhoneLate      uint64  `json:"player0_late_ticks"`
	Reconnects     int64   `json:"player0_reconnects"`
	SpectatorTicks int     `json:"spectator_ticks"`
}

// count takes each figure from what the clients were given and showed. Where
// that can only be a lower bound, the larger of it and the client's own counts.
func (b *bout) count(t *testing.T) (got battleReport) {
	players, ticks := b.fighters[:b.setup.Players], b.fighters[1].confirmed
	if b.outcome.Ending != battle.Finished || uint64(len(ticks)) != b.outcome.Ticks || b.recorded.Ticks() != b.outcome.Ticks {
		t.Fatalf("player 1 confirmed %d ticks and recorded %d, and the outcome is %+v", len(ticks), b.recorded.Ticks(), b.outcome)
	}
	got.Ticks = len(ticks)
	got.ReplayBytes = float64(b.recorded.InputBytes) / float64(len(players)*len(ticks))
	got.PhoneFrozen, got.PhoneLate, got.Reconnects = players[0].stats.Frozen, players[0].stats.Late, players[0].connects.Load()-1
	got.SpectatorTicks = len(b.fighters[len(players)].confirmed)
	b.compare(t, ticks, &got)

	// No tick closes after its time, and while player 0 is silent none before.
	zero := b.closedAt[0]
	for tick, at := range b.closedAt {
		if at = at.Add(-time.Duration(tick) * battlePeriod); at.After(zero) {
			zero = at
		}
	}
	seconds := b.closedAt[len(ticks)-1].Sub(b.closedAt[0]).Seconds()
	var late, inputs int
	for place, f := range players {
		got.Rollbacks += f.stats.Rollbacks
		if f.followCommands(place, ticks, &got); place == 0 {
			continue
		}
		missed := len(ticks)
		for _, in := range f.inputs {
			if in.tick >= uint64(len(ticks)) {
				break
			}
			closed := ticks[in.tick].Inputs
			if (fight.Input{Stick: closed.Held[2*place], Buttons: closed.Held[2*place+1]}) == in.held && closed.Presence[place] == 0 {
				missed--
			}
			due := zero.Add(time.Duration(in.tick) * battlePeriod)
			got.Lead += float64(due.Sub(in.at)-b.healthy.RTT/2) / float64(battlePeriod)
			inputs++
		}
		missed = max(missed, int(f.stats.Late)) // a repeated input is often the right one
		late += missed
		got.WorstLateShare = max(got.WorstLateShare, float64(missed)/float64(len(ticks)))
		got.Frozen += max(int(math.Ceil(float64(f.still)/float64(battlePeriod))), int(f.stats.Frozen))
		got.MaxPrediction, got.Delay = max(got.MaxPrediction, f.prediction), max(got.Delay, f.stats.Delay)
		got.Down = max(got.Down, float64(b.bytesDown[place].Sent.Bytes)/seconds)
		got.DownStream = max(got.DownStream, float64(b.bytesDown[place].StreamBytes)/seconds)
	}
	got.Lead /= float64(max(inputs, 1))
	got.LateShare = float64(late) / float64((len(players)-1)*len(ticks))
	return got
}

// compare counts as a desync each client whose ticks or hashes are not those of
// a plain run of the fight, the server if its last hash is not, and each report.
func (b *bout) compare(t *testing.T, ticks []rollback.Confirmation, got *battleReport) {
	machine, err := fight.Game.Open(b.setup)
	if err != nil {
		t.Fatal(err)
	}
	defer machine.Close()
	hashes := make([]uint64, len(ticks))
	for i, c := range ticks {
		if _, err = machine.Step(c.Inputs); err == nil {
			hashes[i], err = machine.Hash()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if got.Desyncs = int(b.accused.Load()); b.outcome.Hash != hashes[len(ticks)-1] {
		got.Desyncs++
	}
	for i, f := range b.fighters {
		if f.err != nil || len(f.confirmed) == 0 {
			t.Errorf("client %d stopped after %d ticks: %v", i, len(f.confirmed), f.err)
			continue
		}
		first, same := len(ticks)-len(f.confirmed), true
		for n, c := range f.confirmed {
			same = same && first >= 0 && sameInputs(c.Inputs, ticks[first+n].Inputs) && (!c.Hashed || c.Hash == hashes[first+n])
			if c.Hashed {
				got.Hashes++
			}
		}
		if !same || !f.confirmed[len(f.confirmed)-1].Hashed {
			got.Desyncs++
		}
	}
}

func sameInputs(a, b *sim.Inputs) bool {
	return a.Number == b.Number && bytes.Equal(a.Held, b.Held) && slices.Equal(a.Presence, b.Presence) && slices.Equal(a.Commands, b.Commands)
}

// followCommands pairs each command with one notice, and each notice of a run
// with one command in the ticks. What is left over was lost or doubled.
func (f *fighter) followCommands(place int, ticks []rollback.Confirmation, got *battleReport) {
	ran := make(map[givenCommand]int)
	for _, tick := range ticks {
		for _, c := range tick.Inputs.Commands {
			if int(c.Player) == place {
				ran[givenCommand{tick.Inputs.Number, c.Kind}]++
			}
		}
	}
	untold := maps.Clone(f.commands)
	for _, n := range f.notices {
		given, waiting := untold[n.ID]
		delete(untold, n.ID)
		switch run := (givenCommand{n.Tick, given.kind}); {
		case !waiting:
			got.Doubled++
		case n.Fate != play.Ran:
			got.Dropped++
		case ran[run] == 0 || n.Tick < given.tick:
			got.Lost++
		default:
			ran[run]--
		}
	}
	for _, extra := range ran {
		got.Doubled += extra
	}
	got.Commands, got.Refused, got.Lost = got.Commands+len(f.commands), got.Refused+f.refused, got.Lost+len(untold)
}

func TestFollowingCommandsFindsEachKindOfFault(t *testing.T) {
	f := fighter{
		commands: map[uint64]givenCommand{1: {0, 1}, 2: {0, 2}, 3: {0, 3}, 4: {0, 4}, 5: {0, 5}},
		notices:  []play.Notice{{ID: 1}, {ID: 2}, {ID: 3, Fate: play.Late}, {ID: 5}, {ID: 5}},
	}
	var got battleReport
	f.followCommands(0, []rollback.Confirmation{{Inputs: &sim.Inputs{Commands: []sim.Command{{Kind: 1}, {Kind: 1}, {Kind: 3}, {Kind: 5}}}}}, &got)
	// 1 ran twice, 3 ran though dropped and 5 was told twice; 2 never ran and 4 was never told.
	if got.Doubled != 3 || got.Lost != 2 {
		t.Errorf("got %d doubled and %d lost, want 3 and 2", got.Doubled, got.Lost)
	}
}
